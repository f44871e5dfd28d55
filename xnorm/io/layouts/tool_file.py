"""Recognize and read one sample's file from an RNA-seq quantifier."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from xnorm.io.grid import NO_SHEET, Grid, column_of_numbers, corners, letters_of, mark_of_columns
from xnorm.io.identifiers import are_row_numbers, is_id_header, without_version
from xnorm.io.layouts import star
from xnorm.io.layouts.per_sample import SampleValues
from xnorm.io.layouts.tools import STAR, TOOL_OUTPUTS, ToolOutput
from xnorm.io.sheet import Sheet, open_sheet
from xnorm.io.source import Source
from xnorm.matrix import first_few

# Names that only these tools use. In a folder, such a file is a sample even if it is empty or damaged.
RESERVED_NAME = re.compile(
    r"(?i)(.*(\.sf|\.(genes|isoforms)\.results|ReadsPerGene\.out\.tab|t_data\.ctab)|abundance\.tsv)(\.gz)?"
)
# Columns that show a table to hold several samples: one below another, or side by side.
OF_SEVERAL_SAMPLES = re.compile(r".*sample.*|.*(tpm|fpkm|numreads|estcounts|expectedcount).*")
RSEM_INTERVALS = re.compile(r".*(bound|variation|frompmetpm)")  # such as TPM_ci_lower_bound
# transcript|gene|Havana gene|Havana transcript|transcript name|gene name|length|type|
GENCODE_ID = r"^ENS[A-Z]*T[^|]+\|(?P<gene>ENS[A-Z]*G[^|]+)(?:\|(?:[^|]*\|){3}(?P<name>[^|]*))?"
TRANSCRIPT_ID = r"ENS[A-Z]*T\d|[NX][MR]_\d"
NO_NAME = ("-", ".")  # as StringTie writes it
MOST_REPEATED_IDS = 0.1  # StringTie lists a few genes once for each of their loci
TELLING_ROWS = 2000  # enough to show the decimal mark


@dataclass
class ToolFile:
    """A file, the kind of output that it holds, and its sheet if it is a workbook."""

    path: Path
    output: ToolOutput
    sheet: str = NO_SHEET


def identify_file(path: Path, in_folder: bool) -> list[ToolFile]:
    """Find a tool's output in a file by its columns. A workbook may hold several."""
    stem = Source(path).stem
    by_name = [output for output in TOOL_OUTPUTS if re.search(f"(?i)({output.file_name})$", stem)]
    by_name.sort(key=lambda output: not output.per_gene)  # quant.genes.sf also ends in .sf

    files = []
    for sheet, corner in corners(path).items():
        headers = [{letters_of(cell) for cell in row} for row in corner.rows if _has_titles(row)]
        fitting = [output for output in [*by_name, *TOOL_OUTPUTS] if _fits(output, corner, headers)]
        if STAR in by_name and _is_headerless(corner):
            fitting.append(STAR)
        # The column of ids may have lost its title to R's row names, or have been renamed.
        with_ids = [output for output in fitting if any(letters_of(output.ids) in header for header in headers)]
        if fitting:
            files.append(ToolFile(path, (with_ids or fitting)[0], sheet))
    if not files and by_name and in_folder and RESERVED_NAME.fullmatch(path.name):
        return [ToolFile(path, by_name[0])]
    return files


