"""Place a new cohort among the training classes, without its labels.

The cohort is a Gaussian mixture whose components are known from training, seen through an unknown
offset and scale. For sample i of n, with K classes:

    class of i                ~  Categorical(pi)
    y[i] / lambda + b | class ~  Normal(m[class], S)

    y[i]    the sample's class scores relative to the cohort's mean
    m, S    the class centres and their covariance, from training
    pi      the cohort's class shares         prior: Dirichlet(1 + 1/K)
    b       the cohort's offset               prior: Student-t(df, b0, V), with V = V0 + S / n
    lambda  its remaining scale error         prior: log lambda ~ Normal(0, sd^2)

b0 and V0 come from ``new_platform.estimate_offset``. Up to a constant, the log posterior is

    w [ sum over i of log sum over c of pi[c] Normal(y[i] / lambda + b; m[c], S)  -  (n - 1)(K - 1) log lambda ]
      + mean over c of log pi[c]
      - (df + K - 1) / 2 * log(1 + (b - b0)' inv(V) (b - b0) / df)
      - (log lambda / sd)^2 / 2

A sample's K scores sum to zero, so scores and offsets have K - 1 free dimensions, although S and V
are K x K. Centring the cohort leaves (n - 1)(K - 1) free numbers for lambda to scale.
The weight w = N / (n + N) tempers the likelihood, so that n samples count
as fewer than N = EFFECTIVE_SAMPLES.

The posterior can have several peaks: a tight cohort may be all of any one class. It is therefore
climbed by expectation-maximization (Dempster, Laird and Rubin, 1977) from several offsets at
each lambda of a grid, and these *candidates* are averaged by their posterior. They are fitted
side by side, along the first axis of every array. The offset's prior term is taken from the last
E step, one update behind b, which moves probabilities by about 1e-4.

A sample's probabilities are not its plain responsibilities: pi enters as (pi + floor)^power, so that
rare classes are still found.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from xnorm.models.transfer import constants
from xnorm.models.transfer.new_platform import OffsetPrior


class TrainingClasses(NamedTuple):
    """Where the training classes lie, in class scores."""

    centres: np.ndarray  # m, classes x scores
    covariance: np.ndarray  # S
    shares: np.ndarray


def classify_alone(prior: OffsetPrior, classes: TrainingClasses) -> np.ndarray:
    """Return a lone sample's class probabilities, which are proportional to Normal(b0; m[c], S + V0)."""
    precision = np.linalg.inv(classes.covariance + prior.covariance)
    return softmax(-_mahalanobis(prior.mean - classes.centres, precision) / 2)


