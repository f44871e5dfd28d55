"""STAR's ReadsPerGene.out.tab: no header, four summary rows, and a count for each way a library may be stranded."""

import re
from pathlib import Path

import pandas as pd

from xnorm.io.grid import Grid, column_of_numbers, mark_of_columns, open_grid
from xnorm.matrix import first_few

COLUMNS = ("unstranded", "forward", "reverse")  # as htseq-count's -s no, yes and reverse
SUMMARY_ROWS = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
STRANDED_SHARE = 0.8  # of the reads on one strand; unstranded libraries have about 0.5, and stranded ones over 0.9
ADDED_HEADER = re.compile(r"(?i).*strand.*|[VX]2|column ?2|1")  # over the first counts, by a user, R or pandas


def is_star_table(corner: Grid) -> bool:
    """Tell one sample's file from a matrix of three samples that kept STAR's summary rows."""
    above: list[str] = []
    for row in corner.rows:
        cells = [cell for cell in row if cell]
        if SUMMARY_ROWS[0] in cells:
            counts = cells[cells.index(SUMMARY_ROWS[0]) + 1 :]
            names_samples = len(above) >= len(COLUMNS) and not ADDED_HEADER.fullmatch(above[-len(COLUMNS)])
            return len(counts) == len(COLUMNS) and len(set(counts)) == 1 and not names_samples
        above = cells
    return False


def read_star_counts(path: Path, sheet: str, decimal: str | None) -> pd.DataFrame:
    """Return the three columns of counts by gene, without the summary rows."""
    grid = open_grid(path, sheet)
    first_row = next((i for i, row in enumerate(grid.rows) if SUMMARY_ROWS[0] in row), 0)
    rows = [row for row in grid.rows[first_row:] if not row[0].startswith("#")]
    columns = [column for column in zip(*rows) if any(column)]
    if len(columns) > 1 and SUMMARY_ROWS[0] in columns[1]:
        columns = columns[1:]  # without the row numbers of R or pandas
    if len(columns) != 1 + len(COLUMNS):
        raise ValueError(f"It has {len(columns)} column(s), whereas STAR writes a gene id and three counts.")

    genes = columns[0]
    mark = mark_of_columns(columns[1:], grid.delimiter, decimal)
    counts = {title: column_of_numbers(cells, genes, title, mark) for title, cells in zip(COLUMNS, columns[1:])}
    table = pd.DataFrame(counts, pd.Index(genes, dtype=str))
    incomplete = table.index[table.isna().any(axis=1)]
    if len(incomplete):
        raise ValueError(f"The row(s) of {first_few(incomplete)} lack a count. The file may be cut short.")
    return table.drop(index=list(SUMMARY_ROWS), errors="ignore")


def choose_strand(totals: dict[str, pd.Series]) -> tuple[str, str]:
    """Choose one column for all samples from each file's column totals, and give the reason.

    The unstranded column is valid for any library, so it is taken unless all are stranded the same way.
    """
    files_by_strand: dict[str, list[str]] = {}
    for name, total in totals.items():
        stranded_reads = total["forward"] + total["reverse"]
        if stranded_reads == 0:
            continue
        strand = max(("forward", "reverse"), key=total.__getitem__)
        if total[strand] < STRANDED_SHARE * stranded_reads:
            strand = "unstranded"
        files_by_strand.setdefault(strand, []).append(name)

    if len(files_by_strand) > 1:
        groups = [f"{strand}: {first_few(names, 2)}" for strand, names in files_by_strand.items()]
        return "unstranded", f"the libraries differ in strandedness ({'; '.join(groups)})"
    strand = next(iter(files_by_strand), "unstranded")
    if strand == "unstranded":
        return strand, "the reads lie on both strands"
    return strand, f"at least {STRANDED_SHARE:.0%} of each sample's reads lie on that strand"
