"""Tables of NanoString probes, as nSolver, the RCC Collector and R packages write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.grid import Grid, column_of_numbers, letters_of, mark_of_columns
from xnorm.io.layouts.base import Reading
from xnorm.io.numbers import parse_numbers
from xnorm.io.tables import typed
from xnorm.matrix import first_few

# Titles, by their letters alone.
NAME_TITLES = ("probename", "name", "genename", "gene", "genesymbol", "targetname")
CLASS_TITLES = ("codeclass", "classname")
NSOLVER_TITLES = ("classname", "nsprobeid", "analytetype", "avgcount")  # beside Probe Name
ABOUT_PROBES = re.compile(
    r"x|unnamed0|index|annotations?|accession(number)?|(ns)?probeid|analytetype|targetsequence|species(name)?"
    r"|comments?|x?samples(above|below)threshold|\w*flag|(avg|average|mean|median|min|max)(count)?"
    r"|st(an)?d(ard)?dev(iation)?(of)?(counts?)?|x?cv(ofcounts?)?"
)
COMPARISON = re.compile(r"(?i).*[ .]vs[ .].*")  # a ratio between groups, or its p-value
SAMPLE_NAME_ROWS = ("filename", "rccfilename", "samplename", "sampleid", "description")

GENE_CLASS = re.compile(r"(?i)endogenous|housekeeping")
CONTROL_CLASS = re.compile(r"(?i)positive|negative|ligation|spike|binding|purification|reserved|protein.?(neg|pos)")
CONTROL_NAME = re.compile(r"(POS|NEG)_[A-H]\b|LIG_(POS|NEG)_")
PLEXSET_CLASS = re.compile(r"(?i)endogenous\ds")
BACKGROUND_FACTOR = re.compile(r"(?<=[\w*])\|(0|\d\.\d+)$| ?\(\+\+\+ .*\)$")  # after miRNA names: hsa-miR-1|0.012
RCC_ENDING = re.compile(r"(?i)\.rcc$")


def header_row(grid: Grid) -> int | None:
    """Return the place of the row that titles the probes' names and classes, if there is one."""
    for position, row in enumerate(grid.rows):
        if sum(cell[:1].isalpha() for cell in row) < 2:
            continue
        titles = set(map(letters_of, row))
        if titles.isdisjoint(NAME_TITLES):
            continue
        if "codeclass" in titles or ("probename" in titles and not titles.isdisjoint(NSOLVER_TITLES)):
            return position
        below = [cell for cells in grid.rows[position + 1 :] for cell in cells]
        has_probes = any(GENE_CLASS.match(cell) or CONTROL_NAME.match(cell) for cell in below)
        if ("classname" in titles and has_probes) or ("probename" in titles and "Accession #" in row):
            return position
    return None


def transposed(grid: Grid) -> Grid:
    """Swap rows and columns, for an export that has a row for each sample."""
    return Grid([list(column) for column in zip(*grid.rows) if any(column)], grid.delimiter)


