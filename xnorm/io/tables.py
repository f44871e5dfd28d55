"""Read the small tables that go with a matrix, such as sample tables and gene maps, and give their columns types."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from xnorm.io.gene_maps import gene_map as gene_map
from xnorm.io.gene_maps import gene_map_in
from xnorm.io.numbers import decimal_mark, parse_numbers
from xnorm.io.r_objects import R_ENDINGS, read_r_table
from xnorm.io.sheet import Sheet, naming, open_sheet, without_empty
from xnorm.labels import as_text, canonical_name, is_placeholder, respell, without_placeholders
from xnorm.matrix import first_few

ID_COLUMN = re.compile(r"(?i)(^|[\W_]|sample|patient)id$|barcode")
CODE = re.compile(r"0\d|-$")  # 007 and the label "-" are no numbers
LARGEST_EXACT_INTEGER = 2**53  # in a float


def read_table(path: str | Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read a text, Excel or Parquet table, or an R data frame, leaving every cell as trimmed text.

    Parameters
    ----------
    path : str or Path
    columns : list of str, optional
        The columns needed. Their letter case and spaces do not matter.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> from xnorm.paths import DATA
    >>> read_table(DATA / "cohorts" / "brca_gse1992" / "samples.tsv", ["ER"]).ER.tolist()[:2]
    ['Positive', 'Negative']
    """
    path = Path(path)
    with naming(path):
        sheet = _open(path)
        if columns is None:
            columns = sheet.header
            positions = list(range(len(columns)))
        else:
            positions = _positions(columns, sheet.header)
        table = pd.DataFrame(dict(enumerate(map(sheet.text, positions))), dtype=str)
    table.columns = pd.Index(columns)
    table.attrs["delimiter"] = sheet.delimiter
    is_filled = (table != "").any(axis=1)
    return table[is_filled].reset_index(drop=True)


def _open(path: Path) -> Sheet:
    if not path.name.lower().endswith(R_ENDINGS):
        return without_empty(open_sheet(path))
    frame = read_r_table(path)
    cells = {str(position): column.tolist() for position, (_, column) in enumerate(frame.items())}
    return Sheet(frame.columns.tolist(), pa.table(cells))


def _positions(columns: Sequence[str], header: list[str]) -> list[int]:
    """Find the named columns, whatever their letter case and spaces."""
    names = [canonical_name(name) for name in header]
    absent = [name for name in columns if canonical_name(name) not in names]
    if absent:
        raise ValueError(f"It lacks the column(s) {first_few(absent)}. It has {first_few(header, 30)}.")
    return [names.index(canonical_name(name)) for name in columns]


def read_gene_map(path: str | Path) -> pd.Series:
    """Read a file as genes by id, by the rules of `gene_map_in`."""
    table = read_table(path)
    with naming(Path(path)):
        return gene_map_in(table)


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a table of text into numbers, labels with one spelling each, and missing values. Ids stay text."""
    delimiter = table.attrs.get("delimiter", "\t")
    table = table.copy()
    for position, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            table.isetitem(position, _typed_column(column, delimiter))
    table.attrs = {}
    return table


def with_missing_values(table: pd.DataFrame) -> pd.DataFrame:
    """Turn placeholders into missing values in a table that has types. Columns without any stay as they are."""
    table = table.copy()
    for position, (_, column) in enumerate(table.items()):
        if column.astype(object).map(is_placeholder).any():
            table.isetitem(position, _typed_column(column, "\t"))
    return table


def _typed_column(column: pd.Series, delimiter: str) -> pd.Series:
    text = without_placeholders(as_text(column.astype(object)))
    if ID_COLUMN.search(str(column.name)):
        return text
    numbers = _as_numbers(text, delimiter)
    if numbers is not None:
        return numbers
    return respell(text, text.value_counts().index)


def _as_numbers(column: pd.Series, delimiter: str) -> pd.Series | None:
    """Return a column of text as integers or floats, or None if any cell is not plainly a number."""
    if any(CODE.match(cell) for cell in column.dropna().unique()):
        return None
    cells = pa.array(column.to_numpy(object, na_value=None), pa.string())
    try:
        mark = decimal_mark(cells, delimiter)
    except ValueError:  # 1,234 could be read in two ways
        return None
    numbers, is_text = parse_numbers(cells, mark)
    if is_text.true_count:
        return None

    values = pd.Series(numbers.to_numpy(zero_copy_only=False), column.index, name=column.name)
    is_whole = (values % 1 == 0) & (values.abs() < LARGEST_EXACT_INTEGER)
    if is_whole.all():
        return values.astype(int)
    return values
