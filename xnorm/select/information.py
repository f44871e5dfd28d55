"""Information scores on Fayyad and Irani's MDL discretization, as WEKA computes them."""

from typing import Any, Self

import numba
import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xnorm._kernels.ranking import mean_ranks, sort_lines
from xnorm._kernels.threads import compiled, in_blocks
from xnorm.expression import Expression
from xnorm.matrix import Matrix, complete_values, first_few


def info_gain(X: Matrix, y: Any) -> np.ndarray:
    """Score each gene by H(class) - H(class | gene), in bits.

    Like the other scores here, it works with ``SelectKBest`` and with `sweep`. A gene that
    the discretization does not cut scores 0.

    Parameters
    ----------
    X : DataFrame or array, samples x genes, without gaps
    y : one class per sample
        Samples without a label are left out.

    Returns
    -------
    array
        One score per gene.

    Examples
    --------
    >>> info_gain([[1, 1], [2, 2], [3, 1], [4, 2]], list("aabb"))
    array([1., 0.])
    """
    return _entropies(X, y)[0]


def gain_ratio(X: Matrix, y: Any) -> np.ndarray:
    """Score each gene by its `info_gain` over H(gene)."""
    gain, gene, _ = _entropies(X, y)
    return gain / np.where(gene > 0, gene, 1)


def symmetrical_uncertainty(X: Matrix, y: Any) -> np.ndarray:
    """Score each gene by twice its `info_gain` over H(gene) + H(class)."""
    gain, gene, label = _entropies(X, y)
    return 2 * gain / np.where(gene > 0, gene + label, 1)


class MDLDiscretizer(TransformerMixin, BaseEstimator):
    """Cut each gene into the intervals that best separate the classes, numbered from 0.

    A cut is kept while it saves more bits than it costs to describe.

    Parameters
    ----------
    better_encoding : bool
        Charge for choosing among the distinct values, as WEKA's gene scores do, rather than
        among all samples.
    """

    def __init__(self, better_encoding: bool = False) -> None:
        self.better_encoding = better_encoding

    def fit(self, X: Matrix, y: Any) -> Self:
        """Find the cuts, and keep them in ``cuts_``: genes x cuts, padded with infinity."""
        data, codes = Expression(X).labelled(y)
        X = data.matrix
        values = complete_values(X)
        self.genes_ = X.columns if isinstance(X, pd.DataFrame) else None
        below, _ = _discretize(values, codes, self.better_encoding)
        ordered, genes = sort_lines(values.T).values, np.arange(values.shape[1])[:, None]
        self.cuts_ = np.where(below > 0, (ordered[genes, below - 1] + ordered[genes, below]) / 2, np.inf)
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Return each value's interval, with the genes in their training order. Genes match by name."""
        check_is_fitted(self)
        if self.genes_ is not None and isinstance(X, pd.DataFrame):
            absent = self.genes_.difference(X.columns)
            if len(absent):
                raise ValueError(f"The new data lack {len(absent):,} training gene(s): {first_few(absent)}.")
            X = X[self.genes_]
        values = complete_values(X)
        if values.shape[1] != len(self.cuts_):
            raise ValueError(f"The new data have {values.shape[1]:,} genes, but training had {len(self.cuts_):,}.")
        return (values[:, :, None] > self.cuts_).sum(axis=2)


def _entropies(X: Matrix, y: Any) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each gene's information gain and entropy, and the entropy of the class."""
    data, codes = Expression(X).labelled(y)
    X = data.matrix
    below, left = _discretize(complete_values(X), codes, True)
    label = entr(np.bincount(codes) / len(codes)).sum() / np.log(2)
    edges = np.pad(np.where(below > 0, below, len(codes)), ((0, 0), (1, 1)), constant_values=(0, len(codes)))
    gene = entr(np.diff(np.sort(edges)) / len(codes)).sum(axis=1) / np.log(2)
    return np.where(gene > 0, label - left, 0), gene, label


def _discretize(values: np.ndarray, codes: np.ndarray, better_encoding: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of samples below each gene's cuts (padded with 0), and H(class | gene)."""
    ranks, n = mean_ranks(values.T).values, len(codes)
    below, left = np.zeros(ranks.shape, np.int32), np.empty(len(ranks))
    bits = -entr(np.arange(n + 1.0)) / np.log(2)  # m log2 m
    in_blocks(lambda p: _cut(ranks[p], codes, bits, better_encoding, below[p], left[p]), len(ranks), 4 * n)
    return below[:, : max(1, np.count_nonzero(below, axis=1).max())], left


@compiled
def _running_counts(ranks: np.ndarray, codes: np.ndarray, slots: np.ndarray, running: np.ndarray) -> int:
    """Fill ``running[i]`` with the class counts of a gene's i smallest distinct values, and return their number.

    The last column is the total. ``slots`` is scratch space, with 2n rows of zeros.
    """
    k, distinct = slots.shape[1] - 1, 0
    for sample in range(len(ranks)):
        place = np.uint32(2 * ranks[sample])
        slots[place, codes[sample]] += 1
        slots[place, k] += 1
    for slot in range(len(slots)):
        if slots[slot, k]:
            distinct += 1
            for c in range(k + 1):
                running[distinct, c] = running[distinct - 1, c] + slots[slot, c]
                slots[slot, c] = 0
    return distinct


@compiled
def _cut(
    ranks: np.ndarray, codes: np.ndarray, bits: np.ndarray, better: bool, below: np.ndarray, left: np.ndarray
) -> None:
    n, k = len(codes), codes.max() + 1
    slots, running = np.zeros((2 * n, k + 1), np.uint32), np.zeros((n + 1, k + 1), np.uint32)
    for gene in range(len(ranks)):
        todo, cuts, remaining = [(0, _running_counts(ranks[gene], codes, slots, running))], 0, 0.0
        while todo:
            low, high = todo.pop()
            whole = least = _cost(running, bits, low, high)
            best = 0
            for middle in range(low + 1, high):
                cost = _cost(running, bits, low, middle) + _cost(running, bits, middle, high)
                if cost < least - 1e-9:
                    least, best = cost, middle
            if best:
                size = running[high, k] - running[low, k]
                price = np.log2(high - low - 1.0 if better else size - 1.0)
                price += np.log2(3.0 ** _classes(running, low, high) - 2)
                for sign, a, b in ((-1, low, high), (1, low, best), (1, best, high)):
                    price += (
                        sign * _classes(running, a, b) * _cost(running, bits, a, b) / (running[b, k] - running[a, k])
                    )
                if whole - least > price:
                    below[gene, cuts] = running[best, k]
                    cuts += 1
                    todo.append((low, best))
                    todo.append((best, high))
                    continue
            remaining += whole
        left[gene] = remaining / n


@numba.njit(inline="always")
def _cost(running: np.ndarray, bits: np.ndarray, low: int, high: int) -> float:
    """Return the bits needed for the classes of the samples between two distinct values."""
    k = running.shape[1] - 1
    total = bits[running[high, k] - running[low, k]]
    for c in range(k):
        total -= bits[running[high, c] - running[low, c]]
    return total


@compiled
def _classes(running: np.ndarray, low: int, high: int) -> int:
    return int(np.sum(running[high, :-1] > running[low, :-1]))
