"""Gather a cohort from one file per sample: find the files, name the samples, and line up their genes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from xnorm.io.identifiers import without_version
from xnorm.io.joining import share_named
from xnorm.io.layouts.base import Reading
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.sheet import EXCEL, naming
from xnorm.io.size import check_size
from xnorm.io.source import Source
from xnorm.io.tables import read_table, typed
from xnorm.matrix import first_few

TABLE_ENDINGS = (".sf", ".results", ".ctab", ".rcc", ".tab", ".tsv", ".csv", ".txt", *EXCEL)
FOLDER_DEPTH = 4  # as in project/results/sample/quant.sf
HIDDEN = (".", "~$", "__MACOSX")
SEPARATORS = "._- "
# What people add to a sample's name to name its output folder, as in salmon's tutorial.
OUTPUT_SUFFIX = re.compile(r"(?i)([._-](quant|out|output|salmon|kallisto|rsem|star|stringtie))+$")
FEWEST_SHARED_GENES = 0.9  # StringTie omits a few genes from each sample; another annotation differs by more


@dataclass
class SampleValues:
    """What one sample's file holds.

    Attributes
    ----------
    values : Series
        Indexed by distinct gene ids.
    gene_names : Series, optional
        The genes' names, if the file gives them besides the ids, in the same order.
    attributes : dict
        What the file says about its sample.
    notes : list of str
    """

    values: pd.Series
    gene_names: pd.Series | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def table_files(source: Source) -> list[Path]:
    """List the files that may each hold a sample: the source itself, or the tables in a folder and its subfolders."""
    if not source.is_folder:
        return [source.path]
    if any(path.name.lower().startswith("expression.") for path in source.files):
        return []  # a cohort folder
    paths = []
    for depth in range(1, FOLDER_DEPTH + 1):
        for path in source.path.glob("/".join(["*"] * depth)):
            is_table = path.name.lower().removesuffix(".gz").endswith(TABLE_ENDINGS)
            is_hidden = any(part.startswith(HIDDEN) for part in path.relative_to(source.path).parts)
            if is_table and not is_hidden and path.is_file():
                paths.append(path)
    return sorted(set(paths) - set(_sample_tables(source)))


def read_samples(
    source: Source, paths: list[Path], fixed_name: str, read_file: Callable[[Path], SampleValues]
) -> Reading:
    """Read one file per sample, and join on the folder's ``samples.*`` table if it has one.

    ``fixed_name`` is a pattern for the part of a file's name that the tool adds, such as ``genes.results``.
    """
    names = _sample_names(source, paths, fixed_name)
    samples: list[SampleValues] = []
    for path in paths:
        with naming_inside(source, path):
            sample = read_file(path)
            if sample.values.empty:
                raise ValueError("It has no rows of values.")
            check_size(len(paths) * len(sample.values))
        if samples and sample.values.index.equals(samples[0].values.index):
            # Keep one copy of the ids, which take more memory than the values.
            sample.values.index = samples[0].values.index
            sample.gene_names = samples[0].gene_names
        samples.append(sample)

    notes = list(dict.fromkeys(note for sample in samples for note in sample.notes))
    notes += _unread_notes(source, paths)
    expression = _line_up(samples, [short_path(source, path) for path in paths], notes)

    table_paths = _sample_tables(source)
    if len(table_paths) > 1:
        raise ValueError(f"It has several sample tables: {first_few(path.name for path in table_paths)}. Keep one.")
    table = read_table(table_paths[0]) if table_paths else None
    other_names = [
        [OUTPUT_SUFFIX.sub("", name) for name in names],
        [path.name for path in paths],
        [path.parent.name for path in paths],
        [sample.attributes.get("rcc_sample_name", "") for sample in samples],
    ]
    names = names_in_table(names, other_names, source.options.samples if table is None else table, notes)
    expression.index = pd.Index(names, dtype=str)

    attributes = typed(pd.DataFrame([sample.attributes for sample in samples], expression.index))
    annotation = _gene_names(samples, expression.columns)
    reading = Reading(expression, attributes, annotation, notes, files=[*paths, *table_paths])
    return with_sample_table(reading, table)


def names_in_table(
    names: list[str], other_names: Sequence[list[str]], table: pd.DataFrame | None, notes: list[str]
) -> list[str]:
    """Keep the samples' usual names, unless the sample table lists none of them and knows them by others."""
    if table is None or share_named(table, names):
        return names
    for others in other_names:
        if all(others) and len(set(others)) == len(others) and share_named(table, others) > 0.5:
            notes.append(f"named the samples as the sample table does: {others[0]!r} for {names[0]!r}")
            return others
    return names


def short_path(source: Source, path: Path) -> str:
    """Name a file by its place in the folder, since the files of all samples may have one name."""
    if source.is_folder:
        return path.relative_to(source.path).as_posix()
    return path.name


