"""Build and solve the linear model of batches and covariates that batch corrections share."""

from typing import Any

import numpy as np
import pandas as pd

from xnorm.matrix import Matrix, first_few, group_codes, per_sample


def batch_codes(batch: Any, X: Matrix, smallest: int = 2) -> tuple[np.ndarray, pd.Index]:
    """Return each sample's batch as 0, 1, 2..., refusing a batch of one sample."""
    codes, names = group_codes(batch, X, "batch")
    lonely = names[np.bincount(codes) < smallest]
    if len(lonely):
        raise ValueError(
            f"Batch {first_few(lonely)} has only one sample, so its batch effect cannot be told from its "
            "biology. Drop the sample, or merge it into another batch."
        )
    return codes, names


def covariate_columns(covariates: Any, X: Matrix, batches: pd.DataFrame, design: np.ndarray) -> np.ndarray:
    """Code the covariates as numbers, refusing any that the batch ``design`` already explains.

    Numbers enter as they are and other columns as factors. Columns that add nothing, such
    as the intercept of a ready-made model matrix, are dropped.
    """
    kept = np.empty((len(design), 0))
    if covariates is None:
        return kept
    table, ones = per_sample(covariates, X, "covariate"), np.ones((len(design), 1))
    for name, column in table.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        bad = column.isna() | (np.isinf(column.astype(float)) if numeric else False)
        if bad.any():
            raise ValueError(f"Covariate '{name}' is missing for sample(s) {first_few(table.index[bad])}.")
        coded = column.to_frame() if numeric else pd.get_dummies(column, drop_first=True)
        kept = np.hstack([kept, coded.to_numpy(dtype=float)])
        kept = kept[:, independent_columns(np.hstack([ones, kept]))[1:]]
        if not independent_columns(np.hstack([design, kept]))[design.shape[1] :].all():
            cross = pd.crosstab([batches[factor].to_numpy() for factor in batches], column.to_numpy())
            cross = cross.rename_axis(index=list(batches.columns), columns=name)
            raise ValueError(
                f"Covariate '{name}' is confounded with batch, so their effects cannot be separated. "
                f"Drop the covariate, or the batches that hold only one of its values.\n{cross}"
            )
    return kept


def independent_columns(design: np.ndarray) -> np.ndarray:
    """Mark the columns that are not combinations of earlier ones, as R's ``lm`` does."""
    keep = np.zeros(design.shape[1], bool)
    basis = np.empty((len(design), 0))
    for i, column in enumerate(design.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)  # a second pass removes the rounding error of the first
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            keep[i] = True
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return keep


def least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Regress every gene on the design, over its observed samples. Redundant columns get 0."""
    effects = _solve(design, values)
    gappy = np.flatnonzero(np.isnan(effects).any(axis=0))
    if len(gappy):
        seen = ~np.isnan(values[:, gappy].T)
        outer = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        for start in range(0, len(gappy), 512):
            genes, mask = gappy[start : start + 512], seen[start : start + 512]
            gram = (mask @ outer).reshape(len(genes), design.shape[1], -1)
            easy = np.linalg.cond(gram) < 1e6
            right = np.nan_to_num(values[:, genes[easy]].T) @ design
            effects[:, genes[easy]] = np.linalg.solve(gram[easy], right[:, :, None])[:, :, 0].T
            for gene, rows in zip(genes[~easy], mask[~easy]):
                effects[:, [gene]] = _solve(design[rows], values[rows, gene, None])
    return effects


def _solve(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    keep = independent_columns(design)
    effects = np.zeros((design.shape[1], values.shape[1]))
    if keep.any():
        effects[keep] = np.linalg.pinv(design[:, keep]).astype(values.dtype) @ values
    return effects


def add_product(values: np.ndarray, design: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Add ``design @ effects`` to ``values`` in place, a cache-sized block at a time."""
    design, effects = design.astype(values.dtype), effects.astype(values.dtype)
    out, left, right = (values.T, effects.T, design.T) if values.flags.f_contiguous else (values, design, effects)
    step = max(1, 100_000 // out.shape[1])
    for start in range(0, len(out), step):
        out[start : start + step] += left[start : start + step] @ right
    return values
