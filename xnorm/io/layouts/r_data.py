"""R's .rds and .RData files: choose the object that holds the values, and the data frame that names its samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xnorm.io.identifiers import gene_likeness, is_id_header
from xnorm.io.joining import share_named
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.layouts.table import read_frame
from xnorm.io.r_containers import Item, find_items
from xnorm.io.r_objects import RObject, cell_text, is_r_file, read_r_objects
from xnorm.io.source import ReadOptions, Source
from xnorm.io.tables import typed
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

MAIN_ASSAYS = ("counts", "exprs", "unstranded")  # taken by default from one list or container
SHARE_NAMED = 0.5  # a data frame that names more of the samples than this is their table

EXPORT_SEURAT = 'saveRDS(list(counts = SeuratObject::GetAssayData(x, layer = "counts"), samples = x[[]]), "x.rds")'
EXPORT_ASSAY = 'saveRDS(list(counts = as.matrix(assay(x)), samples = as.data.frame(colData(x))), "x.rds")'
EXPORT_MATRIX = 'saveRDS(apply(as.matrix(x), 1:2, as.numeric), "x.rds")'


def read_r_data(source: Source) -> Reading:
    """Read the file's only matrix, or the one that ``values`` names."""
    objects = read_r_objects(source.path)
    items = [item for name, content in objects.items() for item in find_items(content, (name,))]
    if not items:
        raise _no_matrix_error(list(objects.values()))
    chosen = _choose(items, source.options.values)
    others = [item for item in items if item is not chosen]

    reading = _read_assay(chosen) if chosen.is_assay else _read_as_table(chosen, others, source.options)
    if _are_counted(reading.expression.columns.tolist()):
        raise ValueError(
            "Its genes have numbers but no names. In R, set rownames(x) to the gene ids and save it again."
        )

    if others:
        reading.notes.append(f"read {chosen.name!r}; the file also holds {first_few(item.name for item in others)}")
    return _join_data_frame(reading, others)


def _no_matrix_error(objects: list[RObject]) -> ValueError:
    classes = [content.classes[0] for content in objects if content.classes]
    export = EXPORT_MATRIX
    if "Seurat" in classes:
        export = EXPORT_SEURAT
    elif any(content.attribute("colData").is_data_frame for content in objects):
        export = EXPORT_ASSAY
    held = f", only {first_few(classes)}" if classes else ""
    return ValueError(f"It holds no matrix of numbers and no data frame{held}. In R, export the values: {export}")


def _choose(items: list[Item], values: str | None) -> Item:
    """Pick the item that holds the expression values."""
    candidates = items
    if values is not None:
        named_in_full = [item for item in items if item.name == values]
        candidates = named_in_full or [item for item in items if values in item.path]
    if len(candidates) > 1:
        candidates = _likely_values(candidates)

    parents = {item.path[:-1] for item in candidates}
    if len(parents) == 1 and parents != {()}:  # in one list or container, and not loose in a workspace
        candidates = [item for item in candidates if item.path[-1] in MAIN_ASSAYS] or candidates
    if len(candidates) == 1:
        return candidates[0]
    if items[0].name == "":
        raise ValueError("It holds one unnamed object, so leave out values= (--values).")
    names = [item.name for item in candidates or items]
    raise ValueError(f"Pick the object that holds the values with values= (--values): {first_few(names, 20)}.")


def _likely_values(items: list[Item]) -> list[Item]:
    """Keep the matrices, and the data frames that are mostly numbers and could be expression values instead."""
    matrices = [item for item in items if item.content.is_matrix]
    largest_matrix = max((np.prod(item.content.shape) for item in matrices), default=0)

    columns = {item.path: item.content.columns([]) for item in items if item.content.is_data_frame}
    column_names = {name for frame in columns.values() for name, _ in frame}
    frames = []
    for item in items:
        frame = columns.get(item.path, [])
        numeric = [column for _, column in frame if column.dtype != object]
        if 2 * len(numeric) <= len(frame) or sum(map(len, numeric)) < largest_matrix:
            continue
        row_ids = item.content.row_names() or frame[0][1]
        describes_another = np.mean([name in column_names for name in row_ids]) > SHARE_NAMED
        if not describes_another:
            frames.append(item)
    return matrices + frames


