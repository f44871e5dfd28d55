"""Find the expression matrix in a table: its ids, its values and which way round it lies."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.identifiers import (
    GENE_HEADER,
    PATIENT_HEADER,
    SAMPLE_HEADER,
    are_row_numbers,
    gene_likeness,
    is_id_header,
)
from xnorm.io.joining import share_named
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.numbers import GAPS, decimal_mark, parse_numbers
from xnorm.io.sheet import EXCEL, SAMPLE_SHEETS, Sheet, sheet_names, without_empty
from xnorm.io.size import check_size
from xnorm.io.source import ReadOptions, Source
from xnorm.io.tables import read_table, typed
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

SINGLE_PRECISION_ABOVE = 250_000_000  # values; float32 then halves the memory
MAX_IDS_COMPARED = 20_000  # with a sample table, to tell which way round a matrix lies

# Columns that describe a gene or a sample even when they hold numbers, by their plain names.
ABOUT_GENES = re.compile(
    r"(gene|eff(ective)?|transcript)?(length|width|start|end|strand|type|biotype|description|title)|chr(om(osome)?)?(start|end|name)?|gc(content)?|(grand)?total|sum"
)
SAMPLE_IDS = re.compile(r"(sample|patient|subject)(id|name)|samples|patient|barcode")
ABOUT_SAMPLES = re.compile(
    r"age|sex|gender|batch|label|class|group|y|target|outcome|stage|grade|er|tmb|response|(vital|os|er)?(status|time|event|days|months)"
)

NUMBER = re.compile(r"[-+−]?[\d.,'\s]+([eE][-+]?\d+)?")
LONG_SAMPLES = ("icgcsampleid", "sampleid", "sample", "samplename")
LONG_GENES = ("geneid", "gene", "genesymbol", "symbol", "hugosymbol", "genename", "probeid")
LONG_VALUES = (
    "normalizedreadcount",
    "normalizedexpressionvalue",
    "value",
    "expression",
    "tpm",
    "fpkm",
    "count",
    "counts",
    "rawreadcount",
)
# One sample's file from the GDC: its first column, and the column of values taken by default.
SINGLE_SAMPLE = {("geneid", "unstranded"), ("mirnaid", "readcount")}


def find_matrix(
    sheet: Sheet, name: str, samples: pd.DataFrame | None, genes_in: str | None, values: str | None, decimal: str | None
) -> Reading:
    """Read a sheet as a long table, as one sample's counts, or as a matrix either way round."""
    if genes_in not in (None, "rows", "columns"):
        raise ValueError(f"genes_in must be 'rows' or 'columns', not {genes_in!r}.")
    sheet = without_empty(sheet)
    if sheet.table.num_rows == 0:
        raise ValueError("It has a header but no rows of values.")
    names = [canonical_name(title) for title in sheet.header]
    for first, default in SINGLE_SAMPLE:
        if names[0] == first and default in names:
            column = _pick(sheet, [canonical_name(values or default)], "values")
            kept = [0, 1] if names[1] == "genename" else [0]
            one = Sheet([*sheet.header[: len(kept)], name], sheet.table.select([*kept, column]))
            return wide_matrix(one, "rows", None, decimal, [len(kept)])
    if set(names) & set(LONG_SAMPLES) and set(names) & set(LONG_GENES) and len(names) < 40:
        return _long(sheet, values, decimal)
    return wide_matrix(sheet, genes_in, samples, decimal)


def _pick(sheet: Sheet, wanted: list[str] | tuple[str, ...], what: str) -> int:
    names = [canonical_name(title) for title in sheet.header]
    for name in wanted:
        if name in names:
            return names.index(name)
    raise ValueError(f"Name its column of {what} with values= (--values). It has {first_few(sheet.header, 30)}.")


