"""Per-gene tests of a difference between classes, and the gene sets that their p-values define."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from xnorm.matrix import Matrix, as_values, gene_names, group_codes
from xnorm.moments import moments
from xnorm.ranking import mean_ranks

MIN_STABLE_GENES = 20


def anova(X: Matrix, y: Any) -> pd.DataFrame:
    """Test each gene by one-way ANOVA. With two classes this is Student's t-test.

    F is the mean square between classes over the mean square within them. Gaps are left
    out gene by gene. A constant gene gets NaN.

    Parameters
    ----------
    X : DataFrame or array, samples x genes
    y : one class per sample

    Returns
    -------
    DataFrame
        By gene: ``statistic`` and ``p_value``.

    Examples
    --------
    >>> anova([[1], [3], [5], [7]], list("aabb")).round(3)
       statistic  p_value
    0        8.0    0.106
    """
    between, within, classes, n = _sums_of_squares(as_values(X), _class_codes(y, X))
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (between / (classes - 1)) / (within / (n - classes))
    return _table(statistic, fdtrc(classes - 1, n - classes, statistic), X)


def kruskal(X: Matrix, y: Any) -> pd.DataFrame:
    """Test each gene by the Kruskal-Wallis test, corrected for ties. Used like `anova`."""
    between, within, classes, n = _sums_of_squares(mean_ranks(as_values(X).T).values.T, _class_codes(y, X))
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (n - 1) * between / (between + within)
    return _table(statistic, chdtrc(classes - 1, statistic), X)


def adjust(p_values: Any, method: str = "bh") -> pd.Series:
    """Correct p-values for multiple testing.

    Parameters
    ----------
    p_values : Series or array
        NaN entries stay NaN and are not counted.
    method : {"bh", "bonferroni"}
        Benjamini-Hochberg or Bonferroni.

    Returns
    -------
    Series
    """
    from statsmodels.stats.multitest import multipletests

    methods = {"bh": "fdr_bh", "bonferroni": "bonferroni"}
    if method not in methods:
        raise ValueError(f"method must be 'bh' or 'bonferroni', not {method!r}.")
    adjusted = pd.Series(p_values, dtype=float, copy=True)
    if (tested := adjusted.notna()).any():
        adjusted[tested] = multipletests(adjusted[tested], method=methods[method])[1]
    return adjusted


def differential_genes(tests: pd.DataFrame, threshold: float = 0.05) -> pd.Index:
    """Return the genes with p below ``threshold`` (DEGs), the most differential first.

    ``tests`` comes from `anova` or `kruskal`. A threshold of 1 keeps every gene that was tested.
    """
    ranked = tests.sort_values(["p_value", "statistic"], ascending=[True, False], kind="stable")
    return ranked.index[ranked.p_value < (np.inf if threshold >= 1 else threshold)]


def stable_genes(tests: pd.DataFrame, threshold: float = 0.85, minimum: int = MIN_STABLE_GENES) -> pd.Index:
    """Return the genes with p above ``threshold`` (NDEGs), or the ``minimum`` least differential if fewer.

    ``tests`` comes from `anova` or `kruskal`. Constant genes have no p-value and never count.
    """
    ranked = tests.p_value.dropna().sort_values(ascending=False, kind="stable")
    return ranked.index[: max(minimum, (ranked > threshold).sum())]


def _class_codes(y: Any, X: Matrix) -> np.ndarray:
    codes, names = group_codes(y, X, "label")
    if not 2 <= len(names) < len(codes):
        raise ValueError(
            f"A test needs two or more classes and more samples than classes, but got {len(names)} "
            f"class(es) in {len(codes)} sample(s)."
        )
    return codes


def _sums_of_squares(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
    count, mean, squares = moments(values, codes)
    present, n = count > 0, count.sum(axis=0)
    mean = np.where(present, mean - np.fmax.reduce(mean, axis=0), 0)  # exactly 0 for a constant gene
    overall = (count * mean).sum(axis=0) / np.maximum(n, 1)
    classes = present.sum(axis=0)
    between = np.where(classes > 1, (count * (mean - overall) ** 2).sum(axis=0), np.nan)
    return between, squares.sum(axis=0), classes, n


def _table(statistic: np.ndarray, p_value: np.ndarray, X: Matrix) -> pd.DataFrame:
    return pd.DataFrame({"statistic": statistic, "p_value": p_value}, index=gene_names(X))
