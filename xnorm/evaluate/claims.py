"""Estimates with 95% intervals, and the one rule that turns them into verdicts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

RULE = (
    "Each claim names a range. It holds if our 95% interval lies inside that range, does not hold if the "
    "interval lies outside it, and is unclear otherwise. It is not testable if the data give no estimate."
)

# The quantiles at which a 95% interval ends.
LOW_QUANTILE = 0.025
HIGH_QUANTILE = 0.975

PUBLISHED_DECIMALS = 6  # hides the float error in a difference of two published numbers


class Estimate(NamedTuple):
    """A value and its 95% interval.

    Attributes
    ----------
    value, low, high : float

    Examples
    --------
    Three replicates have a mean of 0.8 and a standard error of 0.058, and t is 4.3.

    >>> estimate = Estimate.from_replicates([0.7, 0.8, 0.9])
    >>> [round(number, 2) for number in estimate]
    [0.8, 0.55, 1.05]
    """

    value: float
    low: float
    high: float

    @classmethod
    def from_resamples(cls, values: ArrayLike) -> "Estimate":
        """Take the observed value from the first entry, and a percentile interval from the others."""
        numbers = np.asarray(values, dtype=float)
        observed = float(numbers[0])
        resampled = numbers[1:]
        if np.isnan(resampled).all():
            return cls(observed, np.nan, np.nan)
        low, high = np.nanquantile(resampled, [LOW_QUANTILE, HIGH_QUANTILE])
        return cls(observed, float(low), float(high))

    @classmethod
    def from_replicates(cls, values: ArrayLike) -> "Estimate":
        """Take the mean of n independent replicates, with the interval mean +/- t SD / sqrt(n).

        t is the 97.5% quantile of Student's distribution with n - 1 degrees of freedom. Missing values are left out.
        """
        replicates = pd.Series(np.asarray(values, dtype=float)).dropna()
        mean = replicates.mean()
        t = stdtrit(len(replicates) - 1, HIGH_QUANTILE)  # stats.t.ppf, without the slow import of scipy.stats
        half_width = t * replicates.sem()
        return cls(float(mean), float(mean - half_width), float(mean + half_width))


def intervals(resampled: pd.DataFrame) -> pd.DataFrame:
    """Summarize each row of a resampled table by its observed value and a 95% percentile interval.

    Parameters
    ----------
    resampled : DataFrame
        As from `SweepResult.resample`: the first column is observed, and the others are resampled.

    Returns
    -------
    DataFrame
        ``value``, ``low`` and ``high``, with the same index.

    Examples
    --------
    >>> intervals(pd.DataFrame([[48, *range(101)]], index=["qn"]))
        value  low  high
    qn   48.0  2.5  97.5
    """
    estimates = [Estimate.from_resamples(row) for row in resampled.to_numpy()]
    return pd.DataFrame(estimates, index=resampled.index)


def verdict(estimate: Estimate | None, above: float = -np.inf, below: float = np.inf) -> str:
    """Judge the claim that a quantity lies strictly between ``above`` and ``below``, by `RULE`."""
    if estimate is None or np.isnan(estimate.value):
        return "not testable"
    if estimate.low > above and estimate.high < below:
        return "holds"
    if estimate.high <= above or estimate.low >= below:
        return "does not hold"
    return "unclear"


class _Row(NamedTuple):
    claim: str
    published: float
    obtained: float
    low: float
    high: float
    data: str
    verdict: str


class Claims:
    """Collect a notebook's claims.

    Parameters
    ----------
    data : str
        The data that the claims were tested on.

    Examples
    --------
    >>> claims = Claims("two breast cohorts")
    >>> claims.add("QN beats chance", published=0.9, estimate=Estimate(0.8, 0.7, 0.9), above=0.5)
    >>> claims.table()[["claim", "verdict"]]
                             claim verdict
    0  QN beats chance (above 0.5)   holds
    """

    def __init__(self, data: str) -> None:
        self.data = data
        self.rows: list[_Row] = []

    def add(
        self,
        claim: str,
        published: float | None,
        estimate: Estimate | None,
        above: float = -np.inf,
        below: float = np.inf,
        data: str | None = None,
    ) -> None:
        """Record the claim that our estimate lies between ``above`` and ``below``.

        ``published`` is the paper's number, if it gives one. ``data`` is for a claim tested on other data.
        """
        if estimate is None:
            estimate = Estimate(np.nan, np.nan, np.nan)
        row = _Row(
            claim=_with_range(claim, above, below),
            published=np.nan if published is None else round(published, PUBLISHED_DECIMALS),
            obtained=estimate.value,
            low=estimate.low,
            high=estimate.high,
            data=data or self.data,
            verdict=verdict(estimate, above, below),
        )
        self.rows.append(row)

    def table(self) -> pd.DataFrame:
        """Return the claims with their verdicts."""
        return pd.DataFrame(self.rows, columns=list(_Row._fields))


def _with_range(claim: str, above: float, below: float) -> str:
    """Add the claimed range to a claim's text, in brackets."""
    limits = []
    if np.isfinite(above):
        limits.append(f"above {above:g}")
    if np.isfinite(below):
        limits.append(f"below {below:g}")
    if not limits:
        return claim
    return f"{claim} ({' and '.join(limits)})"
