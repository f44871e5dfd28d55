"""Significance tests between groups of scores."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from xnorm.evaluate.results import check_columns, column_names
from xnorm.matrix import first_few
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
        The columns of scores and of group names. Missing scores are left out.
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
    by = column_names(by)
    paired_on = column_names(paired_on)
    check_columns([value, group, *by, *paired_on], table.columns)
    if len(table) and not (table[group] == reference).any():
        raise ValueError(f"No {group} is {reference!r}. Choose from: {first_few(table[group].unique(), 20)}.")
    table = table.dropna(subset=value)
    if paired_on and table.duplicated([*by, group, *paired_on]).any():
        raise ValueError(f"Several scores of one {group} have the same {', '.join(paired_on)}. Add to paired_on.")

    parts = table.groupby(by, sort=False, observed=True) if by else [((), table)]
    rows = []
    for key, part in parts:
        if paired_on:
            part = part.set_index(paired_on)
        scores = dict(list(part.groupby(group, sort=False, observed=True)[value]))
        reference_scores = scores.pop(reference, None)
        if reference_scores is not None:
            for name, group_scores in scores.items():
                rows.append((*key, name, *_test(tests[test], group_scores, reference_scores, bool(paired_on))))
    result = pd.DataFrame(rows, columns=[*by, group, "difference", "p_value"])
    return result.assign(q_value=adjust(result.p_value))


def _test(test: Callable, scores: pd.Series, reference: pd.Series, paired: bool) -> tuple[float, float]:
    """Return the difference in means and the p-value."""
    if paired:
        scores, reference = scores.align(reference, join="inner")
    a = scores.to_numpy().round(9)
    b = reference.to_numpy().round(9)
    testable = min(len(a), len(b)) > 1 and np.ptp(a) + np.ptp(b) > 0
    if paired:
        testable = (a != b).any()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # scipy warns whenever one group is constant
        return a.mean() - b.mean(), test(a, b).pvalue if testable else np.nan


def normality(scores: Any) -> float:
    """Return the Shapiro-Wilk p-value, or NaN for fewer than three scores or identical ones."""
    scores = pd.Series(scores, dtype=float).dropna().round(9).to_numpy()
    return float(stats.shapiro(scores).pvalue) if len(scores) > 2 and np.ptp(scores) > 0 else np.nan


def stars(p_value: float) -> str:
    """Return one, two or three stars for p below 0.05, 0.01 and 0.001."""
    return "*" * sum(p_value < limit for limit in (0.05, 0.01, 0.001))
