"""Significance tests between groups of scores."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from xnorm.select.significance import adjust


def compare(
    table: pd.DataFrame,
    value: str,
    group: str,
    reference: Any,
    by: Sequence[str] = (),
    test: str = "welch",
    alternative: str = "two-sided",
    paired_on: Sequence[str] = (),
) -> pd.DataFrame:
    """Test each group's scores against a reference group's. The whole result is one family of tests.

    Parameters
    ----------
    table : DataFrame
    value, group : str
        The columns of scores and of group names.
    reference
        The group that the others are compared with.
    by : list of column names
        Compare separately for each combination of these.
    test : {"welch", "student", "wilcoxon", "levene"}
    alternative : {"two-sided", "greater", "less"}
    paired_on : list of column names
        What pairs the rows, for Wilcoxon's signed-rank test.

    Returns
    -------
    DataFrame
        ``difference`` in means, ``p_value``, and ``q_value`` after Benjamini-Hochberg. A test
        that the scores cannot support, as when none of them vary, gets NaN.
    """
    tests = {
        "welch": lambda a, b: stats.ttest_ind(a, b, equal_var=False, alternative=alternative),
        "student": lambda a, b: stats.ttest_ind(a, b, alternative=alternative),
        "wilcoxon": lambda a, b: stats.wilcoxon(np.round(a - b, 9), alternative=alternative),
        "levene": stats.levene,
    }
    if test not in tests or (test == "wilcoxon") != bool(paired_on):
        raise ValueError(f"test must be one of {', '.join(tests)}, and wilcoxon alone takes paired_on.")
    rows = []
    for key, part in table.dropna(subset=value).groupby(list(by), sort=False) if by else [((), table)]:
        part = part.set_index(list(paired_on)) if paired_on else part
        scores = dict(list(part.groupby(group, sort=False)[value]))
        base = scores.pop(reference, None)
        for name, other in scores.items() if base is not None else ():
            a, b = (side.to_numpy().round(9) for side in (other.align(base, "inner") if paired_on else (other, base)))
            usable = (a != b).any() if paired_on else min(len(a), len(b)) > 1 and np.ptp(a) + np.ptp(b) > 0
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # scipy warns whenever one group is constant
                rows.append((*key, name, a.mean() - b.mean(), tests[test](a, b).pvalue if usable else np.nan))
    result = pd.DataFrame(rows, columns=[*by, group, "difference", "p_value"])
    return result.assign(q_value=adjust(result.p_value))


def normality(scores: Any) -> float:
    """Return the Shapiro-Wilk p-value, or NaN for fewer than three scores or identical ones."""
    scores = np.round(scores, 9)
    return float(stats.shapiro(scores).pvalue) if len(scores) > 2 and np.ptp(scores) > 0 else np.nan


def stars(p_value: float) -> str:
    """Return one, two or three stars for p below 0.05, 0.01 and 0.001."""
    return "*" * sum(p_value < limit for limit in (0.05, 0.01, 0.001))
