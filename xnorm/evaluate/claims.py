"""Estimates with 95% intervals, and the one rule that turns them into verdicts."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

RULE = (
    "Each claim names a range. It holds if our 95% interval lies inside that range, does not hold if the "
    "interval lies outside it, and is unclear otherwise. It is not testable if the data give no estimate."
)


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_resamples(cls, values: Any) -> "Estimate":
        """Take the observed value from the first entry, and a percentile interval from the others."""
        values = np.asarray(values, dtype=float)
        if np.isnan(values[1:]).all():
            return cls(float(values[0]), np.nan, np.nan)
        return cls(float(values[0]), *np.nanquantile(values[1:], [0.025, 0.975]).tolist())

    @classmethod
    def from_replicates(cls, values: Any) -> "Estimate":
        """Take the mean of independent replicates, with a t interval."""
        values = pd.Series(np.asarray(values, dtype=float)).dropna()
        mean, margin = values.mean(), stdtrit(len(values) - 1, 0.975) * values.sem()
        return cls(float(mean), float(mean - margin), float(mean + margin))


def intervals(resampled: pd.DataFrame) -> pd.DataFrame:
    """Summarize each row of a resampled table as ``value``, ``low`` and ``high``."""
    return pd.DataFrame([Estimate.from_resamples(row) for row in resampled.to_numpy()], index=resampled.index)


def verdict(estimate: Estimate | None, above: float = -np.inf, below: float = np.inf) -> str:
    """Judge the claim that a quantity lies strictly between ``above`` and ``below``, by `RULE`."""
    if estimate is None or np.isnan(estimate.value):
        return "not testable"
    if estimate.low > above and estimate.high < below:
        return "holds"
    return "does not hold" if estimate.high <= above or estimate.low >= below else "unclear"


class Claims:
    """Collect a notebook's claims.

    Parameters
    ----------
    data : str
        The data that the claims were tested on.
    """

    def __init__(self, data: str) -> None:
        self.data = data
        self.rows: list[tuple] = []

    def add(
        self,
        claim: str,
        published: float | None,
        estimate: Estimate | None,
        above: float = -np.inf,
        below: float = np.inf,
        data: str | None = None,
    ) -> None:
        """Record the claim that our estimate lies between ``above`` and ``below``."""
        limits = [f"{word} {limit:g}" for word, limit in (("above", above), ("below", below)) if np.isfinite(limit)]
        text = f"{claim} ({' and '.join(limits)})" if limits else claim
        numbers = (np.nan if published is None else round(published, 6), *(estimate or (np.nan,) * 3))
        self.rows.append((text, *numbers, data or self.data, verdict(estimate, above, below)))

    def table(self) -> pd.DataFrame:
        """Return the claims with their verdicts."""
        return pd.DataFrame(self.rows, columns=["claim", "published", "obtained", "low", "high", "data", "verdict"])
