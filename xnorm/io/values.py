"""Turn a sheet's columns into an array of numbers."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xnorm.io.numbers import MISSING_VALUES, decimal_mark, parse_numbers
from xnorm.io.sheet import Sheet

SINGLE_PRECISION_ABOVE = 250_000_000  # values; float32 then halves the memory
VALUES_PER_BATCH = 1_000_000
CELLS_JUDGED = 200  # of each column, so that judging its role takes no longer in a large table


def read_values(sheet: Sheet, columns: list[int], decimal: str | None, locate: Callable[[int, int], str]) -> np.ndarray:
    """Return columns as an array of shape (n_columns, n_rows), and refuse a cell that is not a number.

    ``locate`` turns that cell's row and column into words for the message.
    """
    table = sheet.table
    all_types = table.schema.types
    types = [all_types[i] for i in columns]
    is_large = len(columns) * table.num_rows > SINGLE_PRECISION_ABOVE
    is_single = is_large or all(kind == pa.float32() for kind in types)
    values = np.empty((len(columns), table.num_rows), np.float32 if is_single else np.float64)

    is_parsed = np.array([_is_number_type(kind) for kind in types])
    if is_parsed.any():
        _copy_numbers(table.select(np.array(columns)[is_parsed].tolist()), values, is_parsed)
    if is_parsed.all():
        return values

    text_columns = np.array(columns)[~is_parsed].tolist()
    cells = pa.chunked_array([chunk for i in text_columns for chunk in table.column(i).cast(pa.string()).chunks])
    numbers, is_text = parse_numbers(cells, decimal_mark(cells, sheet.delimiter, decimal))
    is_text = is_text.to_numpy()
    if is_text.any():
        position, row = divmod(int(is_text.argmax()), table.num_rows)
        column = text_columns[position]
        raise ValueError(
            f"{is_text.sum():,} value(s) are not numbers: {locate(row, column)} holds {sheet.text(column)[row]!r}. "
            "Leave missing values empty or write NA."
        )
    values[~is_parsed] = numbers.to_numpy().reshape(-1, table.num_rows)
    return values


def numeric_columns(sheet: Sheet, columns: list[int]) -> list[int]:
    """Return the columns in which at least half of the filled cells are numbers."""
    types = sheet.table.schema.types
    samples = {i: _some_cells(sheet, i) for i in columns if not _is_number_type(types[i])}
    if not samples:
        return columns
    is_text = np.isnan(_parse_either_way(pa.concat_arrays(list(samples.values())), sheet.delimiter))
    ends = np.cumsum([len(cells) for cells in samples.values()])
    text_columns = {i for i, flags in zip(samples, np.split(is_text, ends)) if 2 * flags.sum() > len(flags)}
    return [i for i in columns if i not in text_columns]


def some_values(sheet: Sheet, column: int) -> np.ndarray:
    """Return up to `CELLS_JUDGED` of a column's finite numbers, evenly spaced."""
    cells = sheet.table.column(column)
    if _is_number_type(cells.type):
        values = _evenly_spaced(cells).to_numpy(zero_copy_only=False).astype(float)
    else:
        values = _parse_either_way(_some_cells(sheet, column), sheet.delimiter)
    return values[np.isfinite(values)]


def _is_number_type(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind)


def _copy_numbers(table: pa.Table, values: np.ndarray, is_target: np.ndarray) -> None:
    """Copy a table of numbers into the marked rows of ``values``, in parallel."""
    batches = table.to_batches(max(1, VALUES_PER_BATCH // table.num_columns))
    starts = np.cumsum([0, *map(len, batches)])
    targets = slice(None) if is_target.all() else is_target  # a slice is quicker

    def copy(batch: pa.RecordBatch, start: int) -> None:
        tensor = batch.to_tensor(null_to_nan=True, row_major=False)
        values[targets, start : start + len(batch)] = tensor.to_numpy().T

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(copy, batches, starts))


def _some_cells(sheet: Sheet, column: int) -> pa.Array:
    cells = pc.utf8_trim_whitespace(sheet.table.column(column).cast(pa.string()))
    is_missing = pc.is_in(cells.fill_null(""), pa.array(MISSING_VALUES))
    return _evenly_spaced(cells.filter(pc.invert(is_missing)))


def _evenly_spaced(cells: pa.ChunkedArray) -> pa.Array:
    step = len(cells) // CELLS_JUDGED + 1
    return cells.take(np.arange(0, len(cells), step)).combine_chunks()


def _parse_either_way(cells: pa.Array, delimiter: str) -> np.ndarray:
    """Read cells before the decimal mark is settled, trying the likelier one first. Text becomes NaN."""
    marks = ",." if delimiter == ";" else ".,"
    readings = [parse_numbers(cells, mark)[0] for mark in marks]
    return pc.coalesce(*readings).to_numpy(zero_copy_only=False)