def read_probes(grid: Grid, decimal: str | None) -> Reading:
    """Read a table of probes without its controls. Rows that describe the samples become their table."""
    start = header_row(grid)
    if start is None:
        raise ValueError("It has no table of probes, with their classes and names. It may be cut short.")
    header = grid.rows[start]
    titles = [letters_of(title) for title in header]
    name_column = next(titles.index(title) for title in NAME_TITLES if title in titles)
    class_column = next((titles.index(title) for title in CLASS_TITLES if title in titles), None)

    # Rows about the samples stand above the header, or just below it with no probe's name or class.
    body = grid.rows[start + 1 :]
    identity = [name_column] if class_column is None else [name_column, class_column]
    first_probe = next((i for i, row in enumerate(body) if all(row[column] for column in identity)), len(body))
    sample_rows = [*grid.rows[:start], *body[:first_probe]]
    probes = body[first_probe:]

    notes: list[str] = []
    genes = _gene_rows(probes, name_column, class_column, notes)
    names = [BACKGROUND_FACTOR.sub("", row[name_column]) for row in genes]
    if names != [row[name_column] for row in genes]:
        notes.append("removed the background factors from miRNA names, and did not apply them")

    columns = list(zip(*genes))
    named = [i for i, title in enumerate(titles) if title or i > min(identity)]  # not R's row names
    sample_columns = [i for i in named if _is_sample(header[i], columns[i])]
    if not sample_columns:
        raise ValueError(f"It has no sample's counts, only {first_few(header, 12)}. Export the raw or normalized data.")
    annotation = {header[i]: list(columns[i]) for i in range(len(header)) if header[i] and i not in sample_columns}
    others = [title for title in annotation if header.index(title) not in identity and title != "Accession"]
    if others:
        notes.append(f"took these columns as annotation, not samples: {first_few(others, 20)}")

    mark = mark_of_columns([columns[i] for i in sample_columns], grid.delimiter, decimal)
    values = [column_of_numbers(columns[i], names, header[i], mark) for i in sample_columns]
    samples = _sample_table(sample_rows, header, sample_columns, notes)
    samples.attrs["delimiter"] = grid.delimiter
    expression = pd.DataFrame(np.stack(values), samples.index, pd.Index(names, dtype=str))
    return Reading(expression, typed(samples), annotation, notes)


def _gene_rows(
    probes: list[list[str]], name_column: int, class_column: int | None, notes: list[str]
) -> list[list[str]]:
    """Leave out the control probes, known by their class or else their name."""
    genes = []
    controls = []
    for row in probes:
        code_class = "" if class_column is None else row[class_column]
        if PLEXSET_CLASS.fullmatch(code_class):
            raise ValueError("It is a PlexSet lane, which holds eight samples. Read nSolver's export of them instead.")
        if CONTROL_CLASS.match(code_class) or CONTROL_NAME.match(row[name_column]):
            controls.append(row[name_column])
        else:
            genes.append(row)
    if not genes:
        raise ValueError("It has no probes for genes. It may be cut short.")
    if controls:
        notes.append(f"dropped {len(controls):,} control probe(s), keeping housekeeping genes: {first_few(controls)}")
    return genes


def _is_sample(title: str, cells: tuple[str, ...]) -> bool:
    """Tell a column of counts from nSolver's annotation and summaries. The RCC Collector leaves its title blank."""
    if letters_of(title) in (*NAME_TITLES, *CLASS_TITLES):
        return False
    if title and (ABOUT_PROBES.fullmatch(letters_of(title)) or COMPARISON.fullmatch(title)):
        return False
    filled = [cell for cell in cells if cell]
    if not filled:
        return bool(title)
    column = pa.array(filled, pa.string())
    n_words = min(parse_numbers(column, mark)[1].true_count for mark in ".,")
    return 2 * n_words <= len(filled)


def _sample_table(rows: list[list[str]], header: list[str], columns: list[int], notes: list[str]) -> pd.DataFrame:
    """Turn the rows that describe the samples into a table, indexed by the header or by their files' names."""
    attributes = {}
    for number, row in enumerate(rows, 1):
        cells = [row[i] for i in columns]
        label = next((cell for cell in row[: columns[0]] if cell), f"row_{number}")
        if any(cells):
            attributes[label] = cells
    if attributes:
        notes.append(f"took these rows as describing the samples: {first_few(attributes)}")

    names = [header[i] for i in columns]
    if not any(names) or (len(names) > 1 and len(set(names)) == 1):
        by_letters = {letters_of(label): cells for label, cells in attributes.items()}
        candidates = [by_letters[label] for label in SAMPLE_NAME_ROWS if label in by_letters]
        if not candidates:
            raise ValueError("Its columns of counts have no names, and no File Name row. Add the samples' names.")
        names = [RCC_ENDING.sub("", name) for name in candidates[0]]
    return pd.DataFrame(attributes, pd.Index(names, dtype=str), dtype=str)
