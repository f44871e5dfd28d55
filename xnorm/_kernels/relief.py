"""ReliefF's two passes over pairs of samples. `xnorm.select.relief` states the method."""

import numpy as np

from xnorm._kernels.threads import compiled, compiled_sum, in_blocks

# These only size the blocks that threads share.
DIFFERENCES_PER_UNIT_OF_WORK = 20  # distances are vectorized, and each pair is visited once
PAIRS_PER_SAMPLE = 8  # roughly how many neighbours have a weight


def manhattan_distances(values: np.ndarray) -> np.ndarray:
    """Return the samples x samples distances D[i, j] = sum over genes of |x[i] - x[j]|."""
    n_samples = len(values)
    lower_triangle = np.zeros((n_samples, n_samples))

    def measure_block(samples: slice) -> None:
        _fill_distances(values, lower_triangle, samples.start, samples.stop)

    in_blocks(measure_block, n_samples, values.size // DIFFERENCES_PER_UNIT_OF_WORK)
    return lower_triangle + lower_triangle.T


def weighted_differences(values: np.ndarray, pair_weights: np.ndarray) -> np.ndarray:
    """Return each gene's sum over pairs of samples of ``pair_weights[i, j] * |x[i] - x[j]|``."""
    n_samples, n_genes = values.shape

    def sum_block(samples: slice) -> np.ndarray:
        return _sum_differences(values, pair_weights, samples.start, samples.stop)

    block_sums = in_blocks(sum_block, n_samples, PAIRS_PER_SAMPLE * n_genes)
    return np.sum(block_sums, axis=0)


@compiled_sum
def _fill_distances(values: np.ndarray, distances: np.ndarray, start: int, stop: int) -> None:
    """Fill the rows from ``start`` to ``stop``, below the diagonal."""
    for j in range(stop):  # outermost, so that the block's own samples stay in the cache
        for i in range(max(start, j + 1), stop):
            distance = 0.0
            for gene in range(values.shape[1]):
                distance += abs(values[i, gene] - values[j, gene])
            distances[i, j] = distance


@compiled
def _sum_differences(values: np.ndarray, pair_weights: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Sum over the rows of ``pair_weights`` from ``start`` to ``stop``, most of whose entries are 0."""
    sums = np.zeros(values.shape[1])
    for i in range(start, stop):
        for j in np.flatnonzero(pair_weights[i]):
            for gene in range(len(sums)):
                sums[gene] += pair_weights[i, j] * abs(values[i, gene] - values[j, gene])
    return sums
