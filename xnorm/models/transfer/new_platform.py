"""Turn a new platform's values into class scores.

A platform shifts and stretches every gene by an unknown amount. Differences between its samples
are free of the shifts, and give precise scores *relative to the cohort's mean*. Where that mean
itself lies, the cohort's *offset*, can be read only roughly from the expression levels. The
symbols are those of ``discriminant``.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from xnorm._kernels import ranking
from xnorm.models.transfer import constants
from xnorm.models.transfer.discriminant import (
    TrainingSummary,
    discriminant_weights,
    marker_importance,
    marker_precision,
)


class OffsetPrior(NamedTuple):
    """Class scores read from expression levels alone, and their uncertainty."""

    mean: np.ndarray  # b0
    covariance: np.ndarray  # V0


class ScoredCohort(NamedTuple):
    """A new cohort, reduced to what the mixture model and the reliability checks need."""

    relative_scores: np.ndarray  # y, samples x classes; each column sums to zero
    offset_prior: OffsetPrior
    unit_genes: np.ndarray  # samples x genes; its cross-product is the genes' correlation matrix


def standardize(values: np.ndarray, summary: TrainingSummary, class_shares: np.ndarray) -> np.ndarray:
    """Give each sample the distribution that these genes have in training, and divide by the gene units u.

    Plain normal scores would not do: the genes that a platform measures may all be high or low ones.
    """
    total_sd = summary.total_sd(class_shares) * summary.gene_units
    normal_quantiles = ndtri(constants.TARGET_QUANTILES)[:, np.newaxis]
    target = np.sort(summary.gene_means + total_sd * normal_quantiles, axis=None)
    standardized = ranking.by_rank(values.astype(float, copy=False), lambda k: ranking.quantile_table(target, k))
    fill_missing_with_gene_means(standardized)
    standardized /= summary.gene_units
    return standardized


def fill_missing_with_gene_means(values: np.ndarray) -> None:
    """Replace each missing value, in place, by its gene's mean, or by 0 if the gene has no values."""
    missing = np.isnan(values)
    if missing.any():
        values[missing] = 0
        n_observed = np.maximum((~missing).sum(axis=0), 1)
        values += missing * (values.sum(axis=0) / n_observed)


def estimate_offset(profile: np.ndarray, summary: TrainingSummary) -> OffsetPrior:
    """Read class scores from one standardized profile: a lone sample, or a cohort's mean.

        b0 = W0 (profile - midpoint)
        V0 = inflation * var(shifts) * W0 diag(v) W0'  +  bias^2 I

    The platform's shifts count as noise with relative variance v, apart from any trend with a
    gene's training mean or SD, which the weights W0 ignore. The training means are such a trend, so
    log ratios, which lack them, are scored like intensities. With too few markers to fit trends to,
    the training means are subtracted from the profile instead.
    """
    trends = _platform_trends(summary)
    trend_sizes = np.linalg.lstsq(trends.T, profile)[0]
    shifts = profile - trend_sizes @ trends

    # Half of a shift's variance is taken to be equal in gene units, and half to be equal in normal scores.
    inverse_variance = summary.gene_units**-2
    shift_variance = (1 + inverse_variance / inverse_variance.mean()) / 2
    precision = marker_importance(summary) / shift_variance

    if np.count_nonzero(precision) > 2 * len(trends):
        weights = discriminant_weights(summary, precision, ignored_trends=trends)
    else:  # too few genes to fit trends to
        weights = discriminant_weights(summary, precision)
        profile = profile - summary.gene_means / summary.gene_units

    shift_covariance = constants.SHIFT_VARIANCE_INFLATION * shifts.var() * (weights * shift_variance) @ weights.T
    bias_covariance = constants.PLATFORM_BIAS_SD**2 * np.eye(len(weights))
    return OffsetPrior(weights @ (profile - summary.class_midpoint), shift_covariance + bias_covariance)


def _platform_trends(summary: TrainingSummary) -> np.ndarray:
    """Return the shifts (trends x genes) that platforms are known for: constant, or by a gene's level or SD."""
    level = (summary.gene_means - summary.gene_means.mean()) / (summary.gene_means.std() + constants.EPSILON)
    return np.array([np.ones_like(level), level, level**2, summary.gene_units]) / summary.gene_units


