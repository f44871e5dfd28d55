"""Any other table, in a file or in memory: long, or a matrix either way round."""

import pandas as pd
import pyarrow as pa

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.long import is_long, read_long
from xnorm.io.layouts.samples import with_other_sheets, workbook_sample_table
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.sheet import Sheet, without_empty
from xnorm.io.size import check_size
from xnorm.io.source import ReadOptions, Source
from xnorm.labels import as_text, canonical_name

__all__ = ["LAYOUTS", "read_frame", "read_sheet"]


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Reading:
    """Read a table that is in memory as if it had been saved, with its index as the first column."""
    check_size(frame.size)
    header = [str(frame.index.name or ""), *map(str, frame.columns)]
    columns = [_as_arrow(frame.index.to_series()), *(_as_arrow(column) for _, column in frame.items())]
    table = pa.table(columns, [str(i) for i in range(len(columns))])
    return _read_long_or_wide(without_empty(Sheet(header, table)), options)


def _as_arrow(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column)
    return pa.array(as_text(column.astype(object)), pa.string(), from_pandas=True)


def _read_long_or_wide(sheet: Sheet, options: ReadOptions) -> Reading:
    if is_long([canonical_name(title) for title in sheet.header]):
        return read_long(sheet, options)
    return read_sheet(sheet, options)


def _read_table(source: Source) -> Reading:
    own_table = workbook_sample_table(source)
    samples = own_table if source.options.samples is None else source.options.samples
    options = ReadOptions(samples, source.options.genes_in, source.value_column, source.options.decimal)
    reading = _read_long_or_wide(source.sheet, options)
    return with_other_sheets(reading, source, own_table)


LAYOUTS = [Layout("table", lambda source: True, _read_table)]
