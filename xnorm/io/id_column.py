"""Find the column that holds a matrix's ids, and whether they are genes or samples."""

import re
from collections.abc import Iterable

import pandas as pd

from xnorm.io.identifiers import (
    GENE_HEADER,
    PATIENT_HEADER,
    SAMPLE_HEADER,
    are_row_numbers,
    gene_likeness,
    is_id_header,
)
from xnorm.io.joining import share_named
from xnorm.io.numbers import MISSING_VALUES
from xnorm.io.roles import ABOUT_GENES, ABOUT_SAMPLES, SAMPLE_IDS, is_statistic, name_pattern
from xnorm.io.sheet import Sheet
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

MAX_IDS_COMPARED = 20_000  # with a sample table, to tell which way round a matrix lies
CLEAR_GENE_LIKENESS = 0.1
NUMBER = re.compile(r"[-+−]?[\d.,'\s]+([eE][-+]?\d+)?")


def find_id_column(sheet: Sheet, names: list[str], samples: pd.DataFrame | None) -> int:
    """Take the first column for the ids, unless it numbers the rows, or holds data and another is named as ids.

    ``names`` is the header as `canonical_name` writes it.
    """
    n_counters = count_row_number_columns(sheet, names)
    if n_counters:
        return _id_column_beside_row_numbers(sheet, names, n_counters, samples)
    if names[0] == "id" and all(map(str.isdigit, sheet.iter_text(0))):  # a database's row numbers
        return next((i for i, name in enumerate(names) if SAMPLE_HEADER.fullmatch(name)), 0)

    named = [i for i, name in enumerate(names) if GENE_HEADER.fullmatch(name) or SAMPLE_IDS.fullmatch(name)]
    if not named or names[0] in ("", "id", "name") or SAMPLE_HEADER.fullmatch(names[0]):
        return 0
    if _are_numbers(sheet.iter_text(0)) or _is_description(names[0]):
        return named[0]
    return 0


def count_row_number_columns(sheet: Sheet, names: list[str]) -> int:
    """Count the leading columns that may be row numbers. Each round trip through R or pandas can add one."""
    count = 0
    while count < len(names) - 2 and are_row_numbers(names[count], sheet.iter_text(count)):
        count += 1
    return count


def refuse_absent_ids(header: list[str], id_column: int, ids: list[str]) -> None:
    """Refuse an id column that is blank, or that is really the first column of values."""
    title = header[id_column]
    if all(name in MISSING_VALUES for name in ids):
        raise ValueError(
            f"Its id column {title!r} is blank, so no row names a gene or a sample. "
            "Fill it in, or remove it if another column holds the ids."
        )
    name = canonical_name(title)
    if id_column > 0 or len(header) < 2 or is_id_header(name) or not title:
        return
    if not _are_numbers(ids) or are_row_numbers(name, ids):
        return
    is_named_like_next = name_pattern(title) == name_pattern(header[1])
    has_decimals = any(re.search(r"[.,]\d*[1-9]", cell) for cell in ids)
    is_numbered = re.search(r"\d", title) is not None
    if (is_named_like_next and (is_numbered or has_decimals)) or (has_decimals and gene_likeness([title]) > 0):
        raise ValueError(
            f"Its column of gene or sample ids is blank or absent: the first filled column, {title!r}, holds values "
            f"such as {first_few(ids[:2])}. Add the ids, or call that column gene_id or sample_id if these are they."
        )


def find_orientation(ids: list[str], header: list[str], corner: str, samples: pd.DataFrame | None) -> str:
    """Tell whether genes are in rows or columns: from the sample table, else the ids, else the first header."""
    by_sample_ids = _orientation_from_samples(ids, header, samples, by_row_numbers=False)
    if by_sample_ids:
        return by_sample_ids

    evidence = gene_likeness(ids) - gene_likeness(header)
    if evidence > CLEAR_GENE_LIKENESS:
        return "rows"
    if evidence < -CLEAR_GENE_LIKENESS:
        return "columns"

    if GENE_HEADER.fullmatch(corner):
        return "rows"
    if SAMPLE_IDS.fullmatch(corner) or SAMPLE_HEADER.fullmatch(corner) or PATIENT_HEADER.fullmatch(corner):
        return "columns"

    # A table's row numbers also match Entrez ids, so they are asked last.
    by_row_numbers = _orientation_from_samples(ids, header, samples, by_row_numbers=True)
    if by_row_numbers:
        return by_row_numbers
    raise ValueError(
        f"Cannot tell whether its genes are in rows or in columns: rows read {first_few(ids, 3)} and columns "
        f"{first_few(header, 3)}. Give a sample table that names the samples, or set genes_in='rows' or "
        "'columns' (--genes-in)."
    )


def _are_numbers(cells: Iterable[str]) -> bool:
    return all(re.fullmatch(r"[-+\d.,eE]*|NA", cell) for cell in cells)


def _is_description(name: str) -> bool:
    return bool(ABOUT_GENES.fullmatch(name) or ABOUT_SAMPLES.fullmatch(name) or is_statistic(name))


def _id_column_beside_row_numbers(sheet: Sheet, names: list[str], first: int, samples: pd.DataFrame | None) -> int:
    """Find a real id column at or after ``first``. Only without one are the row numbers the ids."""
    named = [i for i in range(first, len(names)) if is_id_header(names[i])]
    for i in named:
        if SAMPLE_HEADER.fullmatch(names[i]):
            return i
    if first in named:
        return first

    # Under any other header, ids are mostly distinct, and are text or have a column in the sample table too.
    cells = sheet.text(first)
    if not _is_description(names[first]) and 2 * len(set(cells)) > len(cells):
        filled = [cell for cell in cells if cell not in MISSING_VALUES]
        n_words = sum(not NUMBER.fullmatch(cell) for cell in filled)
        if 2 * n_words > len(filled):
            return first
        in_sample_table = samples is not None and names[first] in map(canonical_name, samples.columns)
        if in_sample_table and len(set(cells)) == len(cells) and all(map(str.isdigit, cells)):
            return first
    return next(iter(named), 0)


def _orientation_from_samples(
    ids: list[str], header: list[str], samples: pd.DataFrame | None, by_row_numbers: bool
) -> str | None:
    if samples is None:
        return None
    share_of_rows = share_named(samples, ids[:MAX_IDS_COMPARED], by_row_numbers)
    share_of_columns = share_named(samples, header[:MAX_IDS_COMPARED], by_row_numbers)
    if share_of_rows > share_of_columns:
        return "columns"
    if share_of_rows < share_of_columns:
        return "rows"
    return None
