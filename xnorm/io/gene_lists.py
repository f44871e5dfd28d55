"""Read a list of genes as people type or save it."""

import csv
import re
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from xnorm.gene_ids import identify
from xnorm.io.gene_dates import genes_of_dates, recover_dates
from xnorm.io.identifiers import GENE_HEADER, GENE_ID, without_version
from xnorm.io.sheet import EXCEL, clean, naming, text_lines
from xnorm.io.tables import read_table
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

LIST_HEADER = re.compile(r"(reference|stable|control|hugo|ensembl|entrez)?(gene|probe)?(id|symbol|name)?s?|x|v1|0")
# TP53 (7157) and 02. Sep are one word each.
WORD = re.compile(r"\S+ \((?:\d+|ENS\S+)\)|\d\d?\. [^\W\d]{3,4}$|\S+ 00:00:00|[^\s,;]+")
ORDINARY_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]+:?|[A-Z]{9,}|GENES?")
PLURAL_TITLE = re.compile(r"\b(genes|list)\b", re.IGNORECASE)

Rows = list[list[str]]


def read_gene_list(path: str | Path, notes: list[str] | None = None) -> list[str]:
    """Read gene ids that are typed one after another, or saved as a column of a table.

    Parameters
    ----------
    path : str or Path
        A text file or a workbook. Titles and other columns are left out where HGNC shows which words are genes.
    notes : list of str, optional
        Gains a line for whatever is left out, and for dates that are read as genes.
    """
    if notes is None:
        notes = []
    with naming(Path(path)):
        rows = _without_header_and_row_numbers(_read_rows(Path(path)))
        genes = _genes_among([word for row in rows for word in _words(row)])
        if genes:
            rows = _without_titles(rows, genes, notes)
            rows = _without_other_columns(rows, genes, notes)
        ids = pd.Series([word for row in rows for word in _words(row)], dtype=str)
        ids = recover_dates(without_version(ids), notes)
        if ids.empty:
            raise ValueError("It names no genes.")
        return ids.drop_duplicates().tolist()


def _read_rows(path: Path) -> Rows:
    """Return the cells of each row that has any."""
    if path.suffix.lower() in EXCEL:
        table = read_table(path)
        rows = [table.columns.tolist(), *table.to_numpy().tolist()]
    else:
        with text_lines(path) as lines:
            content = [line for line in lines if not line.startswith(("#", "sep="))]
        rows = list(csv.reader(re.sub("[\t;]", ",", line) for line in content))
    rows = [[clean(cell.replace('"', "")) for cell in row] for row in rows]
    return [row for row in rows if any(row)]


def _words(row: list[str]) -> list[str]:
    return [word for cell in row for word in WORD.findall(cell)]


def _without_header_and_row_numbers(rows: Rows) -> Rows:
    if rows and _is_header(rows[0]):
        rows = rows[1:]
    words = [_words(row) for row in rows]
    for first in (0, 1):  # pandas counts from 0, and R from 1
        if len(rows) > 1 and all(row[:-1] == [str(number)] for number, row in enumerate(words, first)):
            return [row[1:] for row in words]
    return rows


def _is_header(row: list[str]) -> bool:
    if LIST_HEADER.fullmatch(canonical_name("".join(row))):
        return True
    return any(GENE_HEADER.fullmatch(canonical_name(cell)) for cell in row)


def _genes_among(words: list[str]) -> dict[str, str]:
    """Return the gene of each word that names one. Numbers are left out, since they may be ranks or scores."""
    names = [word for word in dict.fromkeys(words) if not word.isdecimal()]
    identified = identify(pd.Index(names), ignore_case=True)
    genes = {name: gene.symbol for name, gene in zip(names, identified) if gene.symbol}

    # In a list written in capitals, "set" and "Rest" are ordinary words.
    in_capitals = {name: gene for name, gene in genes.items() if not ORDINARY_WORD.fullmatch(name)}
    if sum(name.isupper() for name in genes) > len(genes) / 2:
        genes = in_capitals
    other_ids = [*filter(GENE_ID.match, names), *genes_of_dates(words)]
    return {name: name for name in other_ids} | genes


def _without_titles(rows: Rows, genes: dict[str, str], notes: list[str]) -> Rows:
    n_titles = 0
    while n_titles < len(rows) - 1 and _is_title(rows[n_titles], genes):
        n_titles += 1
    if n_titles:
        titles = [" ".join(_words(row)) for row in rows[:n_titles]]
        notes.append(f"took these lines of the gene list as titles: {first_few(titles)}")
    return rows[n_titles:]


def _is_title(row: list[str], genes: dict[str, str]) -> bool:
    """Tell a title or a header from a row with a gene, even one that HGNC does not list."""
    cells = [cell for cell in row if _words([cell])]
    if len(cells) == 1 and PLURAL_TITLE.search(cells[0]) and ":" not in cells[0].rstrip(":"):
        return True
    if _is_header(row):
        return True
    if any(_words([cell])[0] in genes for cell in cells):
        return False
    words = _words(cells[:1])
    is_mostly_genes = sum(word in genes for word in words) >= len(words) / 2
    return not is_mostly_genes and any(ORDINARY_WORD.fullmatch(part) for word in words for part in word.split("_"))


def _without_other_columns(rows: Rows, genes: dict[str, str], notes: list[str]) -> Rows:
    """Keep a table's first column of genes. Rows in which different genes follow one another stay whole."""
    cells = rows
    if all(len(row) == 1 for row in rows):
        cells = [_words(row) for row in rows]
    columns = [pd.Series(column, dtype=object) for column in zip_longest(*cells, fillvalue="")]
    columns = [column for column in columns if (column != "").mean() > 0.5]
    gene_columns = [column for column in columns if _share_of_genes(column, genes) >= 0.5]
    if len(rows) < 2 or len(columns) < 2 or not gene_columns:
        return rows

    first = gene_columns[0]
    repeats_first = [(column.map(genes) == first.map(genes)).mean() > 0.5 for column in gene_columns[1:]]
    if len(gene_columns) == len(columns) and not any(repeats_first):
        return rows
    notes.append(f"read only the gene list's column that starts with {first.iloc[0]!r}")
    return [[cell] for cell in first]


def _share_of_genes(column: pd.Series, genes: dict[str, str]) -> float:
    words = _words(column.tolist())
    return sum(word in genes for word in words) / max(len(words), 1)
