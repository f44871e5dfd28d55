"""The log step for counts and other linear values, which cohorts, normalizers and models share."""

import numpy as np

from xnorm._kernels.blockwise import log2_of_line
from xnorm.matrix import Matrix, first_cell, first_few, sample_names

PER_MILLION = 1e6
PRIOR_COUNT = 2.0  # added to each count in a library of average size, to keep zeros finite; edgeR's default


def refuse_negative_values(X: Matrix, values: np.ndarray, method: str) -> None:
    """Raise if any value is below zero. ``X`` supplies the names for the message."""
    smallest = np.fmin.reduce(values, axis=None)  # fmin skips missing values
    if smallest < 0:
        raise ValueError(f"Negative values in data passed to {method}: {first_cell(X, values < 0)}.")


def library_sizes(values: np.ndarray) -> np.ndarray:
    """Return each sample's total over its observed genes."""
    sizes = values.sum(axis=1, dtype=float)
    # nansum copies its input, so it gets only the samples that need it.
    incomplete = np.isnan(sizes)
    sizes[incomplete] = np.nansum(values[incomplete], axis=1, dtype=float)
    return sizes


def refuse_empty_libraries(X: Matrix, sizes: np.ndarray) -> None:
    """Raise if a sample has no counts. ``X`` supplies the names for the message."""
    if not sizes.all():
        raise ValueError(f"Sample(s) {first_few(sample_names(X)[sizes == 0])} have no counts. Remove them.")


def log_cpm(
    counts: np.ndarray, sizes: np.ndarray, mean_size: np.ndarray | float, prior_count: float = PRIOR_COUNT
) -> np.ndarray:
    """Return log2 counts per million, as edgeR's ``cpm(log=TRUE)`` does (Robinson et al., 2010).

    log2(1e6 (x + p) / (L + 2p)),  with  p = prior_count L / mean_size

    x is one of the samples x genes ``counts``, and L is its sample's entry in ``sizes``.
    """
    prior = prior_count * sizes / mean_size
    per_million = PER_MILLION / (sizes + 2 * prior)
    return log2_of_line(counts, slope=per_million, offset=prior * per_million)
