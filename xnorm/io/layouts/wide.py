"""A matrix with ids in one column, and a column for each sample or for each gene."""

import re

import numpy as np
import pandas as pd

from xnorm.io import roles
from xnorm.io.alignments import name_by_file
from xnorm.io.id_column import (
    CLEAR_GENE_LIKENESS,
    count_row_number_columns,
    find_id_column,
    find_orientation,
    refuse_absent_ids,
)
from xnorm.io.identifiers import gene_likeness
from xnorm.io.layouts.base import Reading
from xnorm.io.sheet import Sheet
from xnorm.io.source import ReadOptions
from xnorm.io.tables import typed
from xnorm.io.values import numeric_columns, read_values
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

FEW_LABEL_COLUMNS = 5  # any matrix may have this many beside its genes
NAMES_SHOWN = 12
TOTAL_ROW = re.compile(r"(?i)(grand )?total|sum")


def read_sheet(sheet: Sheet, options: ReadOptions, columns: list[int] | None = None) -> Reading:
    """Read a table as a matrix, either way round.

    Parameters
    ----------
    sheet : Sheet
    options : ReadOptions
    columns : list of int, optional
        The positions of the columns of expression. By default, each column's role is decided from evidence.
        The others become annotation if genes are in rows, and the sample table if they are in columns.
    """
    refuse_no_rows(sheet)
    names = [canonical_name(title) for title in sheet.header]
    id_column = find_id_column(sheet, names, options.samples)
    ids = sheet.text(id_column)
    refuse_absent_ids(sheet.header, id_column, ids)

    if columns is None:
        first = min(count_row_number_columns(sheet, names), id_column)
        numeric = numeric_columns(sheet, [i for i in range(first, len(names)) if i != id_column])
        genes_in = _genes_in(sheet, names, id_column, ids, numeric, options)
        find_columns = roles.sample_columns if genes_in == "rows" else roles.gene_columns
        columns = find_columns(sheet, names, numeric, options.samples)
    else:
        genes_in = _genes_in(sheet, names, id_column, ids, columns, options)
    _refuse_no_values(sheet, columns)

    X, beside = _split_table(sheet, id_column, ids, columns, genes_in, options.decimal)
    if genes_in == "columns":
        return _with_genes_in_columns(X, beside, sheet.delimiter)
    reading = _with_genes_in_rows(X, beside, options.samples)
    if id_column > 0:
        reading.annotation[sheet.header[id_column]] = X.columns.tolist()  # so that gene_map may name it too
    return reading


def refuse_no_rows(sheet: Sheet) -> None:
    """Refuse a table that is only a header."""
    if sheet.table.num_rows == 0:
        raise ValueError("It has a header but no rows of values.")


def _refuse_no_values(sheet: Sheet, columns: list[int]) -> None:
    if not columns:
        raise ValueError(f"It has no column of expression values. Its columns are {first_few(sheet.header, 8)}.")


def _genes_in(
    sheet: Sheet, names: list[str], id_column: int, ids: list[str], numeric: list[int], options: ReadOptions
) -> str:
    """Tell which way round the matrix lies, and refuse a table that is mostly text about samples."""
    _refuse_no_values(sheet, numeric)
    titles = [sheet.header[i] for i in numeric if not roles.describes_rows(names[i])]
    titles = titles or [sheet.header[i] for i in numeric]
    genes_in = options.genes_in or find_orientation(ids, titles, names[id_column], options.samples)
    is_mostly_text = len(names) - len(titles) > max(len(titles), FEW_LABEL_COLUMNS)
    if genes_in == "columns" and is_mostly_text and gene_likeness(sheet.header) < CLEAR_GENE_LIKENESS:
        raise ValueError("It looks like a sample table, not a matrix. Pass it as samples (--samples).")
    return genes_in


def _split_table(
    sheet: Sheet, id_column: int, ids: list[str], columns: list[int], genes_in: str, decimal: str | None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Return the values, with the sheet's columns as rows, and the named columns beside them as text."""

    def locate(row: int, column: int) -> str:
        if genes_in == "rows":
            return f"gene {ids[row]!r}, sample {sheet.header[column]!r}"
        return f"sample {ids[row]!r}, gene {sheet.header[column]!r}"

    values = read_values(sheet, columns, decimal, locate)
    used = {id_column, *columns}
    beside = {title: sheet.text(i) for i, title in enumerate(sheet.header) if title and i not in used}

    # A row with neither an id nor a value is only an empty row.
    row_ids = pd.Index(ids, dtype=str)
    is_empty = np.array(row_ids == "")
    is_empty[is_empty] = np.isnan(values[:, is_empty]).all(axis=0)
    if is_empty.any():
        values = values[:, ~is_empty]
        row_ids = row_ids[~is_empty]
        beside = {title: np.array(cells, object)[~is_empty].tolist() for title, cells in beside.items()}
    titles = pd.Index([sheet.header[i] for i in columns], dtype=str)
    return pd.DataFrame(values, titles, row_ids, copy=False), beside


def _with_genes_in_rows(X: pd.DataFrame, beside: dict[str, list[str]], samples: pd.DataFrame | None) -> Reading:
    notes = []
    if beside:
        notes.append(f"took these columns as annotation, not samples: {first_few(beside, NAMES_SHOWN)}")
    X.index = pd.Index(name_by_file(X.index.tolist(), samples, notes), dtype=str)
    return Reading(X, annotation=beside, notes=notes)


def _with_genes_in_columns(X: pd.DataFrame, beside: dict[str, list[str]], delimiter: str) -> Reading:
    notes = []
    if beside:
        notes.append(f"moved these columns to the sample table, as they are no genes: {first_few(beside, NAMES_SHOWN)}")
    table = pd.DataFrame(beside, X.columns, dtype=str)
    is_total = np.array([TOTAL_ROW.fullmatch(name) is not None for name in table.index])
    if is_total.any():
        notes.append(f"dropped {is_total.sum():,} row(s) of totals: {first_few(table.index[is_total])}")
        X = X.loc[:, ~is_total]
        table = table[~is_total]
    table.attrs["delimiter"] = delimiter
    return Reading(X.T, typed(table), notes=notes)