def _numbers(sheet: Sheet, columns: list[int], decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return columns as a columns x rows array, and mark the cells that held text."""
    table, kinds = sheet.table, sheet.table.schema.types
    single = len(columns) * table.num_rows > SINGLE_PRECISION_ABOVE or all(kinds[i] == pa.float32() for i in columns)
    out = np.empty((len(columns), table.num_rows), np.float32 if single else float)
    text = np.zeros(out.shape, bool)
    ready = np.array([pa.types.is_floating(kinds[i]) or pa.types.is_integer(kinds[i]) for i in columns], bool)
    if ready.any():
        batches = table.select(np.array(columns)[ready].tolist()).to_batches(max(1, 1_000_000 // len(columns)))
        ends, where = np.cumsum([0, *map(len, batches)]), slice(None) if ready.all() else ready

        def copy(i: int) -> None:
            out[where, ends[i] : ends[i + 1]] = batches[i].to_tensor(True, row_major=False).to_numpy().T

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(copy, range(len(batches))))
    if not ready.all():
        cells = pa.chunked_array(
            [part for i in np.array(columns)[~ready].tolist() for part in table.column(i).cast(pa.string()).chunks]
        )
        numbers, words = parse_numbers(cells, decimal_mark(cells, sheet.delimiter, decimal))
        out[~ready], text[~ready] = (part.to_numpy().reshape(-1, table.num_rows) for part in (numbers, words))
    return out, text


def _refuse_text(sheet: Sheet, columns: list[int], text: np.ndarray, ids: list[str], roles: tuple[str, str]) -> None:
    if text.any():
        column, row = np.unravel_index(text.argmax(), text.shape)
        raise ValueError(
            f"{text.sum():,} value(s) are not numbers: {roles[0]} {ids[row]!r}, {roles[1]} "
            f"{sheet.header[columns[column]]!r} holds {sheet.text(columns[column])[row]!r}. "
            "Leave gaps empty or write NA."
        )


def wide_matrix(
    sheet: Sheet,
    genes_in: str | None,
    samples: pd.DataFrame | None,
    decimal: str | None,
    columns: list[int] | None = None,
) -> Reading:
    """Read a sheet with ids in one column and values in ``columns``, by default all that hold numbers."""
    names = [canonical_name(title) for title in sheet.header]
    n_counters = _count_row_number_columns(sheet, names)
    key = _id_place(sheet, names, n_counters, samples)
    ids = sheet.text(key)
    if columns is None:
        first = min(n_counters, key)
        columns = [i for i in range(first, len(names)) if i != key and not _describes_rows(names[i])]
    values, text = _numbers(sheet, columns, decimal) if columns else (np.empty((0, 0)), np.empty((0, 0), bool))
    numeric = np.ones(len(columns), bool)
    for i in np.flatnonzero(text.any(axis=1)):
        numeric[i] = text[i].sum() <= np.isfinite(values[i]).sum()
    if not numeric.any():
        raise ValueError(f"It has no column of expression values. Its columns are {first_few(sheet.header, 8)}.")
    genes_in = genes_in or _orientation(ids, [sheet.header[i] for i in np.array(columns)[numeric]], names[key], samples)
    if genes_in == "columns":
        if len(names) - numeric.sum() > max(numeric.sum(), 5) and gene_likeness(sheet.header) < 0.1:
            raise ValueError("It looks like a sample table, not a matrix. Pass it as samples (--samples).")
        known = set(map(canonical_name, () if samples is None else samples.columns))
        numeric &= [not (ABOUT_SAMPLES.fullmatch(names[i]) or names[i] in known) for i in columns]
    if not numeric.all():
        columns, values, text = np.array(columns)[numeric].tolist(), values[numeric], text[numeric]
    _refuse_text(sheet, columns, text, ids, ("gene", "sample") if genes_in == "rows" else ("sample", "gene"))
    beside = {
        sheet.header[i]: sheet.text(i) for i in sorted(set(range(len(names))) - {key, *columns}) if sheet.header[i]
    }
    rows = np.array([bool(name) for name in ids])
    rows[~rows] = ~np.isnan(values[:, ~rows]).all(axis=0)  # empty rows are no genes at all
    if not rows.all():
        values, ids = values[:, rows], np.array(ids)[rows].tolist()
        beside = {title: np.array(cells)[rows].tolist() for title, cells in beside.items()}
    X = pd.DataFrame(
        values, pd.Index([sheet.header[i] for i in columns], dtype=str), pd.Index(ids, dtype=str), copy=False
    )
    if genes_in == "rows":
        notes = [f"took these columns as annotation, not samples: {first_few(beside, 8)}"] if beside else []
        if key > 0:
            beside[sheet.header[key]] = ids  # so that gene_map may name this column too
        return Reading(X, annotation=beside, notes=notes)
    table = pd.DataFrame(beside, X.columns, dtype=str)
    table.attrs["delimiter"] = sheet.delimiter
    return Reading(X.T, typed(table))


def _describes_rows(name: str) -> bool:
    return bool(is_id_header(name) or ABOUT_GENES.fullmatch(name) or SAMPLE_IDS.fullmatch(name))


def _count_row_number_columns(sheet: Sheet, names: list[str]) -> int:
    """Count the leading columns that may be row numbers. Each round trip through R or pandas can add one."""
    count = 0
    while count < len(names) - 2 and are_row_numbers(names[count], sheet.text(count)):
        count += 1
    return count


def _id_place(sheet: Sheet, names: list[str], n_counters: int, samples: pd.DataFrame | None) -> int:
    """Take the first column for the ids, unless it numbers the rows, or holds data and another is named as ids."""
    if n_counters:
        return _id_place_beside_row_numbers(sheet, names, n_counters, samples)
    named = [i for i, name in enumerate(names) if GENE_HEADER.fullmatch(name) or SAMPLE_IDS.fullmatch(name)]
    if names[0] == "id" and all(map(str.isdigit, sheet.text(0))):  # a database's row numbers
        return next((i for i, name in enumerate(names) if SAMPLE_HEADER.fullmatch(name)), 0)
    if not named or names[0] in ("", "id", "name") or SAMPLE_HEADER.fullmatch(names[0]):
        return 0
    is_measured = all(re.fullmatch(r"[-+\d.,eE]*|NA", cell) for cell in sheet.text(0))
    if is_measured or ABOUT_GENES.fullmatch(names[0]) or ABOUT_SAMPLES.fullmatch(names[0]):
        return named[0]
    return 0


def _id_place_beside_row_numbers(sheet: Sheet, names: list[str], first: int, samples: pd.DataFrame | None) -> int:
    """Find a real id column at or after ``first``. Only without one are the row numbers the ids."""
    named = [i for i in range(first, len(names)) if is_id_header(names[i])]
    for i in named:
        if SAMPLE_HEADER.fullmatch(names[i]):
            return i
    if first in named:
        return first

    # Under any other header, ids are mostly distinct, and are text or have a column in the sample table too.
    cells = sheet.text(first)
    is_description = ABOUT_GENES.fullmatch(names[first]) or ABOUT_SAMPLES.fullmatch(names[first])
    if not is_description and 2 * len(set(cells)) > len(cells):
        filled = [cell for cell in cells if cell not in GAPS]
        n_words = sum(not NUMBER.fullmatch(cell) for cell in filled)
        if 2 * n_words > len(filled):
            return first
        in_sample_table = samples is not None and names[first] in map(canonical_name, samples.columns)
        if in_sample_table and len(set(cells)) == len(cells) and all(map(str.isdigit, cells)):
            return first
    return named[0] if named else 0


def _orientation(ids: list[str], header: list[str], corner: str, samples: pd.DataFrame | None) -> str:
    """Tell whether genes are in rows or columns: from the sample table, else the ids, else the first header."""
    if genes_in := _orientation_from_samples(ids, header, samples, by_row_numbers=False):
        return genes_in
    evidence = gene_likeness(ids) - gene_likeness(header)
    if abs(evidence) > 0.1:
        return "rows" if evidence > 0 else "columns"
    if GENE_HEADER.fullmatch(corner):
        return "rows"
    if SAMPLE_IDS.fullmatch(corner) or SAMPLE_HEADER.fullmatch(corner) or PATIENT_HEADER.fullmatch(corner):
        return "columns"
    # A table's row numbers also match Entrez ids, so they are asked last.
    if genes_in := _orientation_from_samples(ids, header, samples, by_row_numbers=True):
        return genes_in
    raise ValueError(
        f"Cannot tell whether its genes are in rows or in columns: rows read {first_few(ids, 3)} and columns "
        f"{first_few(header, 3)}. Give a sample table that names the samples, or set genes_in='rows' or "
        "'columns' (--genes-in)."
    )


def _orientation_from_samples(
    ids: list[str], header: list[str], samples: pd.DataFrame | None, by_row_numbers: bool
) -> str | None:
    if samples is None:
        return None
    down = share_named(samples, ids[:MAX_IDS_COMPARED], by_row_numbers)
    across = share_named(samples, header[:MAX_IDS_COMPARED], by_row_numbers)
    if down == across:
        return None
    return "columns" if down > across else "rows"


def _long(sheet: Sheet, values: str | None, decimal: str | None) -> Reading:
    sample, gene = _pick(sheet, LONG_SAMPLES, "samples"), _pick(sheet, LONG_GENES, "genes")
    rest = [i for i in range(len(sheet.header)) if i not in (sample, gene)]
    column = rest[0] if len(rest) == 1 else _pick(sheet, [canonical_name(values)] if values else LONG_VALUES, "values")
    numbers, text = _numbers(sheet, [column], decimal)
    (rows, samples), (places, genes) = (_codes(sheet, i) for i in (sample, gene))
    if text.any():
        _refuse_text(
            sheet, [column], text, [f"{genes[g]} in {samples[s]}" for g, s in zip(places, rows)], ("gene", "column")
        )
    check_size(len(samples) * len(genes))
    pairs = pd.DataFrame({"row": rows, "gene": places, "value": numbers[0]})[samples[rows] != ""]
    # A gene's second row in a sample becomes a second column, to be collapsed like any repeated gene.
    pairs["copy"] = pairs.groupby(["row", "gene"]).cumcount() if pairs.duplicated(["row", "gene"]).any() else 0
    twice = pairs["copy"].gt(0).groupby(pairs.row).mean().loc[lambda share: share > 0.4].index
    if len(twice):
        raise ValueError(f"Sample(s) {first_few(samples[twice])} are repeated. Keep one measurement of each.")
    columns, kept = pd.factorize(pairs["copy"] * len(genes) + pairs.gene)
    order, named = pd.factorize(pairs.row)
    X = np.full((len(named), len(kept)), np.nan)
    X[order, columns] = pairs.value
    table = pd.DataFrame(index=samples[named])
    for i, title in enumerate(sheet.header):
        if title in ("icgc_donor_id", "project_code", "icgc_specimen_id", "submitted_sample_id"):
            cells = sheet.table.column(i).take(pairs.drop_duplicates("row").index.to_numpy()).cast(pa.string())
            table["patient_id" if title == "icgc_donor_id" else title] = cells.to_pylist()
    return Reading(pd.DataFrame(X, table.index, genes[kept % len(genes)], copy=False), table)


def _codes(sheet: Sheet, column: int) -> tuple[np.ndarray, pd.Index]:
    """Return a column as codes and distinct values, cleaning each of those only once."""
    encoded = sheet.table.column(column).cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    codes, names = pd.factorize(pd.Index(Sheet([""], pa.table([encoded.dictionary], ["0"])).text(0), dtype=str))
    return codes[encoded.indices.to_numpy()], names


def read_sheet(sheet: Sheet, options: ReadOptions, columns: list[int] | None = None) -> Reading:
    """Read a table as a matrix either way round, deciding each column's role unless ``columns`` lists the values."""
    return wide_matrix(sheet, options.genes_in, options.samples, options.decimal, columns)


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Reading:
    """Read a table that is in memory as if it had been saved, with its index as the first column."""
    header = [str(frame.index.name or ""), *map(str, frame.columns)]
    columns = [pa.array(frame.index.astype(str)), *(pa.array(column) for _, column in frame.items())]
    sheet = Sheet(header, pa.table(columns, [str(i) for i in range(len(columns))]))
    return find_matrix(sheet, "", options.samples, options.genes_in, None, options.decimal)


def _read(source: Source) -> Reading:
    options = source.options
    own = None
    values = options.values
    if source.ends_with(*EXCEL):
        values = None
        titles = sheet_names(source.path)
        if len(titles) > 1 and sum(bool(SAMPLE_SHEETS.search(t)) for t in titles) == 1:
            own = read_table(source.path)
    samples = own if options.samples is None else options.samples
    return with_sample_table(
        find_matrix(source.sheet, source.path.stem, samples, options.genes_in, values, options.decimal), own
    )


LAYOUTS = [Layout("table", lambda source: True, _read)]
