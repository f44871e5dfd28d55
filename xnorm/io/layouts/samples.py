"""Add a sample table to what a source itself says about its samples."""

import pandas as pd

from xnorm.io import tables
from xnorm.io.joining import join_samples
from xnorm.io.layouts.base import Reading
from xnorm.io.sample_ids import restore_barcodes
from xnorm.labels import canonical_name


def own_table(reading: Reading, ids: pd.Index) -> pd.DataFrame:
    """Return what the matrix's own file says about its samples, under their cleaned ids."""
    if reading.samples is None:
        return pd.DataFrame(index=ids)
    return reading.samples.set_axis(ids)


def add_columns(table: pd.DataFrame, extra: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Join the columns of ``extra`` on, replacing those of the same name."""
    added = join_samples(table.index, extra, notes)
    if "delimiter" in extra.attrs:  # from a file, and so all text
        added = tables.typed(added)
    else:
        added = tables.with_missing_values(added)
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
