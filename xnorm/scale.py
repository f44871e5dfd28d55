"""Tell counts, linear values, logs, log ratios and z-scores apart, and refuse a scale that a method cannot take.

A cohort's scale is resolved once, when the `Cohort` is made. Every rule here looks at the bulk
of the values, so that one mistyped number cannot change how the others are read.
"""

import numpy as np

from xnorm.matrix import Matrix, first_cell

LINEAR_SCALES = ("counts", "linear")
CENTRED_SCALES = ("log-ratio", "z-scores")
SCALES = (*LINEAR_SCALES, "log", *CENTRED_SCALES)

LARGEST_LOG = 40  # no instrument reports 2**40
LARGEST_USUAL_LOG = 25  # logs of counts and intensities end below this, whereas a linear tail runs through it

# The scale is judged on evenly spaced samples and genes, so that its cost does not grow with the matrix.
PROBED_SAMPLES = 24
PROBED_GENES = 1000
FEWEST_TELLING_VALUES = 50  # a handful of small numbers, as in a worked example, could be on any scale
FEWEST_TELLING_SAMPLES = 8  # for comparing a gene's SD with its mean

WHOLE_SHARE = 0.99  # of the non-zero values of counts; the rest may be imputed or mistyped
LARGE_SHARE = 0.05  # of a linear sample's non-zero values exceed LARGEST_LOG
CENTRED_NEGATIVE_SHARE = 0.25  # at least this share of centred values is negative
CENTRED_MEDIAN = 0.5  # their median is nearer than this to zero
CENTRED_IQR = 2.5  # and their IQR is below this, unlike that of log FPKM, whose median can be zero too
CENTRED_WIDTH = 5  # from their 10th to their 90th percentile is less than this
PROPORTIONAL = 0.7  # the least slope and correlation of log SD on log mean in linear data
SKEWED_TAIL_RATIO = 3  # how many times longer their upper tail is than their lower one

# How near two sets of values must be to count as being in the same units.
LANDMARK_QUANTILES = (0.1, 0.5, 0.9, 0.99)
LANDMARK_TOLERANCE = 0.25  # as a share of the distance between the outer landmarks

STATE_THE_SCALE = "If a scale was inferred wrongly, state it with scale= (--scale)."


class ScaleError(ValueError):
    """The values are on a scale that a method, a model or a reference cohort cannot take."""


def check_scale(scale: str) -> str:
    """Return ``scale`` if it is one of `SCALES`."""
    if scale not in SCALES:
        raise ValueError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}.")
    return scale


def scale_of_values(values: np.ndarray) -> str:
    """Infer the scale of a samples x genes array, by the rules that `xnorm.infer_scale` lists."""
    probe = _probe(values)
    scale = _scale_by_distribution(probe)
    if scale == "log" and _sd_grows_with_mean(probe[~_linear_samples(probe)]):
        return "linear"
    if scale == "log-ratio" and _genes_are_standardized(probe):
        return "z-scores"
    return scale


def apparent_scale(values: np.ndarray) -> str:
    """Return the scale that these samples would seem to have if each came alone."""
    return _scale_by_distribution(_probe(values))


def too_few_to_tell(values: np.ndarray) -> bool:
    """Tell whether a matrix is so small that its inferred scale is no ground for refusing it."""
    return values.size < FEWEST_TELLING_VALUES and not (values > LARGEST_LOG).any()


def landmarks(values: np.ndarray) -> np.ndarray:
    """Summarize where a matrix's values lie, for `in_same_units`."""
    return np.nanquantile(_probe(values), LANDMARK_QUANTILES).astype(float)


def in_same_units(training_landmarks: np.ndarray, values: np.ndarray, linear: bool = False) -> bool:
    """Tell whether new values lie about where the training values did.

    If both are ``linear`` they are compared as logs, since their long tails vary from sample to sample.
    """
    new_landmarks = landmarks(values)
    if len(values) < FEWEST_TELLING_SAMPLES and _is_off_centre(training_landmarks, new_landmarks):
        return True
    if linear:  # arcsinh is a log that allows zero and negative values
        training_landmarks = np.arcsinh(training_landmarks)
        new_landmarks = np.arcsinh(new_landmarks)
    width = training_landmarks[-1] - training_landmarks[0]
    distances = abs(new_landmarks - training_landmarks)
    return bool((distances <= LANDMARK_TOLERANCE * width).all())


def _is_off_centre(training_landmarks: np.ndarray, new_landmarks: np.ndarray) -> bool:
    """Tell whether a few samples could be centred like the training data, though their own median is not zero.

    Ratios and z-scores are centred gene by gene, so one sample may lie to one side.
    """
    low, median, high, _ = training_landmarks
    new_low, new_median, new_high, _ = new_landmarks
    if abs(median) > CENTRED_MEDIAN or high - low > CENTRED_WIDTH:
        return False
    return bool(abs(new_median) < high - low and new_high - new_low < CENTRED_WIDTH)


def has_linear_samples(values: np.ndarray) -> bool:
    """Tell whether some samples hold linear values, whatever the others hold."""
    return bool(_linear_samples(_probe(values)).any())


