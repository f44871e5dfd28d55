"""Files from salmon, kallisto, RSEM, StringTie and STAR, singly or in a folder. tools.py declares each of them."""

from pathlib import Path

import pandas as pd

from xnorm.io.grid import corners, letters_of
from xnorm.io.layouts import star
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.per_sample import naming_inside, read_samples, short_path, table_files
from xnorm.io.layouts.tool_file import ToolFile, identify_file, read_tool_file
from xnorm.io.layouts.tools import STAR, TOOL_OUTPUTS
from xnorm.io.source import Source
from xnorm.io.tables import read_gene_map
from xnorm.matrix import first_few

PER_SAMPLE_ID = "STRG."  # StringTie numbers the genes that it assembles anew in each sample


def _recognizes(source: Source) -> bool:
    return bool(_tool_files(source))


def _read(source: Source) -> Reading:
    files = _tool_files(source)

    # The option ``values`` names a column, a tool or a sheet, or one of the last two and a column: RSEM:TPM.
    choice, _, column = (source.options.values or "").partition(":")
    chosen = [file for file in files if choice and letters_of(choice) in _names_of(file)]
    if not chosen:
        column = source.options.values or ""
        chosen = [file for file in files if letters_of(column) in map(letters_of, file.output.scales)]
    notes: list[str] = []
    files = _files_of_one_kind(source, chosen or files, notes)
    output = files[0].output

    title = _column(source, files, column, notes)
    mapped_ids = _mapped_ids(source.options.gene_map)
    file_at = {file.path: file for file in files}
    reading = read_samples(
        source,
        list(file_at),
        output.file_name,
        lambda path: read_tool_file(file_at[path], title, source.options.decimal, mapped_ids),
    )
    if len(files) > 1 and reading.expression.columns.str.startswith(PER_SAMPLE_ID).any():
        raise ValueError(
            f"StringTie gave each sample its own gene numbers, such as {PER_SAMPLE_ID}1, so they cannot be lined up. "
            "Run it again with -e and one annotation (-G) for all samples."
        )
    reading.notes[:0] = notes
    reading.scale = output.scales[title]
    return reading


def _tool_files(source: Source) -> list[ToolFile]:
    if source.ends_with(".parquet"):
        return []
    files = [file for path in table_files(source) for file in identify_file(path, source.is_folder)]
    if files and not source.is_folder and source.options.values in corners(source.path):
        return [file for file in files if file.sheet == source.options.values]  # another sheet may hold a matrix
    return files


def _mapped_ids(gene_map: str | Path | None) -> pd.Index:
    if gene_map is None or not Path(gene_map).expanduser().is_file():  # it may name a column
        return pd.Index([], dtype=str)
    return read_gene_map(Path(gene_map).expanduser()).index


def _names_of(file: ToolFile) -> tuple[str, str]:
    return letters_of(file.output.tool), letters_of(file.sheet)


def _files_of_one_kind(source: Source, files: list[ToolFile], notes: list[str]) -> list[ToolFile]:
    """Take one tool's gene files, or its transcript files if more samples have those."""
    tools = sorted({file.output.tool for file in files})
    if len(tools) > 1:
        raise ValueError(
            f"It holds the output of {' and '.join(tools)}. Pick one with values= (--values), "
            f"as in {tools[0]!r} or, to name a column too, '{tools[0]}:TPM'."
        )
    kinds = [[file for file in files if file.output is output] for output in TOOL_OUTPUTS]
    taken = max(filter(None, kinds), key=lambda kind: (len(kind), kind[0].output.per_gene))
    passed_over = [short_path(source, file.path) for file in files if file.output is not taken[0].output]
    if passed_over and taken[0].output.per_gene:
        notes.append(f"read the gene files, not the transcript files: {first_few(passed_over, 2)}")
    elif passed_over:
        notes.append(f"read the transcript files, since fewer samples have gene files: {first_few(passed_over, 2)}")

    if len({file.path for file in taken}) < len(taken):
        sheets = first_few(file.sheet for file in taken)
        raise ValueError(
            f"The sheets {sheets} each hold a sample. Save each as its own file, or name one with values= (--values)."
        )
    return taken


def _column(source: Source, files: list[ToolFile], wanted: str, notes: list[str]) -> str:
    """Choose the column of values, the same for all samples, and say which it is."""
    output = files[0].output
    titles = {letters_of(title): title for title in output.scales}
    if wanted:
        if letters_of(wanted) not in titles:
            raise ValueError(
                f"{output.tool}'s values are {first_few(output.scales, 6)}, not {wanted!r}. "
                "Name one with values= (--values)."
            )
        title = titles[letters_of(wanted)]
        notes.append(f"read {output.tool}'s column {title!r}")
        return title

    title = output.default_values
    note = f"read {output.tool}'s column {title!r}"
    if output is STAR:
        totals = {}
        for file in files:
            with naming_inside(source, file.path):
                counts = star.read_star_counts(file.path, file.sheet, source.options.decimal)
            totals[short_path(source, file.path)] = counts.sum()
        title, reason = star.choose_strand(totals)
        note = f"read STAR's {title!r} counts, without its summary rows, since {reason}"
    others = [other for other in list(output.scales)[:3] if other != title]
    if others:
        note += f"; values= (--values) can pick {' or '.join(map(repr, others))}"
    notes.append(note)
    return title


LAYOUTS = [Layout("RNA-seq quantifier", _recognizes, _read)]
