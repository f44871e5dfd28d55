"""The inner loop of non-parametric ComBat, in which every gene weighs every other gene."""

import numpy as np

from xnorm._kernels.threads import in_blocks

GENES_AT_ONCE = 4  # so that their weights stay in the processor's cache
LOWEST_LOG_WEIGHT = -600  # as good as a weight of zero; exp is very slow further down, where it underflows


def average_over_other_genes(statistics: np.ndarray, coefficients: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """For each gene g, average the ``estimates`` of all other genes j, without a genes x genes matrix.

    The weight of gene j is exp(statistics[g] @ coefficients[:, j]). ``statistics`` is genes x terms,
    ``coefficients`` is terms x genes, and ``estimates`` and the result are genes x quantities.
    """
    n_genes = len(estimates)
    # With a last column of ones, the same product also sums the weights.
    summands = np.column_stack([estimates, np.ones(n_genes)])
    sums = np.empty_like(summands)

    def fill(block: slice) -> None:
        for start in range(block.start, block.stop, GENES_AT_ONCE):
            genes = np.arange(start, min(start + GENES_AT_ONCE, block.stop))
            log_weights = statistics[genes] @ coefficients
            log_weights[np.arange(len(genes)), genes] = -np.inf  # a gene does not weigh itself
            log_weights -= log_weights.max(axis=1, keepdims=True)  # cancels in the average, and keeps exp in range
            np.maximum(log_weights, LOWEST_LOG_WEIGHT, out=log_weights)
            weights = np.exp(log_weights, out=log_weights)
            sums[genes] = weights @ summands

    in_blocks(fill, n_genes, n_genes)
    return sums[:, :-1] / sums[:, -1:]