def refuse_values_beyond_logs(X: Matrix, values: np.ndarray) -> None:
    """Refuse the odd value, among logs, that cannot be a log. It is a code for "missing", or was never logged."""
    impossible = abs(values) > LARGEST_LOG
    if impossible.any():
        raise ScaleError(
            f"The values are logs, but {impossible.sum():,} cannot be: {first_cell(X, impossible)}. "
            f"Correct them, or leave them empty if they stand for missing values. {STATE_THE_SCALE}"
        )


def _probe(values: np.ndarray) -> np.ndarray:
    """Return evenly spaced samples and genes of a matrix, with at least one observed value."""
    n_samples, n_genes = values.shape
    sample_step = int(np.ceil(n_samples / PROBED_SAMPLES))
    gene_step = int(np.ceil(n_genes / PROBED_GENES))
    probe = np.ascontiguousarray(values[::sample_step, ::gene_step])
    if not np.isnan(probe).all():
        return probe
    observed = values[~np.isnan(values)]
    if observed.size == 0:
        raise ValueError("The matrix holds only missing values.")
    return observed[np.newaxis]


def _scale_by_distribution(probe: np.ndarray) -> str:
    """Infer the scale from the values alone, without comparing a gene across samples."""
    observed = probe[~np.isnan(probe)]
    whole = (observed > 0) & (observed == np.round(observed))
    if np.count_nonzero(whole) >= WHOLE_SHARE * np.count_nonzero(observed):
        return "counts"

    measured = ~np.isnan(probe).all(axis=1)
    linear = _linear_samples(probe)
    if linear[measured].mean() > 0.5:
        return "linear"
    if linear.any():  # a few unlogged samples do not speak for the rest
        observed = probe[~linear][~np.isnan(probe[~linear])]

    if np.mean(observed < 0) < CENTRED_NEGATIVE_SHARE:
        return "linear" if _has_linear_tail(observed) else "log"

    lower_quartile, median, upper_quartile = np.quantile(observed, [0.25, 0.5, 0.75])
    centred = abs(median) <= CENTRED_MEDIAN and upper_quartile - lower_quartile < CENTRED_IQR
    return "log-ratio" if centred else "log"


def _linear_samples(probe: np.ndarray) -> np.ndarray:
    """Mark the samples in which values too large to be logs are common."""
    n_large = np.count_nonzero(probe > LARGEST_LOG, axis=1)
    n_expressed = np.count_nonzero(abs(probe) > 0, axis=1)
    return n_large > LARGE_SHARE * n_expressed


def _has_linear_tail(observed: np.ndarray) -> bool:
    """Tell a long tail, which thins out gradually, from stray large values, which stand apart from the logs."""
    n_large = np.count_nonzero(observed > LARGEST_LOG)
    n_nearly_large = np.count_nonzero(observed > LARGEST_USUAL_LOG) - n_large
    return bool(0 < n_large <= 10 * n_nearly_large and n_nearly_large < 0.25 * observed.size)


def _sd_grows_with_mean(probe: np.ndarray) -> bool:
    """Tell whether the SD of the more expressed genes is in proportion to their mean, as it is before logging."""
    n_samples, n_genes = probe.shape
    if n_samples < FEWEST_TELLING_SAMPLES or n_genes < FEWEST_TELLING_VALUES or (probe < 0).any():
        return False
    # Genes near the floor are left out, since their SD grows with their mean on any scale.
    expressed = probe[:, (probe > 0).all(axis=0)]
    if expressed.shape[1] < n_genes / 4 or not _is_skewed_to_the_right(expressed[:4]):
        return False
    mean = expressed.mean(axis=0)
    sd = expressed.std(axis=0)
    used = (sd > 0) & (mean > 1)
    if used.sum() < n_genes / 4 or np.ptp(mean[used]) == 0 or np.ptp(sd[used]) == 0:
        return False
    covariance = np.cov(np.log(mean[used]), np.log(sd[used]))
    slope = covariance[0, 1] / covariance[0, 0]
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return bool(slope > PROPORTIONAL and correlation > PROPORTIONAL)


def _is_skewed_to_the_right(values: np.ndarray) -> bool:
    """Tell linear values from logs in which a few genes differ between classes, whose SD also grows with the mean."""
    ordered = np.sort(values, axis=None)
    low, median, high = (ordered[int(share * len(ordered))] for share in (0.05, 0.5, 0.95))
    return bool(high - median > SKEWED_TAIL_RATIO * (median - low))


def _genes_are_standardized(probe: np.ndarray) -> bool:
    """Tell whether most genes have a mean near 0 and an SD near 1."""
    genes = probe[:, np.count_nonzero(~np.isnan(probe), axis=0) >= 5]
    if genes.size == 0:
        return False
    low_sd, high_sd = np.quantile(np.nanstd(genes, axis=0), [0.25, 0.75])
    typical_mean = np.median(abs(np.nanmean(genes, axis=0)))
    return bool(low_sd > 0.7 and high_sd < 1.7 and typical_mean < 0.35)
