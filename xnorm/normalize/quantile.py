"""Quantile normalization, to one shared target or to each gene's own."""

from collections.abc import Collection, Hashable, Set

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from xnorm._kernels import ranking
from xnorm.expression import Expression
from xnorm.genes import match_genes
from xnorm.matrix import first_few
from xnorm.normalize.base import Within, warn_genes
from xnorm.normalize.ranks import RankNormalizer


def reference_columns(genes: pd.Index, reference_genes: Collection[Hashable] | None) -> np.ndarray:
    """Return the column numbers of the reference genes; None means all genes. A Series gives its values."""
    if reference_genes is None:
        return np.arange(len(genes))
    if isinstance(reference_genes, Set):
        reference_genes = sorted(reference_genes, key=str)  # a set's own order changes from run to run
    match = match_genes(pd.Index(reference_genes).unique(), genes)
    if len(match.wanted) == 0:
        raise ValueError("The training data lack reference genes: none were given.")
    if len(match.absent):
        raise ValueError(f"The training data lack reference genes: {first_few(match.absent)}.")
    return match.columns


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
    reference_genes : list, set or Series of gene names, optional
        Learn the target from these genes alone. Ranks still run over all genes, so this only
        reshapes the result; see `ReferenceQuantileNormalizer` for the stronger reading.
    target_length : int, optional
        Store the target as this many evenly spaced quantiles.

    Attributes
    ----------
    target_ : array
        The sorted target.

    References
    ----------
    Bolstad, Irizarry, Åstrand and Speed (2003). Bioinformatics 19:185-193.

    Examples
    --------
    >>> QuantileNormalizer().fit_transform([[1, 2, 3], [30, 10, 20]])
    array([[ 5.5, 11. , 16.5],
           [16.5,  5.5, 11. ]])
    """

    def __init__(
        self,
        target: ArrayLike | None = None,
        within: Within = "sample",
        reference_genes: Collection[Hashable] | None = None,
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
        target = self._learn_target(values) if self.target is None else self._given_target()
        if self.target_length is not None:
            if self.target_length < 2:
                raise ValueError(f"target_length must be at least 2, not {self.target_length}.")
            table = ranking.quantile_table(target, self.target_length)
            target = table[::2]  # the whole ranks, without the half ranks of ties
        self.target_ = target

    def _learn_target(self, values: np.ndarray) -> np.ndarray:
        if self.reference_genes is not None:
            values = values[:, reference_columns(self.genes_, self.reference_genes)]
        _, mean_quantiles = ranking.ranks_and_mean_quantiles(self._along_rows(values))
        return mean_quantiles

    def _given_target(self) -> np.ndarray:
        target = np.asarray(self.target, dtype=float).ravel()
        if len(target) == 0 or not np.isfinite(target).all():
            raise ValueError("target must hold at least one number, and no missing values or infinities.")
        return np.sort(target)

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        has_default_target = self.target is None and self.reference_genes is None and self.target_length is None
        if not has_default_target:
            return super()._fit_normalize(training)
        # One sort gives both the target and the ranks.
        ranks, self.target_ = ranking.ranks_and_mean_quantiles(self._along_rows(training.values))
        return self._along_rows(ranking.look_up(ranks, self._table))

    def _table(self, k: int) -> np.ndarray:
        return ranking.quantile_table(self.target_, k)


class FeatureQuantileNormalizer(RankNormalizer):
    """Feature-specific quantile normalization (FSQN): give each gene its training distribution.

    The rule is that of `QuantileNormalizer`, with ranks taken across the new cohort and the
    gene's own training values as the target. It assumes that both cohorts have the same class mix.

    Attributes
    ----------
    targets_ : Ranked
        Each gene's sorted training values, genes x samples, and how many of them were observed.

    References
    ----------
    Franks, Cai and Whitfield (2018). Bioinformatics 34:1868-1874.

    Examples
    --------
    >>> FeatureQuantileNormalizer().fit([[1], [2], [4]]).transform([[70], [90], [80]]).ravel()
    array([1., 4., 2.])
    """

    within = "gene"

    def __init__(self) -> None:
        """Take no parameters, since this method always works within genes."""

    def output_scale(self, scale: str) -> str:
        """Return the scale of the training data."""
        return self._training_scale()

    def _fit(self, values: np.ndarray) -> None:
        self.targets_ = ranking.sort_lines(values.T)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        genes_without_target = self.genes_[self.targets_.observed == 0]
        warn_genes(genes_without_target, "have no training values and come back as missing values")
        return ranking.to_own_quantiles(self._rank(values), self.targets_).T
