"""ReliefF, which scores genes by how they differ between neighbouring samples."""

from typing import Any

import numpy as np

from xnorm._kernels.threads import compiled, compiled_sum, in_blocks
from xnorm.expression import Expression
from xnorm.matrix import Matrix, complete_values


def relief_f(X: Matrix, y: Any, neighbours: int = 10) -> np.ndarray:
    """Score each gene by ReliefF, with WEKA's defaults.

    Genes are scaled to their range. Over all samples, a gene gains its mean distance to the
    nearest neighbours of other classes, weighted by those classes' sizes, and loses its mean
    distance to the nearest of the same class. Nearness is Manhattan distance.

    Parameters
    ----------
    X : DataFrame or array, samples x genes, without gaps
    y : one class per sample
        Samples without a label are left out.
    neighbours : int
        How many to take from each class.

    Returns
    -------
    array
        One score per gene, from -1 to 1.
    """
    data, codes = Expression(X).labelled(y)
    X = data.matrix
    values = complete_values(X)
    span, n = np.ptp(values, axis=0), len(codes)
    scaled = np.ascontiguousarray(values / np.where(span > 0, span, 1), dtype=float)
    distance = np.zeros((n, n))
    in_blocks(lambda rows: _manhattan(scaled, distance, rows.start, rows.stop), n, scaled.size // 20)
    distance = distance + distance.T + np.diag(np.full(n, np.inf))
    shares, weights, rows = np.bincount(codes) / n, np.zeros((n, n)), np.arange(n)[:, None]
    for c, share in enumerate(shares):
        members = np.flatnonzero(codes == c)
        nearest = members[np.argsort(distance[:, members], axis=1, kind="stable")[:, :neighbours]]
        found = nearest != rows
        sign = np.where(codes == c, -1, share / np.maximum(1 - shares[codes], 1e-12))
        weights[rows, nearest] = found * (sign / np.maximum(found.sum(axis=1), 1))[:, None]
    weights = np.tril(weights + weights.T) / n
    parts = in_blocks(lambda rows: _weighted_gaps(scaled, weights, rows.start, rows.stop), n, 8 * scaled.shape[1])
    return np.sum(parts, axis=0)


@compiled_sum
def _manhattan(scaled: np.ndarray, distance: np.ndarray, start: int, stop: int) -> None:
    for j in range(stop):
        for i in range(max(start, j + 1), stop):
            total = 0.0
            for gene in range(scaled.shape[1]):
                total += abs(scaled[i, gene] - scaled[j, gene])
            distance[i, j] = total


@compiled
def _weighted_gaps(scaled: np.ndarray, weights: np.ndarray, start: int, stop: int) -> np.ndarray:
    total = np.zeros(scaled.shape[1])
    for i in range(start, stop):
        for j in np.flatnonzero(weights[i]):
            for gene in range(len(total)):
                total[gene] += weights[i, j] * abs(scaled[i, gene] - scaled[j, gene])
    return total
