"""GEO series matrices."""

import pandas as pd

from xnorm.io.header import split_rows
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.sheet import open_sheet, text_lines, without_empty
from xnorm.io.source import ReadOptions, Source
from xnorm.io.tables import typed

FIELDS = {"!Sample_title": "title", "!Sample_source_name_ch1": "source", "!Sample_platform_id": "platform"}


def _read_series_matrix(source: Source) -> Reading:
    """Read a series matrix, with each characteristic as a column of the sample table."""
    head = []
    with text_lines(source.path) as lines:
        for line in lines:
            if line.startswith("!series_matrix_table_begin"):
                break
            head.append(line)
        if not any(line.startswith("!series_matrix_table_end") for line in lines):
            raise ValueError("The series matrix is cut short: its table has no end. Download it again.")
    metadata = _metadata_rows(head)

    sheet = open_sheet(source.path, numbers=True, decimal=".", skip=len(head) + 1)
    if sheet.table.num_rows == 0:
        files = [row[1].rpartition("/")[2] for row in metadata if row[0] == "!Series_supplementary_file"]
        raise ValueError(
            "The series has no expression table, as is usual for RNA-seq. Read one of its supplementary "
            f"files instead: {', '.join(files) or 'see its page at GEO'}."
        )
    reading = read_sheet(without_empty(sheet), ReadOptions(genes_in="rows", decimal="."))
    ids = reading.expression.index
    accessions = next((row[1:] for row in metadata if row[0] == "!Sample_geo_accession"), ids.tolist())
    reading.samples = typed(_sample_table(metadata, accessions)).reindex(ids)
    return reading


def _metadata_rows(lines: list[str]) -> list[list[str]]:
    """Split the lines above the table into cells, mending those that a line break in a submitter's text has cut."""
    records: list[str] = []
    for line in lines:
        if line.startswith(("!Series_", "!Sample_")):
            records.append(line.rstrip("\n"))
        elif line.strip():
            records[-1] += " " + line.rstrip("\n")
    # Each is parsed alone, so that a stray quote cannot swallow the next.
    return [split_rows([record], "\t")[0] for record in records]


def _sample_table(metadata: list[list[str]], accessions: list[str]) -> pd.DataFrame:
    samples: list[dict[str, str]] = [{} for _ in accessions]
    for field, *cells in metadata:
        if field in FIELDS:
            for sample, cell in zip(samples, cells):
                sample[FIELDS[field]] = cell
    for field, *cells in metadata:
        if field.startswith("!Sample_characteristics"):
            for sample, cell in zip(samples, cells):
                _add_characteristic(sample, field, cell)
    return pd.DataFrame(samples, accessions, dtype=str)


def _add_characteristic(sample: dict[str, str], field: str, cell: str) -> None:
    """Store a ``key: value`` cell under its key, and any other as "characteristics". Repeats are numbered."""
    if not cell.strip():
        return
    key, colon, value = cell.partition(":")
    if not colon:
        key = ""
        value = cell
    key = key.strip() or "characteristics"
    # The second channel of a two-colour array may describe the reference, so it keeps a suffix.
    if not field.endswith("ch1"):
        key += "_ch2"

    column = key
    number = 1
    while column in sample:
        number += 1
        column = f"{key}_{number}"
    sample[column] = value.strip()


def _refuse_platform(source: Source) -> Reading:
    raise ValueError("It is a platform annotation, with no expression values. Pass it as gene_map (--gene-map).")


LAYOUTS = [
    Layout("GEO series matrix", lambda source: source.starts_with("!Series_"), _read_series_matrix),
    Layout("GEO platform", lambda source: source.starts_with("^PLATFORM", "^Annotation"), _refuse_platform),
]
