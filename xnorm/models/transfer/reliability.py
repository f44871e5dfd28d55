"""The checks on whether the transfer model's predictions can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xnorm.matrix import first_few
from xnorm.models.transfer import constants
from xnorm.models.transfer.discriminant import TrainingSummary, marker_importance
from xnorm.models.transfer.new_platform import coexpression_product


class TransferWarning(UserWarning):
    """The new data are too unlike the training data for the predictions to be trusted."""


@dataclass
class Assessment:
    """What `TransferClassifier` makes of new data.

    Attributes
    ----------
    probabilities : DataFrame, samples x classes
    class_mix : Series
        The inferred share of each class.
    coverage : float
        The share of the model's gene weight that the new data measure.
    agreement : float
        How alike the informative genes' correlations are in both cohorts, from 0 to 1. It is
        NaN below 15 samples, where no such check can be made.
    doubts : list of str
        Reasons not to trust the predictions.
    genes : str
        How many genes matched by each route, and the important ones that are absent. Empty if the
        new data have every training gene under the same id.
    """

    probabilities: pd.DataFrame
    class_mix: pd.Series
    coverage: float
    agreement: float
    doubts: list[str]
    genes: str

    @property
    def trusted(self) -> bool:
        """Whether every check that could be made has passed."""
        return not self.doubts

    def __str__(self) -> str:
        mix = ", ".join(f"{name} {share:.0%}" for name, share in self.class_mix.items())
        checked = f"Co-expression agreement: {self.agreement:.2f}."
        if np.isnan(self.agreement):
            smallest = constants.SMALLEST_CHECKED_COHORT
            checked = f"Fewer than {smallest} samples cannot be checked against the training co-expression."
        lines = [f"Inferred class mix: {mix}.", f"Informative genes measured: {self.coverage:.0%}. {checked}"]
        if self.genes:
            lines.append(f"{self.genes}.")
        lines += [f"Do not trust these predictions: {doubt}." for doubt in self.doubts]
        return "\n".join(lines)


def marker_coverage(measured_shares: np.ndarray, summary: TrainingSummary) -> float:
    """Return the share of the markers' importance that is measured, given each gene's share of samples with a value."""
    importance = marker_importance(summary)
    return float(measured_shares @ importance / importance.sum())


def coexpression_agreement(
    unit_genes: np.ndarray, summary: TrainingSummary, training_shares: np.ndarray, new_shares: np.ndarray
) -> float:
    """Return the cosine between the markers' correlations in the new cohort and those expected of it.

    The expected correlations are those of the latent factors plus those of the classes, in their new shares.
    """
    if len(unit_genes) < constants.SMALLEST_CHECKED_COHORT:
        return np.nan
    markers = marker_importance(summary) > 0
    centred_effects = summary.class_effects - new_shares @ summary.class_effects
    class_loadings = centred_effects * np.sqrt(new_shares)[:, np.newaxis]
    training_sd = summary.total_sd(training_shares) + constants.SD_PADDING

    expected = (np.vstack([summary.factor_loadings, class_loadings]) / training_sd)[:, markers]
    observed = unit_genes[:, markers]
    squared_lengths = coexpression_product(expected, expected) * coexpression_product(observed, observed)
    cosine = coexpression_product(observed, expected) / np.sqrt(max(squared_lengths, constants.EPSILON))
    return float(np.clip(cosine, 0, 1))


def likeness_to_training(standardized: np.ndarray, summary: TrainingSummary) -> float:
    """Return a lone sample's correlation, over all its genes, with the nearest training class."""
    class_means = summary.gene_means + summary.class_effects * summary.gene_units
    with np.errstate(invalid="ignore", divide="ignore"):  # a flat sample is reported as such
        correlations = np.corrcoef(standardized * summary.gene_units, class_means)[0, 1:]
    return float(correlations.max())


def list_doubts(
    values: np.ndarray, sample_ids: pd.Index, coverage: float, agreement: float, likeness: np.ndarray
) -> list[str]:
    """Put each failed check into words. A measure that could not be taken is NaN, and fails nothing."""
    doubts = []
    if coverage < constants.LOWEST_COVERAGE:
        doubts.append(f"the new data measure only {coverage:.0%} of the informative genes; retrain on the shared ones")
    if agreement < constants.LOWEST_AGREEMENT:
        doubts.append(f"the informative genes do not vary together as they did in training (agreement {agreement:.2f})")

    unlike = likeness < constants.LOWEST_LIKENESS
    if unlike.any():
        doubts.append(
            f"sample(s) {first_few(sample_ids[unlike])} rank their genes unlike the training samples, as log ratios "
            f"and intensities do; predict them together with {constants.SMALLEST_CHECKED_COHORT} or more from the "
            "same platform"
        )

    flat = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    if flat.any():
        doubts.append(f"sample(s) {first_few(sample_ids[flat])} have one value for every gene")
    return doubts
