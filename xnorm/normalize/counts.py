"""Logs and library-size normalization, for counts and other linear values."""

import numpy as np
from sklearn.utils import Tags

from xnorm import logs
from xnorm._kernels.blockwise import log2_of_line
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
            # A negative value is the plainest evidence. Failing that, show the first value.
            evidence = data.values < 0
            if not evidence.any():
                evidence = ~np.isnan(data.values)
            example = first_cell(data.matrix, evidence)
            raise ScaleError(
                f"{name} needs counts or linear values, but these are already logged or z-scored ({data.scale}): "
                f"{example}. Skip this step, or pass scale='linear' (--scale linear) if that is wrong."
            )
        logs.refuse_negative_values(data.matrix, data.values, name)

    def __sklearn_tags__(self) -> Tags:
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

    def _normalize(self, new_data: Expression) -> np.ndarray:
        if self._skips(new_data):
            return new_data.values.copy(order="K")
        return log2_of_line(new_data.values, slope=1, offset=self.pseudocount)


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
        """Sum over the training genes. A sample that passed `_check` may have counts only in other genes."""
        sizes = logs.library_sizes(values)
        if not sizes.all():
            raise ValueError(f"Sample number(s) {first_few(np.flatnonzero(sizes == 0))} count no training gene.")
        return sizes

    def _apply(self, values: np.ndarray) -> np.ndarray:
        per_million = logs.PER_MILLION / self._library_sizes(values)
        return values * per_million.astype(values.dtype)[:, None]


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

    References
    ----------
    Robinson, McCarthy and Smyth (2010). Bioinformatics 26:139-140.

    Examples
    --------
    The library holds about a million counts, so this is nearly log2(x + 2).

    >>> LogCPM().fit_transform([[0, 14, 999_982]]).round(2)
    array([[ 1.  ,  4.  , 19.93]])
    """

    def __init__(self, prior_count: float = logs.PRIOR_COUNT, scale: str | None = None) -> None:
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
