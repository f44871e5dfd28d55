"""Checks and conversions between DataFrames and the arrays that methods work on."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Matrix: TypeAlias = pd.DataFrame | np.ndarray


def first_few(names: Iterable[Any], limit: int = 5) -> str:
    """List the first names, for a message."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:limit])
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def gene_names(X: Matrix) -> pd.Index:
    """Return the column names, or the column numbers of a plain array."""
    return X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(np.asarray(X).shape[1])


def sample_names(X: Matrix) -> pd.Index:
    """Return the row names, or the row numbers of a plain array."""
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(np.asarray(X)))


def first_cell(X: Matrix, where: np.ndarray) -> str:
    """Describe the first cell of ``X`` at which ``where`` is true."""
    row, column = np.unravel_index(np.argmax(where), where.shape)
    value = X.iat[row, column] if isinstance(X, pd.DataFrame) else np.asarray(X)[row, column]
    return f"gene '{gene_names(X)[column]}' in sample '{sample_names(X)[row]}' is '{value}'"


def refuse_repeats(names: pd.Index, what: str, remedy: str) -> None:
    """Raise if a gene or sample name occurs more than once."""
    if not names.is_unique:
        repeated = names[names.duplicated()].unique()
        raise ValueError(f"{len(repeated):,} {what} id(s) are repeated: {first_few(repeated)}. {remedy}")


def as_values(X: Matrix) -> np.ndarray:
    """Return a matrix's numbers as floats, copying only if they need converting.

    float32 stays float32 and gaps are NaN. Text, infinities and repeated genes are refused.
    """
    if isinstance(X, pd.DataFrame):
        refuse_repeats(X.columns, "gene", "Keep one column per gene.")
        if X.empty:
            raise ValueError(f"The matrix is empty: {X.shape[0]} samples and {X.shape[1]} genes.")
        values = X.to_numpy()
    else:
        from sklearn.utils import check_array  # slow to import, and readers never get here

        values = check_array(X, dtype=None, ensure_all_finite=False)
    if values.dtype.kind not in "fiub":
        values = _parse_numbers(X, values)
    if values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    with np.errstate(invalid="ignore", over="ignore"):
        suspect = not np.isfinite(values.sum())
    if suspect and (infinite := np.isinf(values)).any():
        raise ValueError(
            f"{infinite.sum():,} value(s) are infinite: {first_cell(X, infinite)}. "
            "If this is the log of zero, add a pseudocount before taking logs."
        )
    return values


def complete_values(X: Matrix) -> np.ndarray:
    """Return `as_values`, refusing gaps as well."""
    values = as_values(X)
    if np.isnan(values.min()):
        raise ValueError(f"The data hold NaN: {first_cell(X, np.isnan(values))}. Impute the gaps, or drop those genes.")
    return values


def _parse_numbers(X: Matrix, values: np.ndarray) -> np.ndarray:
    values = np.where(pd.isna(values), np.nan, values.astype(object))
    try:
        return values.astype(np.float64)
    except ValueError:
        numbers = pd.to_numeric(values.ravel(), errors="coerce").reshape(values.shape)
        text = pd.isna(numbers) & pd.notna(values)
        raise ValueError(
            f"{text.sum():,} value(s) are not numbers: {first_cell(X, text)}. "
            "Remove annotation columns, and write gaps as NaN."
        ) from None


def like(values: np.ndarray, X: Matrix) -> Matrix:
    """Give ``values`` the row and column names of ``X``, if it has any."""
    values = values if values.flags.writeable else values.copy(order="K")
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(values, index=X.index, columns=X.columns, copy=False)
    return values


def per_sample(table: Any, X: Matrix, what: str) -> pd.DataFrame:
    """Line up labels, batches or covariates with the rows of ``X``.

    Named rows match by name. Lists, arrays and default-numbered rows match by position.
    """
    samples = sample_names(X)
    if not isinstance(table, pd.Series | pd.DataFrame):
        table = pd.DataFrame(np.asarray(table, dtype=object)).infer_objects()
        table.columns = [what] if table.shape[1] == 1 else [f"{what} {i + 1}" for i in table]
    elif isinstance(table, pd.Series):
        table = table.to_frame(what if table.name is None else table.name)
    if isinstance(X, pd.DataFrame) and not table.index.equals(samples):
        if table.index.is_unique and samples.isin(table.index).all():
            table = table.loc[samples]
        elif not table.index.equals(pd.RangeIndex(len(table))):
            absent = samples.difference(table.index)
            raise ValueError(f"{what} must name each sample once. It lacks: {first_few(absent) or 'none'}.")
    if len(table) != len(samples):
        raise ValueError(f"{what} has {len(table):,} entries for {len(samples):,} samples (rows).")
    return table.set_axis(samples)


def group_codes(groups: Any, X: Matrix, what: str) -> tuple[np.ndarray, pd.Index]:
    """Return each sample's group as 0, 1, 2..., and the groups' sorted names."""
    table = per_sample(groups, X, what)
    if table.shape[1] != 1:
        raise ValueError(f"{what} must be one column, not {table.shape[1]}.")
    codes, names = pd.factorize(table.iloc[:, 0], sort=True)
    if (codes < 0).any():
        raise ValueError(f"{what} is missing for sample(s) {first_few(table.index[codes < 0])}.")
    return codes, names
