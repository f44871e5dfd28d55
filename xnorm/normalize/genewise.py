"""Methods that shift and stretch each gene."""

import numpy as np

from xnorm._kernels.moments import Moments, moments, rescale, same_cohort
from xnorm.expression import Expression
from xnorm.normalize.base import AxisNormalizer, Needs, Normalizer, Within, warn_genes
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

    def __init__(self, within: Within = "gene") -> None:
        self.within = within

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _measure(self, values: np.ndarray) -> Moments:
        return moments(values)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        if self.within == "sample":
            return _standardize_columns(values.T, moments(values.T)).T
        gene_moments = self._statistics(values)
        is_constant = (gene_moments.count[0] > 0) & (gene_moments.sd[0] == 0)
        warn_genes(self.genes_[is_constant], "are constant and only centred")
        return _standardize_columns(values, gene_moments)


def _standardize_columns(values: np.ndarray, column_moments: Moments) -> np.ndarray:
    return _subtract_and_divide(values, column_moments.mean, column_moments.sd)


def _subtract_and_divide(values: np.ndarray, origin: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Return (values - origin) / unit for each column. A column whose unit is 0 is only shifted."""
    slope = 1 / np.where(unit > 0, unit, 1)
    return rescale(values, slope, -origin * slope)


class MinMax(Normalizer):
    """Min-max scaling: (x - min) / (max - min), with each gene's range taken from the training data.

    New values can fall outside 0 to 1. A gene constant in training is only shifted. New data
    on another scale are refused.

    Parameters
    ----------
    scale : str, optional
        The scale of training and new data, if `infer_scale` would get it wrong.

    Attributes
    ----------
    low_, range_ : array, one entry per gene
        The training min, and max - min.

    Examples
    --------
    >>> MinMax().fit([[2], [6]]).transform([[3], [8]]).ravel()
    array([0.25, 1.5 ])
    """

    keeps_units = True
    landmarks_: np.ndarray | None  # None in a model that was saved in format 1

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def output_scale(self, scale: str) -> str:
        """Return ``log``, since effects add up on values from 0 to 1 as they do on logs."""
        return "log"

    def _check_new(self, new_data: Expression) -> None:
        if self.landmarks_ is not None:
            new_data.require_units(self.scale_, self.landmarks_, "MinMax")

    def _fit(self, values: np.ndarray) -> None:
        self.landmarks_ = landmarks(values)
        # fmin and fmax skip missing values, and unlike nanmin do not warn of a gene that has no others.
        self.low_ = np.fmin.reduce(values, axis=0).astype(float)
        self.range_ = np.fmax.reduce(values, axis=0) - self.low_
        warn_genes(self.genes_[self.range_ == 0], "are constant in the training data and only shifted")
        warn_genes(self.genes_[np.isnan(self.low_)], "have no training values and come back as missing values")

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return _subtract_and_divide(values, self.low_, self.range_)


class MomentMatcher(Normalizer):
    """Base class of the methods that move a new cohort onto the training data gene by gene.

    A value x becomes slope * x + offset, and a subclass gives both in ``_slope_and_offset``.
    The training data themselves come back unchanged.

    Attributes
    ----------
    reference_ : Moments
        Each gene's count, mean and sum of squares in the training data, as 1 x genes arrays.
    """

    passes_training_through = True

    @property
    def needs(self) -> Needs:
        """A whole cohort, to estimate its shift from."""
        return "cohort"

    def output_scale(self, scale: str) -> str:
        """Return the scale of the training data."""
        return self._training_scale()

    def _slope_and_offset(self, new_moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """Return each gene's slope and offset, from the new cohort's moments and ``reference_``."""
        raise NotImplementedError

    def _fit(self, values: np.ndarray) -> None:
        self.reference_ = moments(values)

    def _measure(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        new_moments = moments(values)
        if same_cohort(new_moments, self.reference_):  # so that transform agrees with fit_transform
            return np.ones_like(new_moments.mean), np.zeros_like(new_moments.mean)
        return self._slope_and_offset(new_moments)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        slope, offset = self._statistics(values)
        return rescale(values, slope, offset)

    def _varies_in_both(self, new_moments: Moments) -> np.ndarray:
        """Mark the genes that vary in both cohorts, and warn of those that do not."""
        varies = (new_moments.squares[0] > 0) & (self.reference_.squares[0] > 0)
        is_measured = new_moments.count[0] > 0  # absent genes have had their own warning
        constant_genes = self.genes_[is_measured & ~varies]
        warn_genes(constant_genes, "are constant in the training or the new data and were passed through")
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

    def _slope_and_offset(self, new_moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        varies = self._varies_in_both(new_moments)
        slope, offset = line_between(new_moments, self.reference_, stretch=varies)
        return slope, np.where(varies, offset, 0)


def line_between(source: Moments, target: Moments, stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and offset that give each gene the target's mean, and its SD too if ``stretch`` marks it."""
    slope = np.divide(target.sd, source.sd, out=np.ones_like(source.mean), where=stretch)
    offset = target.mean - slope * source.mean
    return slope, offset
