"""Logs and library-size normalization, for counts and other linear values."""

from typing import Any

import numpy as np

from xnorm import logs
from xnorm._kernels import ranking
from xnorm._kernels.threads import in_blocks
from xnorm.expression import Expression
from xnorm.matrix import first_cell, first_few
from xnorm.normalize.base import Normalizer
from xnorm.scale import LINEAR_SCALES, ScaleError


class LinearNormalizer(Normalizer):
    """Base class of the methods that make no sense on logs or z-scores."""

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def _check(self, data: Expression) -> None:
        name = type(self).__name__
        if not data.is_linear:
            negative = data.values < 0
            example = first_cell(data.matrix, negative if negative.any() else ~np.isnan(data.values))
            raise ScaleError(
                f"{name} needs counts or linear values, but these are already logged or z-scored ({data.scale}): "
                f"{example}. Skip this step, or pass scale='linear' (--scale linear) if that is wrong."
            )
        logs.refuse_negative_values(data.matrix, data.values, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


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

    keeps_units = True

    def __init__(self, pseudocount: float = 1.0, scale: str | None = None, skip_logged: bool = False) -> None:
        self.pseudocount = pseudocount
        self.scale = scale
        self.skip_logged = skip_logged

    def output_scale(self, scale: str) -> str:
        """Return ``log``, or the scale of logged data that were passed through."""
        scale = self.scale or scale
        return "log" if scale in LINEAR_SCALES else scale

    def _skips(self, data: Expression) -> bool:
        return self.skip_logged and not data.is_linear

    def _check(self, data: Expression) -> None:
        if not self.pseudocount > 0:
            raise ValueError(f"pseudocount must be above 0, not {self.pseudocount}.")
        if not self._skips(data):
            super()._check(data)

    def _normalize(self, new: Expression) -> np.ndarray:
        if self._skips(new):
            return new.values.copy(order="K")
        return logs.log2_of_line(new.values, slope=1, offset=self.pseudocount)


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

    def output_scale(self, scale: str) -> str:
        """Return ``linear``."""
        return "linear"

    def _check(self, data: Expression) -> None:
        super()._check(data)
        logs.refuse_empty_libraries(data.matrix, logs.library_sizes(data.values))

    def _library_sizes(self, values: np.ndarray) -> np.ndarray:
        sizes = logs.library_sizes(values)
        if not sizes.all():
            raise ValueError(f"Sample number(s) {first_few(np.flatnonzero(sizes == 0))} count no training gene.")
        return sizes

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return values * (logs.PER_MILLION / self._library_sizes(values)).astype(values.dtype)[:, None]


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

    def output_scale(self, scale: str) -> str:
        """Return ``log``."""
        return "log"

    def _fit(self, values: np.ndarray) -> None:
        self.mean_size_ = self._library_sizes(values).mean()

    def _log_cpm(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if not self.prior_count > 0:
            raise ValueError(f"prior_count must be above 0, not {self.prior_count}.")
        return logs.log_cpm(values, sizes, self.mean_size_, self.prior_count)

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

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        self._fit(training.values)
        return self._log_cpm(training.values, self._library_sizes(training.values) * self.factors_)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        sizes = self._library_sizes(values)
        return self._log_cpm(values, sizes * self._factors(values, sizes) / self.typical_factor_)


def _untrimmed(lines: np.ndarray, share: float) -> np.ndarray:
    ranks, observed = ranking.mean_ranks(lines)
    cut = np.floor(observed * share)[:, None]
    return (ranks >= cut) & (ranks <= observed[:, None] - 1 - cut)
