"""Per-gene tests of a difference between classes, and the gene sets that their p-values define."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc  # upper tails of chi-squared and F; scipy.stats is slow to import

from xnorm._kernels.moments import moments
from xnorm._kernels.ranking import mean_ranks
from xnorm.expression import Expression, ExpressionLike
from xnorm.matrix import PerSample

MIN_STABLE_GENES = 20  # a normalizer gets at least this many reference genes, however few pass the threshold
STATSMODELS_CORRECTIONS = {"bh": "fdr_bh", "bonferroni": "bonferroni"}


def anova(X: ExpressionLike, y: PerSample | str) -> pd.DataFrame:
    """Test each gene by one-way ANOVA. With two classes this is Student's t-test, and F is t squared.

        F = (SS_between / (k - 1)) / (SS_within / (n - k))

    SS are the sums of squares between and within the k classes, over n samples. Missing values
    are left out gene by gene. A constant gene gets NaN.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
    y : one class per sample, or the name of a Cohort's column
        Samples whose label is missing, or a placeholder such as "Unknown", are left out.

    Returns
    -------
    DataFrame
        By gene: ``statistic`` and ``p_value``.

    Examples
    --------
    Here SS_between is 16 and SS_within is 4.

    >>> anova(pd.DataFrame({"ESR1": [1, 3, 5, 7]}), ["neg", "neg", "pos", "pos"]).round(3)
          statistic  p_value
    ESR1        8.0    0.106
    """
    data, classes = _testable_samples(X, y)
    squares = _sums_of_squares(data.values, classes)
    df_between = squares.n_classes - 1
    df_within = squares.n_samples - squares.n_classes
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (squares.between / df_between) / (squares.within / df_within)
    p_value = fdtrc(df_between, df_within, statistic)
    return pd.DataFrame({"statistic": statistic, "p_value": p_value}, index=data.genes)


def kruskal(X: ExpressionLike, y: PerSample | str) -> pd.DataFrame:
    """Test each gene by the Kruskal-Wallis test, which is ANOVA's counterpart on ranks.

        H = (n - 1) SS_between / (SS_between + SS_within)

    SS are the sums of squares of the gene's ranks between and within the k classes, over n samples.
    This form includes the correction for ties. H is compared with chi-squared on k - 1 degrees of
    freedom. Missing values are left out gene by gene. A constant gene gets NaN.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
    y : one class per sample, or the name of a Cohort's column
        Samples whose label is missing, or a placeholder such as "Unknown", are left out.

    Returns
    -------
    DataFrame
        By gene: ``statistic`` and ``p_value``.

    References
    ----------
    Kruskal and Wallis (1952), Journal of the American Statistical Association 47:583.

    Examples
    --------
    The ranks 1, 2, 3, 4 give H = 3 * 4 / 5, however large the outlier is.

    >>> kruskal(pd.DataFrame({"ESR1": [1, 3, 5, 700]}), ["neg", "neg", "pos", "pos"]).round(3)
          statistic  p_value
    ESR1        2.4    0.121
    """
    data, classes = _testable_samples(X, y)
    ranks = mean_ranks(data.values.T).values.T
    squares = _sums_of_squares(ranks, classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (squares.n_samples - 1) * squares.between / (squares.between + squares.within)
    p_value = chdtrc(squares.n_classes - 1, statistic)
    return pd.DataFrame({"statistic": statistic, "p_value": p_value}, index=data.genes)


def adjust(p_values: pd.Series | np.ndarray | Sequence[float], method: Literal["bh", "bonferroni"] = "bh") -> pd.Series:
    """Correct p-values for multiple testing.

    Of m p-values, Bonferroni multiplies each by m. Benjamini-Hochberg gives the i-th smallest the
    minimum of p(j) m / j over j >= i, which controls the false discovery rate. Neither goes above 1.

    Parameters
    ----------
    p_values : Series, array or list
        NaN entries stay NaN and are not counted.
    method : {"bh", "bonferroni"}

    Returns
    -------
    Series
        With the index of ``p_values``, if it has one.

    References
    ----------
    Benjamini and Hochberg (1995), Journal of the Royal Statistical Society B 57:289.

    Examples
    --------
    >>> adjust([0.01, 0.04, 0.3]).round(3).tolist()
    [0.03, 0.06, 0.3]
    >>> adjust([0.01, 0.04, 0.3], "bonferroni").round(3).tolist()
    [0.03, 0.12, 0.9]
    """
    from statsmodels.stats.multitest import multipletests  # slow to import

    if method not in STATSMODELS_CORRECTIONS:
        raise ValueError(f"method must be 'bh' or 'bonferroni', not {method!r}.")
    adjusted = pd.Series(p_values, dtype=float, copy=True)
    tested = adjusted.notna()
    if tested.any():
        _, corrected, _, _ = multipletests(adjusted[tested], method=STATSMODELS_CORRECTIONS[method])
        adjusted[tested] = corrected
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

    Examples
    --------
    >>> tests = pd.DataFrame({"statistic": [3, 0, 9], "p_value": [0.1, 1, 0.01]}, index=["PGR", "ACTB", "ESR1"])
    >>> differential_genes(tests).tolist()
    ['ESR1']
    >>> differential_genes(tests, 2).tolist()
    ['ESR1', 'PGR']
    """
    order, counts = gene_order(tests, [threshold])
    return tests.index[order[: counts[0]]]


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
    # The statistic decides among equal p-values, and alone orders a score that has none.
    numbered = tests.reset_index(drop=True)
    best_first = numbered.sort_values(["p_value", "statistic"], ascending=[True, False])
    counts = [_count_passing(tests, threshold) for threshold in thresholds]
    return best_first.index.to_numpy(), counts


