"""Logs and library-size normalization, for counts and other linear values."""

from typing import Any

import numpy as np

from xnorm import ranking
from xnorm.matrix import Matrix, first_cell, first_few, sample_names
from xnorm.normalize.base import Normalizer
from xnorm.scale import LINEAR_SCALES, scale_of
from xnorm.threads import in_blocks


class LinearNormalizer(Normalizer):
    """Base class of the methods that make no sense on logs or z-scores."""

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def _check(self, X: Matrix, values: np.ndarray) -> None:
        name, scale = type(self).__name__, scale_of(values, self.scale)
        if scale not in LINEAR_SCALES:
            negative = values < 0
            example = first_cell(X, negative if negative.any() else ~np.isnan(values))
            raise ValueError(
                f"{name} needs counts or linear values, but these are already logged or z-scored "
                f"({scale}): {example}. Skip this step, or pass scale='linear' if that guess is wrong."
            )
        if np.fmin.reduce(values, axis=None) < 0:
            raise ValueError(f"Negative values in data passed to {name}: {first_cell(X, values < 0)}.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _log2(values: np.ndarray, times: np.ndarray | float, plus: np.ndarray | float) -> np.ndarray:
    """Return log2(values * times + plus), where the last two are numbers or one per sample."""
    out = np.empty_like(values)
    times, plus = (np.broadcast_to(np.reshape(v, (-1, 1)).astype(out.dtype), out.shape) for v in (times, plus))

    def work(part: slice) -> None:
        cells = (slice(None), part) if out.flags.f_contiguous else part
        np.multiply(values[cells], times[cells], out=out[cells])
        np.log2(np.add(out[cells], plus[cells], out=out[cells]), out=out[cells])

    in_blocks(work, *(out.T if out.flags.f_contiguous else out).shape)
    return out


class Log2(LinearNormalizer):
    """Log transformation: log2(x + pseudocount). Data that are already logged are refused.

    Parameters
    ----------
    pseudocount : float
        A positive number that keeps zeros finite.
    scale : str, optional
        The data's scale, if `infer_scale` would get it wrong.
    skip_logged : bool
        Pass logged data through instead of refusing them, for a pipeline that meets one
        linear and one logged cohort.

    Examples
    --------
    >>> Log2().fit_transform([[0, 7, 1023]])
    array([[ 0.,  3., 10.]])
    """

    def __init__(self, pseudocount: float = 1.0, scale: str | None = None, skip_logged: bool = False) -> None:
        self.pseudocount = pseudocount
        self.scale = scale
        self.skip_logged = skip_logged

    def _skips(self, values: np.ndarray) -> bool:
        return self.skip_logged and scale_of(values, self.scale) not in LINEAR_SCALES

    def _check(self, X: Matrix, values: np.ndarray) -> None:
        if not self.pseudocount > 0:
            raise ValueError(f"pseudocount must be above 0, not {self.pseudocount}.")
        if not self._skips(values):
            super()._check(X, values)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return values.copy(order="K") if self._skips(values) else _log2(values, 1, self.pseudocount)


class CPM(LinearNormalizer):
    """Counts per million: x / library size * 1e6, the library being the sample's sum over the training genes.

    Parameters
    ----------
    scale : str, optional
        The data's scale, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> CPM().fit_transform([[10, 30, 60]])
    array([[100000., 300000., 600000.]])
    """

    def _check(self, X: Matrix, values: np.ndarray) -> None:
        super()._check(X, values)
        empty = ~(np.fmax.reduce(values, axis=1) > 0)
        if empty.any():
            raise ValueError(f"Sample(s) {first_few(sample_names(X)[empty])} have no counts. Remove them.")

    def _library_sizes(self, values: np.ndarray) -> np.ndarray:
        sizes = values.sum(axis=1, dtype=float)
        gaps = np.isnan(sizes)
        sizes[gaps] = np.nansum(values[gaps], axis=1, dtype=float)
        if not sizes.all():
            raise ValueError(f"Sample number(s) {first_few(np.flatnonzero(sizes == 0))} count no training gene.")
        return sizes

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return values * (1e6 / self._library_sizes(values)).astype(values.dtype)[:, None]


class LogCPM(CPM):
    """Log2 counts per million, as in edgeR's ``cpm(log=TRUE)``.

    With library size L and p = prior_count * L / (mean training L), a count x becomes
    log2((x + p) / (L + 2p) * 1e6).

    Parameters
    ----------
    prior_count : float
        The count added in a library of average size.
    scale : str, optional
        The data's scale, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> LogCPM().fit_transform([[0, 14, 999_982]]).round(2)
    array([[ 1.  ,  4.  , 19.93]])
    """

    def __init__(self, prior_count: float = 2.0, scale: str | None = None) -> None:
        self.prior_count = prior_count
        self.scale = scale

    def _fit(self, values: np.ndarray) -> None:
        self.mean_size_ = self._library_sizes(values).mean()

    def _log_cpm(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if not self.prior_count > 0:
            raise ValueError(f"prior_count must be above 0, not {self.prior_count}.")
        prior = self.prior_count * sizes / self.mean_size_
        per_million = 1e6 / (sizes + 2 * prior)
        return _log2(values, per_million, prior * per_million)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return self._log_cpm(values, self._library_sizes(values))


class TMM(LogCPM):
    """Log-CPM on library sizes corrected by the trimmed mean of M-values, as in edgeR.

    A sample's factor is the precision-weighted mean of its log ratios to one reference
    training sample, after trimming 30% of the ratios and 5% of the abundances at each end.
    The training factors multiply to 1.

    Parameters
    ----------
    prior_count : float
        The count added in a library of average size.
    scale : str, optional
        The data's scale, if `infer_scale` would get it wrong.

    Attributes
    ----------
    factors_ : array
        The training samples' normalization factors.

    Examples
    --------
    >>> TMM().fit([[10, 20, 30, 40], [10, 20, 30, 340]]).factors_.round(2)
    array([2. , 0.5])
    """

    def _fit(self, values: np.ndarray) -> None:
        sizes = self._library_sizes(values)
        ordered, observed = ranking.sort_lines(values[:, np.fmax.reduce(values, axis=0) > 0])
        upper = np.array([np.interp(0.75 * (k - 1), np.arange(k), row[:k]) for row, k in zip(ordered, observed)])
        upper /= sizes
        if np.median(upper) > 0:
            chosen = np.argmin(abs(upper - upper.mean()))
        else:
            chosen = np.argmax(np.nansum(np.sqrt(values), axis=1))
        self.reference_ = values[chosen].astype(float)
        factors = self._factors(values, sizes)
        self.typical_factor_ = np.exp(np.log(factors).mean())
        self.factors_ = factors / self.typical_factor_
        self.mean_size_ = np.mean(sizes * self.factors_)

    def _factors(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        def work(part: slice) -> np.ndarray:
            counts, size, total = values[part].astype(float), sizes[part, None], np.nansum(self.reference_)
            own = np.where((counts > 0) & (self.reference_ > 0), counts / size, np.nan)
            other = np.where(self.reference_ > 0, self.reference_ / total, np.nan)
            ratio, abundance = np.log2(own / other), (np.log2(own) + np.log2(other)) / 2
            variance = (1 - own) / (own * size) + (1 - other) / (other * total)
            kept = _untrimmed(ratio, 0.3) & _untrimmed(abundance, 0.05) & (variance > 0)
            weight = np.divide(1, variance, out=np.zeros_like(variance), where=kept)
            return 2 ** (np.nansum(ratio * weight, axis=1) / np.maximum(weight.sum(axis=1), 1e-300))

        return np.concatenate(in_blocks(work, *values.shape))

    def _fit_apply(self, values: np.ndarray) -> np.ndarray:
        self._fit(values)
        return self._log_cpm(values, self._library_sizes(values) * self.factors_)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        sizes = self._library_sizes(values)
        return self._log_cpm(values, sizes * self._factors(values, sizes) / self.typical_factor_)


def _untrimmed(lines: np.ndarray, share: float) -> np.ndarray:
    ranks, observed = ranking.mean_ranks(lines)
    cut = np.floor(observed * share)[:, None]
    return (ranks >= cut) & (ranks <= observed[:, None] - 1 - cut)
