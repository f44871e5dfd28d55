"""Per-gene tests of a difference between classes, and the gene sets that their p-values define."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from xnorm._kernels.moments import moments
from xnorm._kernels.ranking import mean_ranks
from xnorm.expression import Expression
from xnorm.matrix import Matrix, as_values, gene_names

MIN_STABLE_GENES = 20


def anova(X: Matrix, y: Any) -> pd.DataFrame:
    """Test each gene by one-way ANOVA. With two classes this is Student's t-test.

    F is the mean square between classes over the mean square within them. Gaps are left
    out gene by gene. A constant gene gets NaN.

    Parameters
    ----------
    X : DataFrame or array, samples x genes
    y : one class per sample
        Samples whose label is missing, or a placeholder such as "Unknown", are left out.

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
    values, codes = _values_and_classes(X, y)
    between, within, classes, n = _sums_of_squares(values, codes)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (between / (classes - 1)) / (within / (n - classes))
    return _table(statistic, fdtrc(classes - 1, n - classes, statistic), X)


def kruskal(X: Matrix, y: Any) -> pd.DataFrame:
    """Test each gene by the Kruskal-Wallis test, corrected for ties. Used like `anova`."""
    values, codes = _values_and_classes(X, y)
    between, within, classes, n = _sums_of_squares(mean_ranks(values.T).values.T, codes)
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
    """Return the differentially expressed genes (DEGs), the most differential first.

    Parameters
    ----------
    tests : DataFrame
        From `anova` or `kruskal`.
    threshold : float
        As ``deg`` in `sweep`: below 1 it is a p-value, 1 keeps every gene, and above 1 it is a number of genes.

    Returns
    -------
    Index
    """
    order, (n_kept,) = gene_order(tests, [threshold])
    return tests.index[order[:n_kept]]


def gene_order(tests: pd.DataFrame, thresholds: Iterable[float]) -> tuple[np.ndarray, list[int]]:
    """Order the genes from most to least differential, and count how many each threshold keeps.

    Parameters
    ----------
    tests : DataFrame
        By gene: ``statistic`` and ``p_value``. A gene without a statistic is kept only by a threshold of 1.
    thresholds : list of float
        As in `differential_genes`.

    Returns
    -------
    order : array
        Row numbers of ``tests``.
    counts : list of int
    """
    ranked = tests.reset_index(drop=True).sort_values(["p_value", "statistic"], ascending=[True, False])
    counts = []
    for threshold in thresholds:
        if 0 < threshold < 1:
            counts.append(int((tests.p_value < threshold).sum()))
        elif threshold == 1:
            counts.append(len(tests))
        elif threshold > 1 and float(threshold).is_integer():
            counts.append(min(int(threshold), int(tests.statistic.count())))
        else:
            raise ValueError(
                f"A DEG threshold is a p-value above 0, 1 for every gene, or a whole number of genes, not {threshold}."
            )
    return ranked.index.to_numpy(), counts


def stable_genes(tests: pd.DataFrame, threshold: float = 0.85, minimum: int = MIN_STABLE_GENES) -> pd.Index:
    """Return the genes with p above ``threshold`` (NDEGs), or the ``minimum`` least differential if fewer.

    ``tests`` comes from `anova` or `kruskal`. Constant genes have no p-value and never count.
    """
    ranked = tests.p_value.dropna().sort_values(ascending=False, kind="stable")
    return ranked.index[: max(minimum, (ranked > threshold).sum())]


def _values_and_classes(X: Matrix, y: Any) -> tuple[np.ndarray, np.ndarray]:
    data, codes = Expression(X).labelled(y)
    X = data.matrix
    values = as_values(X)
    n_classes = codes.max() + 1
    if not 2 <= n_classes < len(codes):
        raise ValueError(
            f"A test needs two or more classes and more samples than classes, but got {n_classes} "
            f"class(es) in {len(codes)} labelled sample(s)."
        )
    return values, codes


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
