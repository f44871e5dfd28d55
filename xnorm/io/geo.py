"""GEO series matrices."""

import csv
import itertools
from pathlib import Path

import pandas as pd

from xnorm.io.expression import Reading, find_matrix
from xnorm.io.sheet import open_sheet, text_lines
from xnorm.io.tables import typed

FIELDS = {"!Sample_title": "title", "!Sample_source_name_ch1": "source", "!Sample_platform_id": "platform"}


def read_series_matrix(path: Path) -> Reading:
    """Read a series matrix, with each ``key: value`` characteristic as a column of the sample table."""
    with text_lines(path) as lines:
        head = itertools.takewhile(lambda line: not line.startswith("!series_matrix_table_begin"), lines)
        rows = [row for row in csv.reader(head, delimiter="\t") if row]
        if not any(line.startswith("!series_matrix_table_end") for line in lines):
            raise ValueError("The series matrix is cut short: its table has no end. Download it again.")
    sheet = open_sheet(path, numbers=True)
    if sheet.table.num_rows == 0:
        files = [row[1].rpartition("/")[2] for row in rows if row[0] == "!Series_supplementary_file"]
        raise ValueError(
            "The series has no expression table, as is usual for RNA-seq. Read one of its supplementary "
            f"files instead: {', '.join(files) or 'see its page at GEO'}."
        )
    reading = find_matrix(sheet, "", None, "rows", None, ".")
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), reading.expression.index)
    about: dict[str, dict[str, str]] = {name: {} for name in accessions}
    for field, *cells in rows:
        for sample, cell in zip(about.values(), cells):
            key, colon, value = cell.partition(":")
            if field in FIELDS:
                sample[FIELDS[field]] = cell
            elif field.startswith("!Sample_characteristics") and colon:
                # The second channel of a two-colour array may describe the reference, so it keeps a suffix.
                sample.setdefault(key.strip() + ("" if field.endswith("ch1") else "_ch2"), value.strip())
    table = pd.DataFrame(about.values(), list(about), dtype=str)
    reading.samples = typed(table).reindex(reading.expression.index)
    return reading
