"""Read the small tables that go with a matrix: sample tables and gene maps."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.identifiers import match_samples, without_version
from xnorm.io.numbers import GAPS, decimal_mark, parse_numbers
from xnorm.io.sheet import EXCEL, clean, naming, open_sheet, text_lines, without_empty
from xnorm.labels import plain, respell
from xnorm.matrix import first_few, refuse_repeats

UNKNOWN = [gap for gap in GAPS if gap not in ("-", "None")]  # those two can be labels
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
    """
    with naming(Path(path)):
        sheet = without_empty(open_sheet(Path(path)))
        names = [plain(name) for name in sheet.header]
        if absent := [name for name in columns or () if plain(name) not in names]:
            raise ValueError(f"It lacks the column(s) {first_few(absent)}. It has {first_few(sheet.header, 30)}.")
        places = range(len(names)) if columns is None else [names.index(plain(name)) for name in columns]
        table = pd.DataFrame({i: sheet.text(i) for i in places}, dtype=str).set_axis(columns or sheet.header, axis=1)
        table.attrs["delimiter"] = sheet.delimiter
        return table[(table != "").any(axis=1)].reset_index(drop=True)


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a table of text into numbers, labels with one spelling each, and gaps. Ids stay text."""
    columns = []
    for name, column in table.items():
        column = column.mask(
            column.isin(UNKNOWN) | column.str.fullmatch(r"(?i)\[(not \w+|unknown|discrepancy|pending)\]")
        )
        if not re.search(r"(?i)(^|[\W_]|sample|patient)id$|barcode", str(name)):
            column = _as_numbers(column, table.attrs.get("delimiter", "\t"))
            if column.dtype == "str":
                column = respell(column, column.value_counts().index)
        columns.append(column)
    return pd.concat(columns, axis=1) if columns else table


def _as_numbers(column: pd.Series, delimiter: str) -> pd.Series:
    cells = pa.array(column.to_numpy(object, na_value=None), pa.string())
    if column.str.match(r"0\d|-$").any():  # a code such as 007, or the label -
        return column
    try:
        numbers, text = parse_numbers(cells, decimal_mark(cells, delimiter))
    except ValueError:
        return column
    if text.true_count:
        return column
    values = pd.Series(numbers.to_numpy(zero_copy_only=False), column.index, name=column.name)
    return values.astype(int) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values


def id_column(table: pd.DataFrame, ids: Sequence[str]) -> tuple[int, int]:
    """Return the column of a sample table that names the most of ``ids``, and how many it names."""
    counts = []
    for i, (name, column) in enumerate(table.items()):
        own, named = column.astype(str).fillna(""), bool(re.search(r"(?i)sample|id$|barcode|accession", str(name)))
        usable = i == 0 or named or (own.is_unique and not own.str.fullmatch(r"[\d.]*").all())
        found = int((match_samples(ids, own.tolist()) >= 0).sum()) if usable else 0
        counts.append((found, "sample" in plain(name), named, -i))
    return -max(counts)[3], max(counts)[0]


def join_samples(ids: pd.Index, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Line a sample table up with a matrix's samples, in the table's spelling of their ids."""
    if table.empty:
        raise ValueError("The sample table has no rows.")
    place, found = id_column(table, ids.tolist())
    listed = table.iloc[:, place].astype(str).fillna("")
    if not found:
        raise ValueError(
            f"The sample table names none of the samples. They read {first_few(ids, 3)}; its first column "
            f"reads {first_few(table.iloc[:, 0], 3)}."
        )
    refuse_repeats(pd.Index(listed[listed != ""]), "sample", "Keep one row for each in the sample table.")
    rest = table.iloc[:, [i for i, name in enumerate(table) if name and (i != place or plain(name) == "patientid")]]
    if not rest.columns.is_unique:
        raise ValueError(
            f"The sample table repeats the column(s) {first_few(rest.columns[rest.columns.duplicated()])}."
        )
    rows = match_samples(ids.tolist(), listed.tolist())
    if found < len(ids):
        notes.append(f"{len(ids) - found:,} sample(s) are not in the sample table: {first_few(ids[rows < 0])}")
    spelt = listed.to_numpy()[rows]
    same = (rows >= 0) & np.array([len(a) - len(b) in (0, 1) and a[:5] != "TCGA-" for a, b in zip(ids, spelt)])
    return rest.reset_index(drop=True).reindex(rows).set_axis(pd.Index(np.where(same, spelt, ids), dtype=str))


def read_gene_map(path: str | Path) -> pd.Series:
    """Read a GPL annotation, a probe map or any two-column table as gene names by id.

    The ids are in the first column that does not hold the symbols. Ids that name no gene or several are left out.
    """
    table = read_table(path)
    names = [plain(name) for name in table.columns]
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
        if rows and re.fullmatch(LIST_HEADER, plain("".join(rows[0]))):
            rows = rows[1:]
        if len(rows) > 1 and any(all(row[:-1] == [str(i)] for i, row in enumerate(rows, first)) for first in (0, 1)):
            rows = [row[1:] for row in rows]  # without the row numbers of R or pandas
        if not rows:
            raise ValueError("It names no genes.")
        return without_version(pd.Series([cell for row in rows for cell in row], dtype=str)).tolist()


def gene_map(ids: Sequence[str], names: Sequence[str]) -> pd.Series:
    """Pair ids with gene names, leaving out those that name no gene or several."""
    pairs = pd.DataFrame({"id": without_version(pd.Series(ids, dtype=str)), "name": names}).drop_duplicates()
    pairs = pairs[~pairs.name.isin(["", "---", "NA", "nan"]) & ~pairs.name.str.contains("///|,")]
    return pairs.drop_duplicates("id", keep=False).set_index("id").name
