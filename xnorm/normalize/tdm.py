"""Training distribution matching."""

import numpy as np

from xnorm.expression import Expression
from xnorm.normalize.base import Normalizer
from xnorm.scale import LINEAR_SCALES


class TDM(Normalizer):
    """Training distribution matching (TDM): shorten a new cohort's tails to those of the training data.

    On the linear scale and over the whole matrix, new values are clipped so that their tails
    span as many interquartile ranges as the training tails do, then stretched onto the
    training range. The result is on the scale of the training data, which stay as they are.

    Parameters
    ----------
    scale, new_scale : str, optional
        The scales of the training and the new data, if `infer_scale` would get them wrong.
        Anything other than counts or linear values is taken to be log2.

    Examples
    --------
    >>> TDM().fit([[10, 20, 30], [30, 30, 40], [40, 50, 30]]).transform([[1, 2, 3], [3, 3, 4], [4, 900, 3]])
    array([[10., 20., 30.],
           [30., 30., 40.],
           [40., 50., 30.]])
    """

    def __init__(self, scale: str | None = None, new_scale: str | None = None) -> None:
        self.scale = scale
        self.new_scale = new_scale

    @property
    def needs(self) -> str:
        """A whole cohort, to estimate its quartiles from."""
        return "cohort"

    def output_scale(self, scale: str) -> str:
        """Return the scale of the training data."""
        return self._training_scale()

    def _stated_scale(self, training: bool) -> str | None:
        return self.scale if training else self.new_scale

    def _fit(self, values: np.ndarray) -> None:
        self.logged_ = self.scale_ not in LINEAR_SCALES
        self.quartiles_ = _quartiles(values)
        if self.logged_:
            self.quartiles_ = np.exp2(self.quartiles_).tolist()

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        self._fit(training.values)
        return training.values.copy(order="K")

    def _freeze(self, calibration: Expression) -> tuple[bool, float, float]:
        values = calibration.values
        logged = not calibration.is_linear
        smallest, first, third, _ = _quartiles(np.exp2(values) if logged else values)
        low, lower, upper, high = self.quartiles_
        stretch = (third - first) / (upper - lower)
        floor, ceiling = first - (lower - low) * stretch, third + (high - upper) * stretch
        return logged, max(floor, smallest), ceiling

    def _normalize(self, new: Expression) -> np.ndarray:
        values = new.values
        logged, floor, ceiling = self.frozen_ or self._freeze(new)
        low, _, _, high = self.quartiles_
        out = np.exp2(values) if logged else values.copy(order="K")
        np.clip(out, floor, ceiling, out=out)
        out -= floor
        out *= (high - low) / (ceiling - floor)
        out += low
        return np.log2(out, out=out) if self.logged_ else out


def _quartiles(values: np.ndarray) -> list[float]:
    """Return the minimum, first quartile, third quartile and maximum."""
    seen = values.ravel(order="K")
    seen = seen[~np.isnan(seen)]
    found = np.quantile(seen, [0, 0.25, 0.75, 1], overwrite_input=True).tolist() if len(seen) else [0] * 4
    if not (found[2] > found[1] and np.isfinite(found[3])):
        raise ValueError(
            "TDM needs values whose quartiles differ and whose logs can be undone. "
            "Remove unexpressed genes, and check the scale."
        )
    return found
