"""Broad Firehose and TCGA MAGE-TAB matrices: a row of samples, then a row that says what each column holds."""

import re
from dataclasses import replace

from xnorm.io.header import VALUE, clean, find_delimiter, split_rows
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.sheet import Sheet, open_sheet
from xnorm.io.source import Source
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

CORNER = re.compile(r'(?i)["\s]*hybridization[ ._]?ref')
# Of the several columns that a sample may have, the first of these is taken.
DEFAULT_MEASURES = ("normalized_count", "raw_count", "raw_counts", "read_count")


def _header_rows(source: Source) -> tuple[int, list[str], list[str]] | None:
    """Return the line number of the row of samples, that row and the row of measures, if there are both."""
    if source.is_workbook and CORNER.match(source.sheet.header[0]) and source.sheet.table.num_rows:
        top = replace(source.sheet, table=source.sheet.table.slice(0, 1))
        return 0, top.header, [top.text(i)[0] for i in range(len(top.header))]
    lines = source.first_lines
    for number, line in enumerate(lines):
        if CORNER.match(line):
            rows = split_rows(lines[number:], find_delimiter(lines[number:]))
            filled = [list(map(clean, row)) for row in rows if any(map(clean, row))]
            if len(filled) > 1:
                return number, filled[0], filled[1]
    return None


def _is_firehose(source: Source) -> bool:
    rows = _header_rows(source)
    if rows is None:
        return False
    _, _, measures = rows
    return not any(VALUE.fullmatch(cell) for cell in measures[1:] if cell)


def _read_firehose(source: Source) -> Reading:
    rows = _header_rows(source)
    assert rows is not None
    line_number, samples, measures = rows
    measure = _choose_measure(measures[1:], source.value_column)
    columns = [i for i in range(1, len(measures)) if measures[i] == measure]
    if columns[-1] >= len(samples):
        raise ValueError("Its first header row names fewer columns than its second. Download it again.")

    body = _below_headers(source, line_number).select([0, *columns])
    body.header = ["gene_id", *(samples[i] for i in columns)]
    reading = read_sheet(body, replace(source.options, genes_in="rows"), list(range(1, len(body.header))))
    others = [other for other in dict.fromkeys(measures[1:]) if other and other != measure]
    if others:
        reading.notes.append(f"took each sample's {measure!r}, not its {first_few(others)}; values= picks another")
    return reading


def _choose_measure(measures: list[str], wanted: str | None) -> str:
    by_name = {canonical_name(measure): measure for measure in measures if measure}
    if wanted is None and len(by_name) == 1:
        return next(iter(by_name.values()))
    for name in map(canonical_name, [wanted] if wanted else DEFAULT_MEASURES):
        if name in by_name:
            return by_name[name]
    raise ValueError(f"Each sample has {first_few(by_name.values())}. Pick one with values= (--values).")


def _below_headers(source: Source, line_number: int) -> Sheet:
    if source.is_workbook:
        return replace(source.sheet, table=source.sheet.table.slice(1))
    return open_sheet(source.path, True, source.options.decimal, skip=line_number + 1)


LAYOUTS = [Layout("Firehose", _is_firehose, _read_firehose)]