def _count_passing(tests: pd.DataFrame, threshold: float) -> int:
    if 0 < threshold < 1:
        return int((tests.p_value < threshold).sum())
    if threshold == 1:
        return len(tests)
    if threshold > 1 and float(threshold).is_integer():
        return min(int(threshold), int(tests.statistic.count()))
    raise ValueError(
        f"A DEG threshold is a p-value above 0, 1 for every gene, or a whole number of genes, not {threshold}."
    )


def stable_genes(tests: pd.DataFrame, threshold: float = 0.85, minimum: int = MIN_STABLE_GENES) -> pd.Index:
    """Return the non-differentially expressed genes (NDEGs), the least differential first.

    Parameters
    ----------
    tests : DataFrame
        From `anova` or `kruskal`. Constant genes have no p-value and never count.
    threshold : float
        Genes with a p-value above this are stable.
    minimum : int
        If fewer pass, this many are taken, by highest p-value.

    Returns
    -------
    Index

    Examples
    --------
    >>> tests = pd.DataFrame({"p_value": [0.01, 0.5, 0.9]}, index=["ESR1", "GAPDH", "ACTB"])
    >>> stable_genes(tests, minimum=1).tolist()
    ['ACTB']
    >>> stable_genes(tests, minimum=2).tolist()
    ['ACTB', 'GAPDH']
    """
    p_values = tests.p_value.dropna().sort_values(ascending=False, kind="stable")
    n_passing = (p_values > threshold).sum()
    return p_values.index[: max(minimum, n_passing)]


def _testable_samples(X: ExpressionLike, y: PerSample | str) -> tuple[Expression, np.ndarray]:
    """Return the labelled samples and their classes, refusing too few to test."""
    data, classes = Expression(X).labelled(y)
    n_classes = classes.max() + 1
    if not 2 <= n_classes < len(classes):
        raise ValueError(
            f"A test needs two or more classes and more samples than classes, but got {n_classes} "
            f"class(es) in {len(classes)} labelled sample(s)."
        )
    return data, classes


class _SumsOfSquares(NamedTuple):
    """One entry per gene, over its observed values."""

    between: np.ndarray  # sum over classes of size * (class mean - overall mean)^2; NaN for fewer than two classes
    within: np.ndarray  # sum over samples of (value - class mean)^2
    n_classes: np.ndarray
    n_samples: np.ndarray


def _sums_of_squares(values: np.ndarray, classes: np.ndarray) -> _SumsOfSquares:
    class_sizes, class_means, class_squares = moments(values, classes)
    class_observed = class_sizes > 0
    n_classes = class_observed.sum(axis=0)
    n_samples = class_sizes.sum(axis=0)

    # Measured from the largest of them, a constant gene's means are exactly 0, with no rounding error to test.
    largest_mean = np.fmax.reduce(class_means, axis=0)
    class_means = np.where(class_observed, class_means - largest_mean, 0)
    overall_mean = (class_sizes * class_means).sum(axis=0) / np.maximum(n_samples, 1)

    between = (class_sizes * (class_means - overall_mean) ** 2).sum(axis=0)
    between[n_classes < 2] = np.nan
    return _SumsOfSquares(between, class_squares.sum(axis=0), n_classes, n_samples)