def read_tool_file(file: ToolFile, title: str, decimal: str | None, mapped_ids: pd.Index) -> SampleValues:
    """Read the column ``title``, summed to genes if the file says which gene each transcript belongs to.

    Transcripts that the user's gene map lists in ``mapped_ids`` are left for that map to sum.
    """
    if file.output is STAR:
        rows = star.read_star_counts(file.path, file.sheet, decimal)[title].rename("value").rename_axis("id")
        table = rows.reset_index()
    else:
        table = _read_columns(file, title, decimal)

    if table.empty:
        raise ValueError("It has no rows of values.")

    notes = []
    repeated = table["id"][table["id"].duplicated() & (table["id"] != "")]
    if len(repeated) > MOST_REPEATED_IDS * len(table):
        raise ValueError(
            f"It repeats {len(repeated):,} ids, such as {first_few(repeated, 3)}, so it may hold several samples. "
            "Keep one file for each, or call the column that names them sample_id."
        )
    if len(repeated):
        notes.append(f"summed the rows of ids that a file lists more than once, such as {repeated.iloc[0]!r}")

    if "gene" not in table and table["id"].head(TELLING_ROWS).str.match(GENCODE_ID).any():
        table = table.join(table["id"].str.extract(GENCODE_ID).fillna(""))
    transcripts = without_version(table["id"].head(TELLING_ROWS).str.partition("|")[0])
    if not file.output.per_gene and transcripts.isin(mapped_ids).any():
        table = table[["id", "value"]]
    elif "gene" in table:
        notes.append("summed each gene's transcripts, by the gene ids in the file")
        table["id"] = table["gene"].where(table["gene"] != "", table["id"])  # a spike-in has no gene
    elif table["id"].head(TELLING_ROWS).str.match(TRANSCRIPT_ID).any():
        notes.append("the ids are transcripts; a transcript-to-gene table as gene_map (--gene-map) sums them to genes")

    by_gene = table.groupby("id", sort=False)
    values = by_gene["value"].sum(min_count=1).rename_axis(None)
    gene_names = None
    if "name" in table:
        table["name"] = table["name"].mask(table["name"].isin(["", *NO_NAME]))
        gene_names = table.groupby("id", sort=False)["name"].first().fillna("")
    return SampleValues(values, gene_names, notes=notes)


def _has_titles(row: list[str]) -> bool:
    return sum(cell[:1].isalpha() for cell in row) >= 2


def _fits(output: ToolOutput, corner: Grid, headers: list[set[str]]) -> bool:
    if output is STAR:
        return star.is_star_table(corner)
    needed = {letters_of(title) for title in (output.default_values, *output.also_has)}
    if not output.also_has:
        needed.add(letters_of(output.ids))
    for header in headers:
        if needed <= header:
            others = header - set(map(letters_of, output.scales))
            return not any(OF_SEVERAL_SAMPLES.fullmatch(name) and not RSEM_INTERVALS.fullmatch(name) for name in others)
    return False


def _is_headerless(corner: Grid) -> bool:
    """Tell whether a table starts with an id and three counts, as STAR's does without its summary rows."""
    if not corner.rows:
        return False
    counts = corner.rows[0][1:]
    return len(counts) == len(star.COLUMNS) and all(map(str.isdecimal, counts))


def _starts_with_ids(sheet: Sheet) -> bool:
    title = letters_of(sheet.header[0])
    return is_id_header(title) or (not title and not are_row_numbers(title, sheet.text(0)))


def _read_columns(file: ToolFile, title: str, decimal: str | None) -> pd.DataFrame:
    """Return the columns id and value, and gene and name where the file has them."""
    output = file.output
    sheet = open_sheet(file.path, name=file.sheet or None)
    header = [letters_of(name) for name in sheet.header]
    if letters_of(output.ids) not in header and _starts_with_ids(sheet):
        header[0] = letters_of(output.ids)
    for needed in (output.ids, title):
        if letters_of(needed) not in header:
            raise ValueError(f"It lacks {output.tool}'s column {needed!r}. It has {first_few(sheet.header, 12)}.")
        if header.count(letters_of(needed)) > 1:
            raise ValueError(f"It has several columns called {needed!r}. Keep one file for each sample.")

    columns = {}
    for role, name in {"id": output.ids, "gene": output.gene_ids, "name": output.gene_names, "value": title}.items():
        if name and letters_of(name) in header:
            columns[role] = sheet.text(header.index(letters_of(name)))

    # Counts such as 2.014 leave the decimal mark in doubt, but the TPM beside them does not.
    telling = sheet.table.slice(0, TELLING_ROWS)
    numeric = [header.index(name) for name in map(letters_of, output.scales) if name in header]
    evidence = [telling.column(i).to_pylist() for i in numeric]
    mark = mark_of_columns(evidence, sheet.delimiter, decimal)
    values = column_of_numbers(columns.pop("value"), columns["id"], title, mark)
    table = pd.DataFrame(columns, dtype=str).assign(value=values)
    return table[(table["id"] != "") | table["value"].notna()].copy()
