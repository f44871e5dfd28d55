"""Read a cohort: open the source, recognize its layout, read it, join the samples, and clean the gene ids."""

from pathlib import Path

import pandas as pd

from xnorm.cohort import Cohort
from xnorm.io import tables
from xnorm.io.gene_rows import tidy_genes
from xnorm.io.joining import index_as_column
from xnorm.io.layouts import Reading, read_source
from xnorm.io.layouts.samples import add_columns, own_table
from xnorm.io.sample_ids import restore_barcodes
from xnorm.io.sheet import naming
from xnorm.io.source import ReadOptions, Source
from xnorm.matrix import refuse_repeats


def read_cohort(
    path: str | Path,
    samples: str | Path | pd.DataFrame | None = None,
    *,
    genes_in: str | None = None,
    gene_map: str | Path | None = None,
    values: str | None = None,
    decimal: str | None = None,
    scale: str | None = None,
    human_symbols: bool = False,
) -> Cohort:
    """Read expression values and their sample table. docs/formats.md lists the formats and rules.

    Parameters
    ----------
    path : str or Path
        A table (CSV, TSV, their .gz, Excel or Parquet), a tool's or a portal's file, or a folder or archive:
        one file per sample, a cBioPortal study, a GDC download, or ``expression.*`` beside ``samples.*``.
    samples : path or DataFrame, optional
        A table with one row per sample. Its columns are added to any that the source has.
    genes_in : {"rows", "columns"}, optional
        Needed only where neither the sample table nor the ids settle it.
    gene_map : path or column name, optional
        A GPL annotation, probe map or two-column file, or a column beside the values, that
        gives each id's gene symbol.
    values : str, optional
        Which values to take where there are several: a sheet, a column, a study's file, or an
        h5ad file's layer or ``raw``.
    decimal : {".", ","}, optional
        Needed only where a number such as 1,234 could be read both ways.
    scale : str, optional
        The values' scale, if `infer_scale` would get it wrong.
    human_symbols : bool
        Read mouse or rat symbols, such as ``Esr1``, as the human genes of that spelling.

    Returns
    -------
    Cohort
        Its ``notes`` say what was dropped or collapsed, and its ``files`` are those that were opened.

    Examples
    --------
    >>> from xnorm.paths import DATA
    >>> folder = DATA / "cohorts" / "brca_gse1992"
    >>> read_cohort(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
    <Cohort brca_gse1992: 124 samples x 7,106 genes, log-ratio>
    """
    options = ReadOptions(_sample_table(samples), genes_in, values, decimal, gene_map)
    source = Source(Path(path).expanduser(), options)
    reading = read_source(source)
    scale = scale or reading.scale

    with naming(source.path):
        table = _join_samples(reading, options.samples)
        reading.expression.index = table.index
        mapping = _mapping(gene_map, reading)
        X = tidy_genes(reading.expression, mapping, reading.notes, scale=scale, human_symbols=human_symbols)
        files = _opened_files(source, reading, samples, gene_map)
        return Cohort(
            X,
            table.rename_axis(None),
            scale,
            _name(source),
            tuple(reading.notes),
            files=files,
            scale_stated=bool(scale),
        )


def _sample_table(samples: str | Path | pd.DataFrame | None) -> pd.DataFrame | None:
    if samples is None:
        return None
    if isinstance(samples, pd.DataFrame):
        return index_as_column(samples)
    return tables.read_table(Path(samples).expanduser())


def _join_samples(reading: Reading, given_table: pd.DataFrame | None) -> pd.DataFrame:
    """Return one row per sample, with the source's own columns and then the user's."""
    ids = restore_barcodes(reading.expression.index)
    if "" in ids:
        raise ValueError("A sample has values but no id.")
    refuse_repeats(ids, "sample", "Give each sample its own id, or keep one copy.")
    table = own_table(reading, ids)
    if given_table is None:
        return table
    return add_columns(table, given_table, reading.notes)


def _mapping(gene_map: str | Path | None, reading: Reading) -> pd.Series | None:
    if gene_map is None:
        return None
    if gene_map in reading.annotation:
        return tables.gene_map(reading.expression.columns, reading.annotation[str(gene_map)])
    return tables.read_gene_map(Path(gene_map).expanduser())


def _name(source: Source) -> str:
    """Name a cohort after its file, or after its folder if the file is just called expression."""
    if source.stem == "expression":
        return source.path.resolve().parent.name
    return source.stem


def _opened_files(
    source: Source, reading: Reading, samples: str | Path | pd.DataFrame | None, gene_map: str | Path | None
) -> tuple[Path, ...]:
    """List the files behind a cohort, once each and with links resolved."""
    files = list(reading.files)
    if not source.is_folder:
        files.insert(0, source.path)
    if isinstance(samples, str | Path):
        files.append(Path(samples))
    if gene_map is not None and gene_map not in reading.annotation:
        files.append(Path(gene_map))
    return tuple(dict.fromkeys(file.expanduser().resolve() for file in files))
