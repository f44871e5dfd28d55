"""Add a sample table to what a source itself says about its samples."""

import pandas as pd

from xnorm.io import tables
from xnorm.io.joining import join_samples, share_named
from xnorm.io.layouts.base import Reading
from xnorm.io.sample_ids import restore_barcodes
from xnorm.io.sheet import open_sheet, without_empty
from xnorm.io.source import Source
from xnorm.io.workbook import SAMPLE_SHEETS
from xnorm.labels import canonical_name
from xnorm.matrix import first_few


def own_table(reading: Reading, ids: pd.Index) -> pd.DataFrame:
    """Return what the matrix's own file says about its samples, under their cleaned ids."""
    if reading.samples is None:
        return pd.DataFrame(index=ids)
    return reading.samples.set_axis(ids)


def add_columns(table: pd.DataFrame, extra: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Join the columns of ``extra`` on, replacing those of the same name."""
    added = join_samples(table.index, extra, notes)
    is_from_file = "delimiter" in extra.attrs  # and so all text, whereas a user's DataFrame has its types
    added = tables.typed(added) if is_from_file else tables.with_missing_values(added)
    replaced = set(map(canonical_name, added.columns))
    kept = [name for name in table if canonical_name(name) not in replaced]
    return pd.concat([table[kept].set_axis(added.index), added], axis=1)


def with_sample_table(reading: Reading, table: pd.DataFrame | None) -> Reading:
    """Join on the sample table that came with a matrix, as `tables.read_table` returns it."""
    if table is not None:
        table.attrs.setdefault("delimiter", "\t")
        own = own_table(reading, restore_barcodes(reading.expression.index))
        reading.samples = add_columns(own, table, reading.notes)
        reading.expression.index = reading.samples.index
    return reading


def workbook_sample_table(source: Source) -> pd.DataFrame | None:
    """Return a workbook's one other sheet with a title such as "samples" or "clinical", as text."""
    titles = [title for title in source.sheet.other_titles if SAMPLE_SHEETS.search(title)]
    if len(titles) != 1:
        return None
    sheet = without_empty(open_sheet(source.path, name=titles[0]))
    table = pd.DataFrame({i: sheet.text(i) for i in range(len(sheet.header))}, dtype=str)
    table.columns = pd.Index(sheet.header)
    table.attrs["title"] = sheet.title
    return table[(table != "").any(axis=1)].reset_index(drop=True)


def with_other_sheets(reading: Reading, source: Source, table: pd.DataFrame | None) -> Reading:
    """Join on a workbook's sample table, if it names any sample, and say which sheets were not read."""
    unread = list(source.sheet.other_titles)
    ids = reading.expression.index.tolist()
    if table is not None and (share_named(table, ids) or share_named(table, ids, by_row_numbers=True)):
        unread.remove(table.attrs["title"])
        reading = with_sample_table(reading, table)
    if unread:
        reading.notes.append(f"read the sheet {source.sheet.title!r}, and left out {first_few(unread)}")
    return reading