def classify_cohort(
    relative_scores: np.ndarray, prior: OffsetPrior, classes: TrainingClasses
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the mixture model above.

    Parameters
    ----------
    relative_scores : array, samples x classes
        y.
    prior : OffsetPrior
    classes : TrainingClasses

    Returns
    -------
    probabilities : array, samples x classes
    class_shares : array
        The cohort's inferred share of each class.
    """
    model = _MixtureModel(relative_scores, prior, classes)
    offsets = model.starting_offsets
    shares = np.full_like(offsets, 1 / model.n_classes)

    for _ in range(constants.EM_ITERATIONS):
        # E step: how many samples each class has, and how far the offset's prior is to be believed.
        responsibilities = softmax(model.class_log_likelihoods(offsets) + np.log(shares)[:, np.newaxis], axis=2)
        class_counts = model.tempering * responsibilities.sum(axis=1)
        prior_distances = model.prior_distances(offsets)
        # M step.
        shares = (class_counts + 1 / model.n_classes) / (model.effective_samples + 1)
        offsets = model.best_offsets(class_counts, prior_distances)

    candidate_weights = softmax(model.log_posterior(offsets, shares, prior_distances))
    softened_shares = constants.CLASS_SHARE_POWER * np.log(shares + constants.CLASS_SHARE_FLOOR)
    probabilities = softmax(model.class_log_likelihoods(offsets) + softened_shares[:, np.newaxis], axis=2)
    return (
        np.tensordot(candidate_weights, probabilities, axes=1),
        candidate_weights @ class_counts / model.effective_samples,
    )


class _MixtureModel:
    """The terms of the log posterior, for all candidates at once."""

    def __init__(self, relative_scores: np.ndarray, prior: OffsetPrior, classes: TrainingClasses) -> None:
        self.n_samples, self.n_classes = relative_scores.shape
        self.tempering = constants.EFFECTIVE_SAMPLES / (self.n_samples + constants.EFFECTIVE_SAMPLES)  # w
        self.effective_samples = self.tempering * self.n_samples

        self.prior_mean = prior.mean
        self.prior_precision = np.linalg.inv(prior.covariance + classes.covariance / self.n_samples)
        self.class_precision = np.linalg.inv(classes.covariance)

        # A candidate is one starting offset at one scale.
        starts = _starting_offsets(prior, classes)
        self.starting_offsets = np.repeat(starts, len(constants.LOG_SCALE_GRID), axis=0)
        self.log_scales = constants.LOG_SCALE_SD * np.tile(constants.LOG_SCALE_GRID, len(starts))
        self.scaled_scores = relative_scores / np.exp(self.log_scales)[:, np.newaxis, np.newaxis]

        # With a shared covariance, the part of log Normal(t; m[c], S) that differs between classes is linear in t.
        self.coefficients = classes.centres @ self.class_precision
        intercepts = -(self.coefficients * classes.centres).sum(axis=1) / 2
        self.discriminants_at_zero_offset = self.scaled_scores @ self.coefficients.T + intercepts

    def class_log_likelihoods(self, offsets: np.ndarray) -> np.ndarray:
        """Return log Normal(y / lambda + b; m[c], S), less a term that all classes share."""
        return self.discriminants_at_zero_offset + (offsets @ self.coefficients.T)[:, np.newaxis]

    def prior_distances(self, offsets: np.ndarray) -> np.ndarray:
        """Return (b - b0)' inv(V) (b - b0)."""
        return _mahalanobis(offsets - self.prior_mean, self.prior_precision)

    def best_offsets(self, class_counts: np.ndarray, prior_distances: np.ndarray) -> np.ndarray:
        """Return the precision-weighted mean of the offset that the class counts imply and the prior's.

            (w n inv(S) + omega inv(V)) b  =  inv(S) sum over c of counts[c] m[c]  +  omega inv(V) b0

        The scores y drop out, as their mean is zero. omega is the Student-t weight, which lets go
        of a prior that the data contradict (Lange, Little and Taylor, 1989).
        """
        df = constants.OFFSET_PRIOR_DF
        student_t_weights = (df + self.n_classes - 1) / (df + prior_distances)
        prior_precisions = student_t_weights[:, np.newaxis, np.newaxis] * self.prior_precision
        left_side = self.effective_samples * self.class_precision + prior_precisions
        right_side = class_counts @ self.coefficients + prior_precisions @ self.prior_mean
        return np.linalg.solve(left_side, right_side[:, :, np.newaxis])[:, :, 0]

    def log_posterior(self, offsets: np.ndarray, shares: np.ndarray, prior_distances: np.ndarray) -> np.ndarray:
        """Return each candidate's log posterior, term by term as in the module's formula."""
        placed_scores = self.scaled_scores + offsets[:, np.newaxis]
        shared_term = -_mahalanobis(placed_scores, self.class_precision) / 2
        by_sample = logsumexp(self.class_log_likelihoods(offsets) + np.log(shares)[:, np.newaxis], axis=2) + shared_term
        n_free_numbers = (self.n_samples - 1) * (self.n_classes - 1)
        log_likelihood = by_sample.sum(axis=1) - n_free_numbers * self.log_scales

        df = constants.OFFSET_PRIOR_DF
        shares_prior = np.log(shares).mean(axis=1)
        offset_prior = -(df + self.n_classes - 1) / 2 * np.log1p(prior_distances / df)
        scale_prior = -((self.log_scales / constants.LOG_SCALE_SD) ** 2) / 2
        return self.tempering * log_likelihood + shares_prior + offset_prior + scale_prior


def _starting_offsets(prior: OffsetPrior, classes: TrainingClasses) -> np.ndarray:
    """Start from the prior, from a cohort with the training shares, and from one that is nearly all of each class."""
    training_mix = classes.shares @ classes.centres
    middle = classes.centres.mean(axis=0)
    one_class = middle + constants.ONE_CLASS_START * (classes.centres - middle)
    return np.vstack([prior.mean, training_mix, one_class])


def _mahalanobis(differences: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the squared distance d' precision d for each vector d along the last axis."""
    return np.sum(differences @ precision * differences, axis=-1)
