"""Arithmetic on a whole matrix, done a block at a time so that it needs no large temporary arrays.

Blocks follow the order in which the matrix is stored, by sample or by gene, since crossing it is slow.
"""

import numpy as np

from xnorm._kernels.threads import in_blocks

VALUES_IN_CACHE = 100_000  # about as many as stay in a processor's cache between two steps


def add_product(values: np.ndarray, design: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Add ``design @ effects`` to the samples x genes ``values`` in place, and return them."""
    design = design.astype(values.dtype)
    effects = effects.astype(values.dtype)
    if values.flags.f_contiguous:  # stored by gene
        _add_product_by_rows(values.T, effects.T, design.T)
    else:
        _add_product_by_rows(values, design, effects)
    return values


def _add_product_by_rows(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    rows_per_block = max(1, VALUES_IN_CACHE // total.shape[1])
    for start in range(0, len(total), rows_per_block):
        rows = slice(start, start + rows_per_block)
        total[rows] += left[rows] @ right


def log2_of_line(values: np.ndarray, slope: np.ndarray | float, offset: np.ndarray | float) -> np.ndarray:
    """Return log2(values * slope + offset), where slope and offset are numbers or one per sample."""
    n_samples, n_genes = values.shape
    logs = np.empty_like(values)
    slopes = _repeated_over_genes(slope, logs)
    offsets = _repeated_over_genes(offset, logs)

    def fill(samples: slice, genes: slice) -> None:
        block = logs[samples, genes]
        np.multiply(values[samples, genes], slopes[samples, genes], out=block)
        np.add(block, offsets[samples, genes], out=block)
        np.log2(block, out=block)

    if logs.flags.f_contiguous:  # stored by gene
        in_blocks(lambda genes: fill(slice(None), genes), n_genes, n_samples)
    else:
        in_blocks(lambda samples: fill(samples, slice(None)), n_samples, n_genes)
    return logs


def _repeated_over_genes(per_sample: np.ndarray | float, matrix: np.ndarray) -> np.ndarray:
    """View a number, or one per sample, in the shape and type of ``matrix``. This takes no memory."""
    column = np.reshape(per_sample, (-1, 1)).astype(matrix.dtype)
    return np.broadcast_to(column, matrix.shape)