def score_cohort(values: np.ndarray, summary: TrainingSummary, class_shares: np.ndarray) -> ScoredCohort:
    """Score a cohort's samples relative to their mean, and estimate the offset of that mean.

        y[i] = W (x[i] - mean(x)) / (s r)

    x is a standardized sample, s the scale of the whole cohort against training, and r each gene's own.
    The offset is estimated from mean(x) / s.
    """
    n_samples = len(values)

    # 1. Centre each gene, which removes the platform's shifts.
    centred = standardize(values, summary, class_shares)
    mean_profile = centred.mean(axis=0)
    centred -= mean_profile

    # 2. Compare the genes' SDs with those in training.
    training_sd = summary.total_sd(class_shares)
    new_sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n_samples - 1))
    sd_ratio = _typical_sd_ratio(new_sd, training_sd, summary)
    padded_training_sd = training_sd + constants.SD_PADDING
    padded_new_sd = new_sd + constants.SD_PADDING * sd_ratio

    # 3. Only part of the new SD is biology. Noise must not make the samples look closer together.
    unit_genes = centred / (padded_new_sd * np.sqrt(n_samples - 1))
    signal_share = _signal_share(unit_genes, summary.factor_loadings / padded_training_sd)
    cohort_scale = sd_ratio * np.sqrt(signal_share)

    # 4. Undo the changes of scale, and apply the weights.
    precision = marker_precision(summary)
    gene_scales = _relative_gene_scales(padded_new_sd, padded_training_sd * sd_ratio, precision, n_samples)
    weights = discriminant_weights(summary, precision) / (cohort_scale * gene_scales)
    return ScoredCohort(centred @ weights.T, estimate_offset(mean_profile / cohort_scale, summary), unit_genes)


def _typical_sd_ratio(new_sd: np.ndarray, training_sd: np.ndarray, summary: TrainingSummary) -> float:
    """Return the median ratio of new to training SD, over the genes that vary in both."""
    variable = (summary.within_class_sd > constants.VARIABLE_GENE_SD) & (new_sd > constants.CONSTANT_GENE_SD)
    if not variable.any():
        return 1.0
    return float(np.median(new_sd[variable] / training_sd[variable]))


def _signal_share(unit_genes: np.ndarray, unit_loadings: np.ndarray) -> float:
    """Return the slope of the new gene-gene correlations on those that the training factors imply.

    Noise weakens all correlations alike, whereas a change of class mix leaves those of the factors alone.
    """
    training_size = max(coexpression_product(unit_loadings, unit_loadings), constants.EPSILON)
    slope = coexpression_product(unit_genes, unit_loadings) / training_size
    return float(np.clip(slope, *constants.SIGNAL_SHARE_LIMITS))


def _relative_gene_scales(
    new_sd: np.ndarray, expected_sd: np.ndarray, precision: np.ndarray, n_samples: int
) -> np.ndarray:
    """Return each gene's SD ratio r, shrunk toward 1, with a precision-weighted geometric mean of 1.

    Fixing that mean matters: a cohort of one class has narrow markers, which must not be stretched.
    """
    ratio = np.clip(new_sd / expected_sd, *constants.SD_RATIO_LIMITS)
    shrinkage = n_samples / (n_samples + constants.SHRINKAGE_SAMPLES)
    log_ratio = shrinkage * np.log(ratio)
    mean_log_ratio = log_ratio @ precision / max(precision.sum(), constants.EPSILON)
    return np.exp(log_ratio - mean_log_ratio)


def coexpression_product(first: np.ndarray, second: np.ndarray) -> float:
    """Return the sum, over pairs of different genes, of (first' first) * (second' second)."""
    n_genes = first.shape[1]
    # The two forms are equal. Take the one that builds the smaller matrix.
    if len(first) * len(second) <= n_genes**2:
        all_pairs = np.sum((first @ second.T) ** 2)
    else:
        all_pairs = np.sum((first.T @ first) * (second.T @ second))
    same_gene = np.einsum("ij,ij->j", first, first) @ np.einsum("ij,ij->j", second, second)
    return float(all_pairs - same_gene)
