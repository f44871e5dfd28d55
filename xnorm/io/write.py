"""Write tables whole or not at all, with text that stays text in a spreadsheet."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

FORMULA_START = r"^(?=[=@\t\r]|[+-].*[A-Za-z(=|])"  # a plain -1 or + is no formula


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
        table = table.reset_index(allow_duplicates=True) if index else table.copy(deep=False)
        for i, dtype in enumerate(table.dtypes):
            if not pd.api.types.is_numeric_dtype(dtype):
                table.isetitem(i, _as_text(table.iloc[:, i]))
        names = [" ".join(map(str, name)).strip() for name in table] if table.columns.nlevels > 1 else table.columns
        table.columns = _as_text(pd.Series(names))
        table.to_csv(temporary, sep="," if kind == "csv" else "\t", index=False)


def _as_text(cells: pd.Series) -> Any:
    return cells.astype(object).replace(FORMULA_START, "'", regex=True)
