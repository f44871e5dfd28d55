"""Regress thousands of genes on one design matrix, each over its own observed samples."""

import numpy as np

RANK_TOLERANCE = 1e-7  # that of R's lm: a column is redundant if earlier ones explain all but this share of it
GENES_AT_ONCE = 512  # limits the memory of the normal equations
MAX_CONDITION_NUMBER = 1e6  # beyond this, the normal equations lose too many digits


def independent_columns(design: np.ndarray) -> np.ndarray:
    """Mark the columns that are not combinations of earlier ones, by Gram-Schmidt orthogonalization."""
    is_independent = np.zeros(design.shape[1], bool)
    basis = np.empty((len(design), 0))
    for i, column in enumerate(design.T):
        residual = column - basis @ (basis.T @ column)
        residual -= basis @ (basis.T @ residual)  # a second pass removes the rounding error of the first
        length = np.linalg.norm(residual)
        if length > RANK_TOLERANCE * np.linalg.norm(column):
            is_independent[i] = True
            basis = np.column_stack([basis, residual / length])
    return is_independent


def least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the terms x genes effects that best fit ``values = design @ effects``.

    ``design`` is samples x terms and ``values`` is samples x genes. Redundant terms get an effect of 0.
    """
    effects = _fit_complete(design, values)
    # A missing value spreads to its gene's effects, which saves searching the matrix for it.
    incomplete_genes = np.flatnonzero(np.isnan(effects).any(axis=0))
    if len(incomplete_genes) == 0:
        return effects

    outer_products = design[:, :, None] * design[:, None, :]
    for start in range(0, len(incomplete_genes), GENES_AT_ONCE):
        genes = incomplete_genes[start : start + GENES_AT_ONCE]
        effects[:, genes] = _fit_incomplete(design, outer_products, values[:, genes])
    return effects


def _fit_complete(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Fit all genes with one pseudo-inverse."""
    terms = independent_columns(design)
    effects = np.zeros((design.shape[1], values.shape[1]))
    if terms.any():
        pseudo_inverse = np.linalg.pinv(design[:, terms])
        effects[terms] = pseudo_inverse.astype(values.dtype) @ values
    return effects


def _fit_incomplete(design: np.ndarray, outer_products: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Solve each gene's normal equations, (D'D) effects = D'y, where D holds the design's observed rows."""
    observed = ~np.isnan(values.T)
    effects = np.empty((design.shape[1], values.shape[1]))

    gram = np.tensordot(observed, outer_products, axes=1)  # D'D, genes x terms x terms
    is_stable = np.linalg.cond(gram) < MAX_CONDITION_NUMBER
    right_sides = np.nan_to_num(values[:, is_stable].T) @ design  # D'y, genes x terms
    solutions = np.linalg.solve(gram[is_stable], right_sides[:, :, None])
    effects[:, is_stable] = solutions[:, :, 0].T

    # The rest, such as a gene that is missing from a whole batch, may have redundant terms of their own.
    for gene in np.flatnonzero(~is_stable):
        samples = observed[gene]
        effects[:, [gene]] = _fit_complete(design[samples], values[samples, gene, None])
    return effects
