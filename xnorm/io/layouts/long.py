"""Long tables, with one row for each sample and gene, as in ICGC's exp_seq files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.header import clean
from xnorm.io.layouts.base import Reading
from xnorm.io.layouts.wide import refuse_no_rows
from xnorm.io.sheet import Sheet
from xnorm.io.size import check_size
from xnorm.io.source import ReadOptions
from xnorm.io.values import read_values
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

# Canonical column names, the preferred ones first.
SAMPLE_COLUMNS = ("icgcsampleid", "sampleid", "sample", "samplename")
GENE_COLUMNS = ("geneid", "gene", "genesymbol", "symbol", "hugosymbol", "genename", "probeid")
VALUE_COLUMNS = (
    *("normalizedreadcount", "normalizedexpressionvalue", "value", "expression"),
    *("tpm", "fpkm", "count", "counts", "rawreadcount"),
)
ICGC_SAMPLE_COLUMNS = {
    "icgc_donor_id": "patient_id",
    "project_code": "project_code",
    "icgc_specimen_id": "icgc_specimen_id",
    "submitted_sample_id": "submitted_sample_id",
}
MAX_COLUMNS = 40
REPEATED_SAMPLE_SHARE = 0.4  # of a sample's rows; fewer repeats than this are repeated genes


def is_long(names: list[str]) -> bool:
    """Tell whether a canonical header has a column of samples and one of genes."""
    has_samples = not set(names).isdisjoint(SAMPLE_COLUMNS)
    has_genes = not set(names).isdisjoint(GENE_COLUMNS)
    return has_samples and has_genes and len(names) < MAX_COLUMNS


def pick_column(sheet: Sheet, wanted: Sequence[str]) -> int:
    """Return the position of the first wanted column that the sheet has, in any letter case."""
    names = [canonical_name(title) for title in sheet.header]
    for name in map(canonical_name, wanted):
        if name in names:
            return names.index(name)
    raise ValueError(f"Name its column of values with values= (--values). It has {first_few(sheet.header, 30)}.")


def read_long(sheet: Sheet, options: ReadOptions) -> Reading:
    """Spread a long table into a matrix."""
    refuse_no_rows(sheet)
    sample_column = pick_column(sheet, SAMPLE_COLUMNS)
    gene_column = pick_column(sheet, GENE_COLUMNS)
    others = [i for i in range(len(sheet.header)) if i not in (sample_column, gene_column)]
    value_column = others[0] if len(others) == 1 else pick_column(sheet, _wanted_values(options))
    sample_codes, samples = _encode(sheet, sample_column)
    gene_codes, genes = _encode(sheet, gene_column)
    check_size(len(samples) * len(genes))

    def locate(row: int, column: int) -> str:
        return f"gene {genes[gene_codes[row]]!r}, sample {samples[sample_codes[row]]!r}"

    values = read_values(sheet, [value_column], options.decimal, locate)[0]
    rows = pd.DataFrame({"sample": sample_codes, "gene": gene_codes, "value": values})
    has_sample = samples[sample_codes] != ""
    n_orphans = np.isfinite(values[~has_sample]).sum()
    rows = rows[has_sample]

    # A gene's second row in a sample becomes a second column, to be collapsed like any repeated gene.
    copy_numbers = _copy_numbers(rows, samples)
    column_positions, column_codes = pd.factorize(copy_numbers * len(genes) + rows["gene"])
    row_positions, row_codes = pd.factorize(rows["sample"])
    check_size(len(row_codes) * len(column_codes))
    X = np.full((len(row_codes), len(column_codes)), np.nan)
    X[row_positions, column_positions] = rows["value"]

    table = _sample_table(sheet, rows.drop_duplicates("sample").index, samples[row_codes])
    expression = pd.DataFrame(X, table.index, genes[column_codes % len(genes)], copy=False)
    reading = Reading(expression, table)
    unused = [sheet.header[i] for i in others if i != value_column and sheet.header[i] not in ICGC_SAMPLE_COLUMNS]
    if any(unused):
        reading.notes.append(f"took the values in {sheet.header[value_column]!r}, and left out {first_few(unused)}")
    if n_orphans:
        reading.notes.append(f"dropped {n_orphans:,} row(s) with a blank sample id")
    return reading


def _wanted_values(options: ReadOptions) -> Sequence[str]:
    if options.values:
        return [options.values]
    return VALUE_COLUMNS


def _encode(sheet: Sheet, column: int) -> tuple[np.ndarray, pd.Index]:
    """Return a column as codes and distinct values, cleaning each of those only once."""
    cells = sheet.table.column(column).cast(pa.string()).fill_null("")
    encoded = cells.combine_chunks().dictionary_encode()
    cleaned = pd.Index([clean(cell) for cell in encoded.dictionary.to_pylist()], dtype=str)
    codes, names = pd.factorize(cleaned)
    return codes[encoded.indices.to_numpy()], names


def _copy_numbers(rows: pd.DataFrame, samples: pd.Index) -> pd.Series:
    """Count the earlier rows of each row's sample and gene, and refuse a sample that is there twice."""
    if not rows.duplicated(["sample", "gene"]).any():
        return pd.Series(0, rows.index)
    copy_numbers = rows.groupby(["sample", "gene"]).cumcount()
    repeated_share = (copy_numbers > 0).groupby(rows["sample"]).mean()
    repeated = repeated_share.index[repeated_share > REPEATED_SAMPLE_SHARE]
    if len(repeated):
        raise ValueError(f"Sample(s) {first_few(samples[repeated])} are repeated. Keep one measurement of each.")
    return copy_numbers


def _sample_table(sheet: Sheet, first_rows: pd.Index, ids: pd.Index) -> pd.DataFrame:
    table = pd.DataFrame(index=ids)
    for i, title in enumerate(sheet.header):
        if title in ICGC_SAMPLE_COLUMNS:
            cells = sheet.table.column(i).take(first_rows.to_numpy())
            table[ICGC_SAMPLE_COLUMNS[title]] = cells.cast(pa.string()).to_pylist()
    return table
