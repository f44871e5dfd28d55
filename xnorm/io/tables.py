"""Read the small tables that go with a matrix: sample tables and gene maps."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from xnorm.io.identifiers import without_version
from xnorm.io.numbers import decimal_mark, parse_numbers
from xnorm.io.sheet import EXCEL, clean, naming, open_sheet, text_lines, without_empty
from xnorm.labels import as_text, canonical_name, is_placeholder, respell
from xnorm.matrix import first_few

ID_COLUMN = re.compile(r"(?i)(^|[\W_]|sample|patient)id$|barcode")
SYMBOL_COLUMNS = ("genesymbol", "hugosymbol", "hgncsymbol", "symbol", "genename", "externalgenename", "gene")
LIST_HEADER = r"(reference|stable|control|hugo|ensembl|entrez)?(gene|probe)?(id|symbol|name)?s?|x|v1|0"


def read_table(path: str | Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read a text, Excel or Parquet table, leaving every cell as trimmed text.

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
    with naming(Path(path)):
        sheet = without_empty(open_sheet(Path(path)))
        names = [canonical_name(name) for name in sheet.header]
        if absent := [name for name in columns or () if canonical_name(name) not in names]:
            raise ValueError(f"It lacks the column(s) {first_few(absent)}. It has {first_few(sheet.header, 30)}.")
        places = range(len(names)) if columns is None else [names.index(canonical_name(name)) for name in columns]
        table = pd.DataFrame({i: sheet.text(i) for i in places}, dtype=str).set_axis(columns or sheet.header, axis=1)
        table.attrs["delimiter"] = sheet.delimiter
        return table[(table != "").any(axis=1)].reset_index(drop=True)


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
    text = as_text(column.astype(object))
    placeholders = [cell for cell in text.dropna().unique() if is_placeholder(cell)]
    text = text.mask(text.isin(placeholders))
    if ID_COLUMN.search(str(column.name)):
        return text
    numbers = _as_numbers(text, delimiter)
    if pd.api.types.is_numeric_dtype(numbers):
        return numbers
    return respell(text, text.value_counts().index)


def _as_numbers(column: pd.Series, delimiter: str) -> pd.Series:
    cells = pa.array(column.to_numpy(object, na_value=None), pa.string())
    if any(re.match(r"0\d|-$", cell) for cell in column.dropna().unique()):  # a code such as 007, or the label -
        return column
    try:
        numbers, text = parse_numbers(cells, decimal_mark(cells, delimiter))
    except ValueError:
        return column
    if text.true_count:
        return column
    values = pd.Series(numbers.to_numpy(zero_copy_only=False), column.index, name=column.name)
    return values.astype(int) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values


def read_gene_map(path: str | Path) -> pd.Series:
    """Read a GPL annotation, a probe map or any two-column table as gene names by id.

    The ids are in the first column that does not hold the symbols. Ids that name no gene or several are left out.
    """
    table = read_table(path)
    names = [canonical_name(name) for name in table.columns]
    symbols = next((names.index(name) for name in SYMBOL_COLUMNS if name in names), 1 if len(names) == 2 else None)
    if symbols is None:
        raise ValueError(f"{Path(path).name} needs two columns, or one named 'symbol'. It has {first_few(table, 20)}.")
    # The header counts as a pair too, since a two-column file often has none.
    return gene_map(*([table.columns[i], *table.iloc[:, i]] for i in (int(symbols == 0), symbols)))


def read_gene_list(path: str | Path) -> list[str]:
    """Read gene ids that are typed one after another, or saved as one column with or without a header."""
    with naming(Path(path)):
        if Path(path).suffix.lower() in EXCEL:
            sheet = without_empty(open_sheet(Path(path)))
            rows = [sheet.header, *zip(*map(sheet.text, range(len(sheet.header))))]
        else:
            with text_lines(Path(path)) as lines:
                rows = [re.split(r"[\s,;]+", line.replace('"', "")) for line in lines if not line.startswith("#")]
        rows = [cells for row in rows if (cells := [clean(cell) for cell in row if clean(cell)])]
        if rows and re.fullmatch(LIST_HEADER, canonical_name("".join(rows[0]))):
            rows = rows[1:]
        if len(rows) > 1 and any(all(row[:-1] == [str(i)] for i, row in enumerate(rows, first)) for first in (0, 1)):
            rows = [row[1:] for row in rows]  # without the row numbers of R or pandas
        if not rows:
            raise ValueError("It names no genes.")
        return without_version(pd.Series([cell for row in rows for cell in row], dtype=str)).tolist()


def gene_map(ids: Sequence[str], names: Sequence[str]) -> pd.Series:
    """Pair ids with gene names, leaving out those that name no gene or several."""
    pairs = pd.DataFrame({"id": without_version(pd.Series(ids, dtype=str)), "name": names}).drop_duplicates()
    names_none = pairs.name.isin(["", "---", "NA", "nan"])
    names_several = pairs.name.str.contains("///|,", na=False)
    pairs = pairs[~names_none & ~names_several]
    return pairs.drop_duplicates("id", keep=False).set_index("id").name
