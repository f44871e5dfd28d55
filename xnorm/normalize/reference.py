"""Normalize each sample by genes that are assumed not to change between classes."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from xnorm._kernels import ranking
from xnorm._kernels.threads import in_blocks
from xnorm.expression import Expression
from xnorm.matrix import first_few, sample_names
from xnorm.normalize.base import Normalizer
from xnorm.normalize.quantile import reference_columns
from xnorm.scale import LINEAR_SCALES, STATE_THE_SCALE, ScaleError


class ReferenceQuantileNormalizer(Normalizer):
    """Reference-gene QN or NPN: the map that fits a sample's reference genes, applied to all its genes.

    Each sample gets the piecewise linear, increasing map that takes its own reference-gene
    quantiles to the target's. Beyond the extreme reference genes, the map continues with the
    ratio of the two SDs as its slope, so that highly expressed genes are not cut off.

    Parameters
    ----------
    reference_genes : list of gene names, optional
        Stable genes, for example from `stable_genes`. By default, all genes.
    target : {"training", "normal"}
        The mean quantiles of the reference genes in training (QN), or normal scores (NPN).

    Examples
    --------
    >>> ReferenceQuantileNormalizer([0, 1]).fit([[1, 3, 9]]).transform([[10, 30, 20]])
    array([[1., 3., 2.]])
    """

    def __init__(self, reference_genes: Any = None, target: str = "training") -> None:
        self.reference_genes = reference_genes
        self.target = target

    def output_scale(self, scale: str) -> str:
        """Return the scale of the target."""
        return self._training_scale() if self.target == "training" else "z-scores"

    def _fit(self, values: np.ndarray) -> None:
        self.columns_ = reference_columns(self.genes_, self.reference_genes)
        k = len(self.columns_)
        if k < 2:
            raise ValueError(f"At least 2 reference genes are needed, but got {k} feature(s).")
        if self.target == "training":
            self.target_ = ranking.ranks_and_mean_quantiles(values[:, self.columns_])[1]
        elif self.target == "normal":
            self.target_ = ndtri(np.arange(1, k + 1) / (k + 1))
        else:
            raise ValueError(f"target must be 'training' or 'normal', not {self.target!r}.")

    def _apply(self, values: np.ndarray) -> np.ndarray:
        own, observed = ranking.sort_lines(values[:, self.columns_])
        if not observed.all():
            raise ValueError(f"Sample number(s) {first_few(np.flatnonzero(observed == 0))} have no reference gene.")
        mapped = ranking.by_rank(own, lambda k: ranking.quantile_table(self.target_, k))
        ordered = ranking.sort_lines(values)  # np.interp is many times quicker on sorted values

        def work(part: slice) -> None:
            for i, k in enumerate(observed[part], part.start):
                x, y, sample = own[i, :k], mapped[i, :k], ordered.values[i]
                slope = y.std() / x.std() if x[-1] > x[0] else 1.0
                sample[:] = np.interp(sample, x, y) + slope * (sample - np.clip(sample, x[0], x[-1]))

        in_blocks(work, *values.shape)
        return ranking.to_own_quantiles(ranking.mean_ranks(values), ordered)


class ControlGeneNormalizer(Normalizer):
    """Normalization by internal control genes (NICG): express each sample relative to their mean.

    Linear values are divided by the sample's mean over the control genes. For logs, log
    ratios and z-scores that mean is subtracted, which is the same division before the log
    and cannot explode when the mean is near zero.

    Parameters
    ----------
    reference_genes : list of gene names, optional
        The control genes. By default, all genes.
    scale : str, optional
        The scale of training and new data, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> ControlGeneNormalizer([0, 1], scale="log").fit_transform([[4, 6, 8]])
    array([[-1.,  1.,  3.]])
    """

    def __init__(self, reference_genes: Any = None, scale: str | None = None) -> None:
        self.reference_genes = reference_genes
        self.scale = scale

    def _fit(self, values: np.ndarray) -> None:
        self.columns_ = reference_columns(self.genes_, self.reference_genes)

    def output_scale(self, scale: str) -> str:
        """Return ``linear`` for ratios to the control genes, and ``log-ratio`` for their logs."""
        return "linear" if self.scale_ in LINEAR_SCALES else "log-ratio"

    def _check(self, data: Expression) -> None:
        empty = np.isnan(data.values).all(axis=1)
        if empty.any():
            raise ValueError(f"Sample(s) {first_few(sample_names(data.matrix)[empty])} hold only gaps.")

    def _check_new(self, new: Expression) -> None:
        if new.is_linear != (self.scale_ in LINEAR_SCALES):
            raise ScaleError(
                f"The training data are {self.scale_} values and the new data {new.scale} values. "
                f"Take logs of the linear ones first. {STATE_THE_SCALE}"
            )

    def _apply(self, values: np.ndarray) -> np.ndarray:
        divide = self.scale_ in LINEAR_SCALES
        level = np.ma.masked_invalid(values[:, self.columns_]).mean(axis=1).filled(np.nan).astype(values.dtype)
        unusable = ~(level > 0) if divide else np.isnan(level)
        if unusable.any():
            raise ValueError(
                f"The control genes are absent or unexpressed in sample number(s) "
                f"{first_few(np.flatnonzero(unusable))}. Choose control genes that every sample expresses."
            )
        return values / level[:, None] if divide else values - level[:, None]
