"""Read a cohort from any supported file, folder or archive."""

import itertools
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from xnorm.cohort import Cohort
from xnorm.io import archives, cbioportal, gct, gdc, geo, h5ad, tables
from xnorm.io.find_matrix import Reading, find_matrix
from xnorm.io.identifiers import restore_barcodes, tidy_genes
from xnorm.io.joining import index_as_column, join_samples
from xnorm.io.sheet import EXCEL, SAMPLE_SHEETS, naming, open_sheet, sheet_names, text_lines
from xnorm.labels import canonical_name
from xnorm.matrix import first_few, refuse_repeats

ENDINGS = r"(?i)(\.(gz|tgz|tar|zip|csv|tsv|txt|tab|gct|parquet|h5ad|xls[xm]?|ods))+$"


def read_cohort(
    path: str | Path,
    samples: str | Path | pd.DataFrame | None = None,
    *,
    genes_in: str | None = None,
    gene_map: str | Path | None = None,
    values: str | None = None,
    decimal: str | None = None,
    scale: str | None = None,
) -> Cohort:
    """Read expression values and their sample table. docs/formats.md lists the formats and rules.

    Parameters
    ----------
    path : str or Path
        A table (CSV, TSV, their .gz, Excel, Parquet, GCT, h5ad, featureCounts, GEO, Xena or a
        long table), or a folder or archive: a cBioPortal study, a GDC download, or
        ``expression.*`` beside ``samples.*``.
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
    path = Path(path).expanduser()
    given_table = _sample_table(samples)
    with naming(path):
        reading = _read(path, given_table, genes_in, values, decimal)
        X = reading.expression
        notes = reading.notes
        ids = restore_barcodes(X.index)
        if "" in ids:
            raise ValueError("A sample has values but no id.")
        refuse_repeats(ids, "sample", "Give each sample its own id, or keep one copy.")

        table = _own_table(reading, ids)
        if given_table is not None:
            table = _with_columns(table, given_table, notes)
        X.index = table.index
        X = tidy_genes(X, _mapping(gene_map, reading), notes)

        name = re.sub(ENDINGS, "", path.resolve().name)
        if name == "expression":
            name = path.resolve().parent.name
        files = _opened_files(path, reading, samples, gene_map)
        scale = scale or reading.scale
        return Cohort(X, table.rename_axis(None), scale, name, tuple(notes), files=files, scale_stated=bool(scale))


def _opened_files(path: Path, reading: Reading, samples: Any, gene_map: str | Path | None) -> tuple[Path, ...]:
    """List the files behind a cohort, once each and with links resolved. An archive stands for its contents."""
    files = [path]
    if path.is_dir():
        files = list(reading.files)
    if isinstance(samples, str | Path):
        files.append(Path(samples))
    if gene_map is not None and gene_map not in reading.annotation:
        files.append(Path(gene_map))
    return tuple(dict.fromkeys(file.expanduser().resolve() for file in files))


def _sample_table(samples: str | Path | pd.DataFrame | None) -> pd.DataFrame | None:
    if samples is None:
        return None
    if isinstance(samples, pd.DataFrame):
        return index_as_column(samples)
    return tables.read_table(Path(samples).expanduser())


def _own_table(reading: Reading, ids: pd.Index) -> pd.DataFrame:
    """Return what the matrix's own file says about its samples, under their cleaned ids."""
    if reading.samples is None:
        return pd.DataFrame(index=ids)
    return reading.samples.set_axis(ids)