@contextmanager
def naming_inside(source: Source, path: Path) -> Iterator[None]:
    """Put a file's place in the folder on any error from reading it."""
    if not source.is_folder:
        yield
        return
    try:
        with naming(path):
            yield
    except ValueError as error:
        raise ValueError(short_path(source, path) + str(error).removeprefix(path.name)) from None


def _sample_tables(source: Source) -> list[Path]:
    return [path for path in source.files if path.name.lower().startswith("samples.")]


def _sample_names(source: Source, paths: list[Path], fixed_name: str) -> list[str]:
    """Name each sample after its file or, where that name is fixed, after the nearest folder that differs."""
    choices = []
    for path in paths:
        own_name = re.sub(f"(?i)({fixed_name})$", "", Source(path).stem).rstrip(SEPARATORS)
        folders = [folder.name for folder in Path(os.path.abspath(path)).parents]  # a link keeps its own folder
        choices.append([name for name in [own_name, *folders] if name] or [path.name])

    names = [own_choices[0] for own_choices in choices]
    if len(paths) > 1:
        names = next((list(level) for level in zip(*choices) if len(set(level)) > 1), names)
    for name in names:
        if names.count(name) > 1:
            files = [short_path(source, path) for path, other in zip(paths, names) if other == name]
            raise ValueError(f"{first_few(files)} would each be the sample {name!r}. Rename them, or keep one.")
    return names


def _unread_notes(source: Source, paths: list[Path]) -> list[str]:
    """Name what stands where a sample's folder or file would, and was not read: a run may have failed."""
    if not source.is_folder:
        return []
    notes = []
    used_folders = {folder for path in paths for folder in path.parents}
    common_folder = Path(os.path.commonpath([path.parent for path in paths]))
    if len(paths) == 1 and common_folder != source.path:
        common_folder = common_folder.parent
    beside = [path for path in sorted(common_folder.iterdir()) if not path.name.startswith(HIDDEN)]
    folders = [short_path(source, path) for path in beside if path.is_dir() and path not in used_folders]
    if folders and any(path.parent != common_folder for path in paths):
        notes.append(f"found no sample's file in {len(folders):,} folder(s): {first_few(folders)}")

    unread = set(table_files(source)) - set(paths)
    tables = [short_path(source, path) for path in sorted(unread) if path.parent in (source.path, common_folder)]
    if tables:
        notes.append(f"did not read {len(tables):,} other table(s): {first_few(tables, 3)}")
    return notes


def _line_up(samples: list[SampleValues], file_names: list[str], notes: list[str]) -> pd.DataFrame:
    """Stack the samples by gene id. A gene that a file lacks is a missing value there."""
    columns = [sample.values for sample in samples]
    genes = columns[0].index
    if all(column.index.equals(genes) for column in columns):
        return pd.DataFrame(np.stack([column.to_numpy() for column in columns]), columns=genes, copy=False)

    # Two releases of an annotation give one gene different versions.
    columns = [column.groupby(_unversioned(column.index), sort=False).sum(min_count=1) for column in columns]
    genes = columns[0].index
    for column in columns[1:]:
        genes = genes.union(column.index, sort=False)
    check_size(len(columns) * len(genes))

    shortest = int(np.argmin([len(column) for column in columns]))
    absent = genes.difference(columns[shortest].index, sort=False)
    if len(columns[shortest]) < FEWEST_SHARED_GENES * len(genes):
        other = next(name for name, column in zip(file_names, columns) if absent[0] in column.index)
        raise ValueError(
            f"Its files have different genes. {file_names[shortest]} lacks {len(absent):,} of the {len(genes):,}, such "
            f"as {absent[0]!r}, which {other} has. A file may be cut short, or come from another annotation or panel. "
            "Quantify all samples alike, or read each group as its own cohort."
        )
    if len(absent):
        incomplete = [name for name, column in zip(file_names, columns) if len(column) < len(genes)]
        notes.append(
            f"{len(incomplete):,} file(s) lack up to {len(absent):,} gene(s) that others have, such as {absent[0]!r}, "
            f"and get missing values for them: {first_few(incomplete, 3)}"
        )
    rows = [column.reindex(genes).to_numpy() for column in columns]
    return pd.DataFrame(np.stack(rows), columns=genes, copy=False)


def _unversioned(ids: pd.Index) -> np.ndarray:
    return without_version(pd.Series(ids, dtype=str)).to_numpy()


def _gene_names(samples: list[SampleValues], genes: pd.Index) -> dict[str, list[str]]:
    """Gather the names that the files give their genes, so that ``gene_map`` can name them."""
    distinct = {id(sample.gene_names): sample.gene_names for sample in samples if sample.gene_names is not None}
    if not distinct:
        return {}
    names = pd.concat(distinct.values())
    name_of_id = dict(zip(_unversioned(names.index), names))
    return {"gene_name": [name_of_id.get(gene, "") for gene in _unversioned(genes)]}
