"""Write tables whole or not at all, with text that stays text in a spreadsheet."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from xnorm.labels import as_text

FORMULA_START = re.compile(r"[=@\t\r]|[+-].*[A-Za-z(=|]")  # a plain -1 or + is no formula
LARGE = 10_000  # values
FLOATS = {"float32", "float64"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name that replaces ``path`` once writing has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def table_format(path: Path) -> str:
    """Return ``csv``, ``tsv`` or ``parquet``, from an output file's name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (".csv", ".tsv", ".txt", ".parquet"):
        raise ValueError(f"Cannot write {path.name}: the name must end in .tsv, .csv, their .gz, or .parquet.")
    return "tsv" if suffix == ".txt" else suffix[1:]


def write_table(table: pd.DataFrame, path: str | Path, index: bool = True) -> None:
    """Write a table as CSV, TSV or Parquet, by the file's name.

    In text files, an id or label that a spreadsheet would run as a formula gets a leading
    apostrophe, which `read_cohort` removes again.
    """
    kind = table_format(Path(path))
    with replacing(Path(path)) as temporary:
        if kind == "parquet":
            table.to_parquet(temporary, index=index)
            return
        if table.size > LARGE and table.index.nlevels == 1 and index and set(table.dtypes.map(str)) <= FLOATS:
            _write_matrix(table, temporary, "," if kind == "csv" else "\t")
            return
        table = table.reset_index(allow_duplicates=True) if index else table.copy(deep=False)
        for i, dtype in enumerate(table.dtypes):
            if not pd.api.types.is_numeric_dtype(dtype):
                table.isetitem(i, _guard_formulas(table.iloc[:, i]))
        names = [" ".join(map(str, name)).strip() for name in table] if table.columns.nlevels > 1 else table.columns
        table.columns = _guard_formulas(pd.Series(names))
        table.to_csv(temporary, sep="," if kind == "csv" else "\t", index=False)


def _write_matrix(table: pd.DataFrame, path: Path, delimiter: str) -> None:
    """Write numbers through Arrow, which is many times quicker than pandas but puts all names in quotes."""
    names = _guard_formulas(pd.Series([table.index.name or "", *map(str, table.columns)])).tolist()
    columns = [pa.array(_guard_formulas(as_text(table.index.to_series())), pa.string(), from_pandas=True)]
    columns += [pa.array(column, from_pandas=True) for column in np.ascontiguousarray(table.to_numpy().T)]
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
        pyarrow.csv.write_csv(pa.table(columns, names), stream, pyarrow.csv.WriteOptions(delimiter=delimiter))


def _guard_formulas(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before each text that a spreadsheet would run."""
    guarded = [f"'{cell}" if isinstance(cell, str) and FORMULA_START.match(cell) else cell for cell in cells]
    return pd.Series(guarded, cells.index, dtype=object)