def _with_columns(table: pd.DataFrame, extra: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Join the columns of ``extra`` on, replacing those of the same name."""
    added = join_samples(table.index, extra, notes)
    is_from_file = "delimiter" in extra.attrs  # and so all text, whereas a user's DataFrame has its types
    added = tables.typed(added) if is_from_file else tables.with_missing_values(added)
    own = [name for name in table if canonical_name(name) not in map(canonical_name, added.columns)]
    return pd.concat([table[own].set_axis(added.index), added], axis=1)


def _mapping(gene_map: str | Path | None, reading: Reading) -> pd.Series | None:
    if gene_map is None:
        return None
    if gene_map in reading.annotation:
        return tables.gene_map(reading.expression.columns, reading.annotation[str(gene_map)])
    return tables.read_gene_map(Path(gene_map).expanduser())


def _read(path: Path, samples: Any, genes_in: str | None, values: str | None, decimal: str | None) -> Reading:
    name = path.name.lower()
    if name.endswith(archives.ENDINGS):
        with tempfile.TemporaryDirectory() as folder:
            archives.unpack(path, Path(folder))
            return _read(Path(folder), samples, genes_in, values, decimal)
    if path.is_dir():
        return _read_folder(path, samples, genes_in, values, decimal)
    if name.endswith(".h5ad"):
        return h5ad.read_h5ad(path, values)
    if gdc.kind_of(path.name):
        return gdc.read_sample_file(path, values)
    if name.endswith(EXCEL):
        titles = sheet_names(path)
        own = (
            tables.read_table(path)
            if len(titles) > 1 and sum(bool(SAMPLE_SHEETS.search(t)) for t in titles) == 1
            else None
        )
        sheet = open_sheet(path, True, decimal, values)
        return _joined(find_matrix(sheet, path.stem, own if samples is None else samples, genes_in, None, decimal), own)
    if not name.endswith(".parquet"):
        with text_lines(path) as lines:
            first, second = [*itertools.islice(lines, 2), "", ""][:2]
        if first.startswith("!Series_"):
            return geo.read_series_matrix(path)
        if first.startswith(("^PLATFORM", "^Annotation")):
            raise ValueError(
                "It is a platform annotation, with no expression values. Pass it as gene_map (--gene-map)."
            )
        if first.startswith(("#1.2", "#1.3")):
            return gct.read_gct(path, first, second, decimal)
    return find_matrix(open_sheet(path, True, decimal), path.stem, samples, genes_in, values, decimal)


def _joined(reading: Reading, table: pd.DataFrame | None) -> Reading:
    """Add the sample table that came with a matrix."""
    if table is not None:
        own = _own_table(reading, restore_barcodes(reading.expression.index))
        table.attrs.setdefault("delimiter", "\t")
        reading.samples = _with_columns(own, table, reading.notes)
        reading.expression.index = reading.samples.index
    return reading


def _read_folder(folder: Path, samples: Any, genes_in: str | None, values: str | None, decimal: str | None) -> Reading:
    if sheets := sorted(folder.glob("gdc_sample_sheet*.tsv")):
        if len(sheets) > 1:
            raise ValueError(f"It has several sample sheets: {first_few(p.name for p in sheets)}. Keep one.")
        return gdc.read_download(folder, sheets[0], values)
    if cbioportal.is_study(folder):
        file, table = cbioportal.expression_file(folder, values), cbioportal.clinical_table(folder)
        with naming(file):
            reading = _joined(_read(file, None, "rows", None, decimal), table)
        reading.scale = "z-scores" if "zscore" in file.name.lower() else ""
        reading.files = [file, *cbioportal.meta_files(folder), *cbioportal.clinical_files(folder)]
        return reading
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    if any(gdc.kind_of(path.name) for path in (*files, *folder.glob("*/*"))):
        raise ValueError(
            "It holds GDC files but no gdc_sample_sheet*.tsv. Save the sheet from the GDC cart beside them."
        )
    sheets = [path for path in files if path.name.lower().startswith("samples.")]
    found = [path for path in files if path.name.lower().startswith("expression.")] or [
        p for p in files if p not in sheets
    ]
    if len(found) != 1 or len(sheets) > 1:
        raise ValueError(
            "A cohort folder holds one expression.* and one samples.* file, a cBioPortal study or a GDC download. "
            f"This one has {first_few(path.name for path in files) or 'no files'}."
        )
    table = tables.read_table(sheets[0]) if sheets else None
    with naming(found[0]):
        reading = _joined(_read(found[0], table if samples is None else samples, genes_in, values, decimal), table)
    reading.files = [*found, *sheets]
    return reading
