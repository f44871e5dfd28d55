"""Holte's OneR: how well a rule on one gene alone classifies."""

from typing import Any

import numba
import numpy as np

from xnorm._kernels.threads import compiled, in_blocks
from xnorm.expression import Expression
from xnorm.matrix import Matrix, complete_values
from xnorm.splits import patient_folds

SMALLEST_BUCKET = 6


def one_r(X: Matrix, y: Any, folds: int = 10, seed: int = 0) -> np.ndarray:
    """Score each gene by the cross-validated accuracy of its OneR rule, in percent.

    Parameters
    ----------
    X : DataFrame or array, samples x genes, without gaps
    y : one class per sample
        Samples without a label are left out.
    folds, seed : int

    Returns
    -------
    array
        One score per gene.
    """
    data, codes = Expression(X).labelled(y)
    X = data.matrix
    genes = np.ascontiguousarray(complete_values(X).T, dtype=float)
    fold, right = np.empty(len(codes), np.int64), np.zeros(len(genes))
    for i, (_, rows) in enumerate(patient_folds(codes, np.arange(len(codes)), min(folds, len(codes)), seed)):
        fold[rows] = i
    in_blocks(lambda p: _validate(genes[p], np.argsort(genes[p]), codes, fold, right[p]), len(genes), 10 * len(codes))
    return 100 * right / len(codes)


@compiled
def make_rule(values: np.ndarray, codes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Bucket a gene's sorted values, and return the cuts, each bucket's class and the number called right.

    A bucket closes once its majority has `SMALLEST_BUCKET` samples and the next value's differs.
    """
    n, counts, tied = len(values), np.zeros(k, np.int64), np.zeros(k, np.int64)
    cuts, calls = np.empty(n // SMALLEST_BUCKET + 1), np.empty(n // SMALLEST_BUCKET + 1, np.int64)
    start = buckets = right = call = 0
    while True:
        stop, lead = start, 0
        while stop < n and values[stop] == values[start]:
            tied[codes[stop]] += 1
            lead = _leader(tied, lead, codes[stop])
            stop += 1
        if start == n or (counts[call] >= SMALLEST_BUCKET and lead != call):
            if buckets and calls[buckets - 1] == call:
                buckets -= 1  # it agrees with the bucket before, so they merge
            calls[buckets], cuts[buckets] = call, (values[start - 1] + values[start]) / 2 if start < n else np.inf
            right, buckets = right + counts[call], buckets + 1
            counts[:] = 0
            if start == n:
                break
        for code in codes[start:stop]:
            counts[code] += 1
            call, tied[code] = _leader(counts, call, code), 0
        start = stop
    return cuts[:buckets], calls[:buckets], right


@numba.njit(inline="always")
def _leader(counts: np.ndarray, leader: int, other: int) -> int:
    """Return the class with more samples, or the earlier of two with as many."""
    return other if (counts[other], -other) > (counts[leader], -leader) else leader


@compiled
def _validate(genes: np.ndarray, orders: np.ndarray, codes: np.ndarray, fold: np.ndarray, right: np.ndarray) -> None:
    k, values, labels = codes.max() + 1, np.empty(len(codes)), np.empty(len(codes), np.int64)
    for gene in range(len(genes)):
        for held in range(fold.max() + 1):
            n = 0
            for sample in orders[gene]:
                values[n], labels[n] = genes[gene, sample], codes[sample]
                n += fold[sample] != held
            cuts, calls, _ = make_rule(values[:n], labels[:n], k)
            for sample in range(len(codes)):
                if fold[sample] == held:
                    right[gene] += calls[np.searchsorted(cuts, genes[gene, sample], side="right")] == codes[sample]