def _read_assay(assay: Item) -> Reading:
    """Read a container's matrix, with its tables of samples and genes."""
    notes: list[str] = []
    annotation = {name: list(map(cell_text, column)) for name, column in assay.gene_table.columns(notes)}
    genes = assay.genes
    id_columns = [name for name in annotation if is_id_header(canonical_name(name))]
    if id_columns and (not genes or _are_counted(genes)):  # edgeR numbers rows that have no names
        genes = annotation[id_columns[0]]
        notes.append(f"took the gene ids from the column {id_columns[0]!r}, since the rows have no names")
    _require_names(genes, assay.samples)
    expression = pd.DataFrame(assay.content.matrix().T, assay.samples, genes, dtype=float, copy=False)

    cells = {name: list(map(cell_text, column)) for name, column in assay.sample_table.columns(notes)}
    samples = typed(pd.DataFrame(cells, expression.index, dtype=str))
    return Reading(expression, samples, annotation, notes)


def _read_as_table(item: Item, others: list[Item], options: ReadOptions) -> Reading:
    """Read a bare matrix or data frame as if it had been saved as text."""
    notes: list[str] = []
    if item.content.is_matrix:
        rows, columns = item.content.dimnames()
        _require_names(rows, columns)
        frame = pd.DataFrame(item.content.matrix(), rows, columns, copy=False)
    else:
        frame = _with_ids_as_index(item.content, notes)

    # A data frame that names the columns shows that they are samples, unless they look more like genes.
    header = frame.columns.tolist()
    if options.samples is None and gene_likeness(header) <= gene_likeness(frame.index.tolist()):
        tables = _frames_naming(header, others)
        if tables:
            options = replace(options, samples=tables[0].content.text_table([]))

    reading = read_frame(frame, options)
    reading.notes += notes
    return reading


def _with_ids_as_index(data_frame: RObject, notes: list[str]) -> pd.DataFrame:
    """Return a data frame under its row names, else its first column if that can be ids, else its row numbers."""
    columns = data_frame.columns(notes)
    if not columns or len(columns[0][1]) == 0:
        raise ValueError("Its data frame is empty.")
    first_name, first_column = columns[0]
    starts_with_ids = is_id_header(canonical_name(first_name))
    keeps_row_numbers = data_frame.attribute("row.names").type == "INT"  # as after sorting or filtering
    if data_frame.row_names() and not (keeps_row_numbers and starts_with_ids):
        index = pd.Index(data_frame.row_names())
    elif first_column.dtype == object or starts_with_ids:
        index = pd.Index(list(map(cell_text, first_column)), name=first_name)
        columns = columns[1:]
    else:
        index = pd.RangeIndex(1, len(first_column) + 1).astype(str)
    frame = pd.DataFrame({position: column for position, (_, column) in enumerate(columns)}, index)
    return frame.set_axis([name for name, _ in columns], axis=1)  # set last, since names may repeat


def _require_names(rows: list[str], columns: list[str]) -> None:
    for names, function in ((rows, "rownames"), (columns, "colnames")):
        if not names:
            raise ValueError(f"Its matrix has no {function}. In R, set {function}(x) to the ids and save it again.")


def _are_counted(ids: list[str]) -> bool:
    """Tell R's row numbers, which would pass for Entrez ids."""
    return all(name == str(number) for number, name in enumerate(ids, start=1))


def _frames_naming(samples: list[str], items: list[Item]) -> list[Item]:
    frames = [item for item in items if item.content.is_data_frame]
    return [item for item in frames if share_named(item.content.text_table([]), samples, False) > SHARE_NAMED]


def _join_data_frame(reading: Reading, others: list[Item]) -> Reading:
    """Join the one data frame that names the samples."""
    tables = _frames_naming(reading.expression.index.tolist(), others)
    if len(tables) == 1:
        reading.notes.append(f"took {tables[0].name!r} as the sample table")
        return with_sample_table(reading, tables[0].content.text_table(reading.notes))
    if tables:
        reading.notes.append(
            f"joined none of {first_few(table.name for table in tables)}, which all name the samples; "
            "save the right one with saveRDS and pass it as samples (--samples)"
        )
    return reading


LAYOUTS = [Layout("R data", lambda source: not source.is_folder and is_r_file(source.path), read_r_data)]
