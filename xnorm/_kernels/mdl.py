"""The search for Fayyad and Irani's cuts. `xnorm.select.information` states the method.

A gene is described by its *cumulative counts*: row i holds the class counts of the samples that have one of
its i smallest distinct values, with their total in a last column. An *interval* (low, high) holds the samples
that row ``high`` counts and row ``low`` does not, so its class counts take one subtraction.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from xnorm._kernels.ranking import mean_ranks
from xnorm._kernels.threads import compiled, in_blocks, inlined

ROUNDING_BITS = 1e-9  # a cut must beat an earlier one by this much, so that the lowest of equally good cuts wins
WORK_PER_VALUE = 4  # relative to a simple pass, for sharing the genes among threads


class Cuts(NamedTuple):
    """Where each gene is cut, and how uncertain the class remains."""

    samples_below: np.ndarray  # genes x cuts, in the order found and padded with 0
    conditional_entropy: np.ndarray  # H(class | gene), in bits


def find_cuts(values: np.ndarray, classes: np.ndarray, better_encoding: bool) -> Cuts:
    """Cut every gene of a complete samples x genes matrix, given each sample's class as 0, 1, 2..."""
    n_samples, n_genes = values.shape
    ranks = mean_ranks(values.T).values
    n_log_n = -entr(np.arange(n_samples + 1.0)) / np.log(2)  # n log2(n) for every count, so the search takes no logs
    samples_below = np.zeros((n_genes, n_samples), np.int32)
    entropy = np.empty(n_genes)

    def cut_block(genes: slice) -> None:
        _cut_genes(ranks[genes], classes, n_log_n, better_encoding, samples_below[genes], entropy[genes])

    in_blocks(cut_block, n_genes, WORK_PER_VALUE * n_samples)
    most_cuts = np.count_nonzero(samples_below, axis=1).max()
    return Cuts(samples_below[:, : max(1, most_cuts)], entropy)


@compiled
def _cut_genes(
    ranks: np.ndarray,
    classes: np.ndarray,
    n_log_n: np.ndarray,
    better_encoding: bool,
    samples_below: np.ndarray,
    conditional_entropy: np.ndarray,
) -> None:
    """Fill the last two arguments from genes x samples ranks, by splitting intervals until no cut pays."""
    n_samples = len(classes)
    n_classes = classes.max() + 1
    counts_by_rank = np.zeros((2 * n_samples, n_classes + 1), np.uint32)
    cumulative = np.zeros((n_samples + 1, n_classes + 1), np.uint32)

    for gene in range(len(ranks)):
        n_distinct = _accumulate_counts(ranks[gene], classes, counts_by_rank, cumulative)
        intervals = [(0, n_distinct)]
        n_cuts = 0
        remaining_bits = 0.0
        while intervals:
            low, high = intervals.pop()
            bits_uncut = _class_bits(cumulative, n_log_n, low, high)

            bits_cut = bits_uncut
            best_cut = 0  # none
            for cut in range(low + 1, high):
                bits = _class_bits(cumulative, n_log_n, low, cut) + _class_bits(cumulative, n_log_n, cut, high)
                if bits < bits_cut - ROUNDING_BITS:
                    bits_cut = bits
                    best_cut = cut

            bits_saved = bits_uncut - bits_cut
            if best_cut > 0 and bits_saved > _cost_of_cut(cumulative, n_log_n, low, best_cut, high, better_encoding):
                samples_below[gene, n_cuts] = cumulative[best_cut, n_classes]
                n_cuts += 1
                intervals.append((low, best_cut))
                intervals.append((best_cut, high))
            else:
                remaining_bits += bits_uncut
        conditional_entropy[gene] = remaining_bits / n_samples


@compiled
def _accumulate_counts(
    ranks: np.ndarray, classes: np.ndarray, counts_by_rank: np.ndarray, cumulative: np.ndarray
) -> int:
    """Fill one gene's ``cumulative`` counts, and return its number of distinct values.

    ``counts_by_rank`` is scratch space with a row for every half rank. It starts and ends as zeros.
    """
    total_column = counts_by_rank.shape[1] - 1
    for sample in range(len(ranks)):
        twice_rank = np.uint32(2 * ranks[sample])
        counts_by_rank[twice_rank, classes[sample]] += 1
        counts_by_rank[twice_rank, total_column] += 1

    n_distinct = 0
    for row in range(len(counts_by_rank)):
        if counts_by_rank[row, total_column] > 0:
            n_distinct += 1
            for column in range(total_column + 1):
                cumulative[n_distinct, column] = cumulative[n_distinct - 1, column] + counts_by_rank[row, column]
                counts_by_rank[row, column] = 0
    return n_distinct


@inlined
def _class_bits(cumulative: np.ndarray, n_log_n: np.ndarray, low: int, high: int) -> float:
    """Return the bits that an interval's classes take: n H = n log2(n) - sum over classes of n_c log2(n_c)."""
    n_classes = cumulative.shape[1] - 1
    bits = n_log_n[cumulative[high, n_classes] - cumulative[low, n_classes]]
    for c in range(n_classes):
        bits -= n_log_n[cumulative[high, c] - cumulative[low, c]]
    return bits


@compiled
def _cost_of_cut(
    cumulative: np.ndarray, n_log_n: np.ndarray, low: int, cut: int, high: int, better_encoding: bool
) -> float:
    """Return the bits that describe a cut: log2(candidates) + log2(3^k - 2) - k H + k1 H1 + k2 H2."""
    n_samples = cumulative[high, -1] - cumulative[low, -1]
    n_candidates = high - low - 1.0 if better_encoding else n_samples - 1.0
    cost = np.log2(n_candidates)
    cost += np.log2(3.0 ** _classes_present(cumulative, low, high) - 2)
    cost -= _code_table_bits(cumulative, n_log_n, low, high)
    cost += _code_table_bits(cumulative, n_log_n, low, cut)
    cost += _code_table_bits(cumulative, n_log_n, cut, high)
    return cost


@compiled
def _code_table_bits(cumulative: np.ndarray, n_log_n: np.ndarray, low: int, high: int) -> float:
    """Return k H for an interval: its number of classes times its class entropy."""
    n_samples = cumulative[high, -1] - cumulative[low, -1]
    return _classes_present(cumulative, low, high) * _class_bits(cumulative, n_log_n, low, high) / n_samples


@compiled
def _classes_present(cumulative: np.ndarray, low: int, high: int) -> int:
    n_present = 0
    for c in range(cumulative.shape[1] - 1):
        if cumulative[high, c] > cumulative[low, c]:
            n_present += 1
    return n_present
