"""Quantile normalization, to one shared target or to each gene's own."""

from typing import Any

import numpy as np
import pandas as pd

from xnorm._kernels import ranking
from xnorm.expression import Expression
from xnorm.genes import match_genes
from xnorm.matrix import first_few
from xnorm.normalize.base import warn_genes
from xnorm.normalize.ranks import RankNormalizer


def reference_columns(genes: pd.Index, reference_genes: Any) -> np.ndarray:
    """Return the column numbers of the reference genes; None means all genes."""
    if reference_genes is None:
        return np.arange(len(genes))
    wanted = pd.Index(reference_genes).unique()
    places = match_genes(wanted, genes).columns
    if len(wanted) == 0 or (places < 0).any():
        absent = first_few(wanted[places < 0]) or "none were given"
        raise ValueError(f"The training data lack reference genes: {absent}.")
    return places


class QuantileNormalizer(RankNormalizer):
    """Quantile normalization (QN): give every sample the same distribution, as in preprocessCore.

    A value with mean rank r among k observed values becomes the target's linearly
    interpolated quantile at (r - 1) / (k - 1).

    Parameters
    ----------
    target : array of any length, optional
        The distribution to map onto. By default, the mean of the sorted training samples.
    within : {"sample", "gene"}
        ``gene`` swaps the roles, so that every gene gets the same distribution.
    reference_genes : list of gene names, optional
        Learn the target from these genes alone. Ranks still run over all genes, so this only
        reshapes the result; see `ReferenceQuantileNormalizer` for the stronger reading.
    target_length : int, optional
        Store the target as this many evenly spaced quantiles.

    Attributes
    ----------
    target_ : array
        The sorted target.

    Examples
    --------
    >>> QuantileNormalizer().fit_transform([[1, 2, 3], [30, 10, 20]])
    array([[ 5.5, 11. , 16.5],
           [16.5,  5.5, 11. ]])
    """

    def __init__(
        self,
        target: Any = None,
        within: str = "sample",
        reference_genes: Any = None,
        target_length: int | None = None,
    ) -> None:
        self.target = target
        self.within = within
        self.reference_genes = reference_genes
        self.target_length = target_length

    def output_scale(self, scale: str) -> str | None:
        """Return the scale of the training data, unless the target was given."""
        return self._training_scale() if self.target is None else None

    def _fit(self, values: np.ndarray) -> None:
        if self.target is not None:
            target = np.sort(np.asarray(self.target, dtype=float).ravel())
            if len(target) == 0 or not np.isfinite(target).all():
                raise ValueError("target must hold at least one number, and no gaps or infinities.")
        else:
            if self.reference_genes is not None:
                values = values[:, reference_columns(self.genes_, self.reference_genes)]
            target = ranking.ranks_and_mean_quantiles(self._lines(values))[1]
        if self.target_length is not None:
            if self.target_length < 2:
                raise ValueError(f"target_length must be at least 2, not {self.target_length}.")
            target = ranking.quantile_table(target, self.target_length)[::2]
        self.target_ = target

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        if any(option is not None for option in (self.target, self.reference_genes, self.target_length)):
            return super()._fit_normalize(training)
        ranked, self.target_ = ranking.ranks_and_mean_quantiles(self._lines(training.values))  # sorts only once
        return self._lines(ranking.look_up(ranked, self._table))

    def _table(self, k: int) -> np.ndarray:
        return ranking.quantile_table(self.target_, k)


class FeatureQuantileNormalizer(RankNormalizer):
    """Feature-specific quantile normalization (FSQN): give each gene its training distribution.

    The rule is that of `QuantileNormalizer`, with ranks taken across the new cohort and the
    gene's own training values as the target. It assumes that both cohorts have the same class mix.

    Examples
    --------
    >>> FeatureQuantileNormalizer().fit([[1], [2], [4]]).transform([[70], [90], [80]]).ravel()
    array([1., 4., 2.])
    """

    within = "gene"

    def __init__(self) -> None:
        pass

    def output_scale(self, scale: str) -> str:
        """Return the scale of the training data."""
        return self._training_scale()

    def _fit(self, values: np.ndarray) -> None:
        self.targets_ = ranking.sort_lines(values.T)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        warn_genes(self.genes_[self.targets_.observed == 0], "have no training values and come back as gaps")
        return ranking.to_own_quantiles(self._rank(values), self.targets_).T
