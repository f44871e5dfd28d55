"""Methods that shift and stretch each gene."""

import numpy as np

from xnorm._kernels.moments import Moments, moments, rescale, same_cohort
from xnorm.expression import Expression
from xnorm.normalize.base import AxisNormalizer, Normalizer, warn_genes
from xnorm.scale import landmarks


class ZScore(AxisNormalizer):
    """Z-scores: (x - mean) / SD, with both taken from the data being transformed.

    The SD divides by n - 1, as R's ``scale`` does. Constant genes become 0. Within genes,
    this assumes that both cohorts have the same class mix. To reuse the training mean and SD
    instead, call ``adapt`` on the training data.

    Parameters
    ----------
    within : {"gene", "sample"}
        Standardize each gene across the cohort, or each sample across its genes.

    Examples
    --------
    >>> ZScore().fit_transform([[2], [4], [6]]).ravel()
    array([-1.,  0.,  1.])
    """

    def __init__(self, within: str = "gene") -> None:
        self.within = within

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _measure(self, values: np.ndarray) -> Moments:
        return moments(values)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        columns = self._lines(values).T
        found = self._statistics(columns)
        if self.within == "gene":
            warn_genes(self.genes_[(found.count[0] > 0) & (found.sd[0] == 0)], "are constant and only centred")
        slope = 1 / np.where(found.sd > 0, found.sd, 1)
        return self._lines(rescale(columns, slope, -found.mean * slope).T)


class MinMax(Normalizer):
    """Min-max scaling: (x - min) / (max - min), with each gene's range taken from the training data.

    New values can fall outside 0 to 1. A gene constant in training is only shifted. New data
    on another scale are refused.

    Parameters
    ----------
    scale : str, optional
        The scale of training and new data, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> MinMax().fit([[2], [6]]).transform([[3], [8]]).ravel()
    array([0.25, 1.5 ])
    """

    keeps_units = True
    landmarks_: np.ndarray | None = None  # not recorded in the first format of saved models

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def output_scale(self, scale: str) -> str:
        """Return ``log``, since effects add up on values from 0 to 1 as they do on logs."""
        return "log"

    def _check_new(self, new: Expression) -> None:
        if self.landmarks_ is not None:
            new.require_units(self.scale_, self.landmarks_, "MinMax")

    def _fit(self, values: np.ndarray) -> None:
        self.landmarks_ = landmarks(values)
        self.low_ = np.fmin.reduce(values, axis=0).astype(float)
        self.range_ = np.fmax.reduce(values, axis=0) - self.low_
        warn_genes(self.genes_[self.range_ == 0], "are constant in the training data and only shifted")
        warn_genes(self.genes_[np.isnan(self.low_)], "have no training values and come back as gaps")

    def _apply(self, values: np.ndarray) -> np.ndarray:
        slope = 1 / np.where(self.range_ > 0, self.range_, 1)
        return rescale(values, slope, -self.low_ * slope)


class MomentMatcher(Normalizer):
    """Base class of the methods that move a new cohort onto the training data gene by gene.

    ``_line(new)`` turns the new cohort's moments into each gene's slope and offset. The
    training data themselves come back unchanged.
    """

    @property
    def needs(self) -> str:
        """A whole cohort, to estimate its shift from."""
        return "cohort"

    def output_scale(self, scale: str) -> str:
        """Return the scale of the training data."""
        return self._training_scale()

    def _fit(self, values: np.ndarray) -> None:
        self.reference_ = moments(values)

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        self._fit(training.values)
        return training.values.copy(order="K")

    def _line(self, new: Moments) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _measure(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        new = moments(values)
        if same_cohort(new, self.reference_):
            return np.ones_like(new.mean), np.zeros_like(new.mean)
        return self._line(new)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return rescale(values, *self._statistics(values))

    def _adjustable(self, new: Moments) -> np.ndarray:
        """Mark the genes that vary in both cohorts, and list those that do not."""
        varies = (new.squares[0] > 0) & (self.reference_.squares[0] > 0)
        skipped = self.genes_[~varies & (new.count[0] > 0)]
        warn_genes(skipped, "are constant in the training or the new data and were passed through")
        return varies


class MeanVarianceMatcher(MomentMatcher):
    """Mean and variance matching: give each gene its training mean and SD.

    A value becomes (x - new mean) / new SD * training SD + training mean. Genes constant in
    either cohort are passed through. It assumes that both cohorts have the same class mix.

    Examples
    --------
    >>> MeanVarianceMatcher().fit([[1], [2], [3]]).transform([[30], [10], [20]]).ravel()
    array([3., 1., 2.])
    """

    def _line(self, new: Moments) -> tuple[np.ndarray, np.ndarray]:
        varies = self._adjustable(new)
        slope = np.divide(self.reference_.sd, new.sd, out=np.ones_like(new.mean), where=varies)
        return slope, np.where(varies, self.reference_.mean - slope * new.mean, 0)
