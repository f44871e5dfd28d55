"""GCT files, versions 1.2 and 1.3."""

import re

import pandas as pd

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.sheet import Sheet, open_sheet
from xnorm.io.size import check_size
from xnorm.io.source import ReadOptions, Source
from xnorm.io.tables import typed

MISSING = -666  # in version 1.3 only, since the older arrays in version 1.2 files can measure this value


def _read_gct(source: Source) -> Reading:
    """Read a GCT file. Rows that describe the samples become the sample table."""
    size_line = "".join(source.first_lines[1:2])
    sizes = [int(number) for number in re.findall(r"\d+", size_line)]
    if len(sizes) < 2:
        raise ValueError("Its second line must give the numbers of genes and samples.")
    n_genes, n_samples = sizes[:2]
    check_size(n_genes * n_samples)

    # Version 1.3 puts rows that describe the samples above the values.
    n_fields = sizes[3] if len(sizes) > 3 else 0
    sheet = open_sheet(source.path, True, source.options.decimal, skip=2)
    fields = Sheet(sheet.header, sheet.table.slice(0, n_fields))
    sheet.table = sheet.table.slice(n_fields)

    sample_columns = list(range(1, len(sheet.header)))[-n_samples:]
    reading = read_sheet(sheet, ReadOptions(genes_in="rows", decimal=source.options.decimal), sample_columns)
    X = reading.expression
    if X.shape != (n_samples, n_genes):
        raise ValueError(
            f"It promises {n_genes:,} genes x {n_samples:,} samples but holds {X.shape[1]:,} x {X.shape[0]:,}."
        )

    if source.starts_with("#1.3"):
        reading.expression = X.mask(X == MISSING)
        reading.annotation = {name: _blank_missing(cells) for name, cells in reading.annotation.items()}
    cells_by_sample = [_blank_missing(fields.text(column)) for column in sample_columns]
    reading.samples = typed(pd.DataFrame(cells_by_sample, X.index, fields.text(0), dtype=str))
    return reading


def _blank_missing(cells: list[str]) -> list[str]:
    return [re.sub(rf"^{MISSING}(\.0*)?$", "", cell) for cell in cells]


LAYOUTS = [Layout("GCT", lambda source: source.starts_with("#1.2", "#1.3"), _read_gct)]
