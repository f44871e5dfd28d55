"""GDC downloads: one file per sample, a sample sheet, and clinical XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.long import pick_column
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.sheet import Sheet, naming, open_sheet
from xnorm.io.size import check_size
from xnorm.io.source import ReadOptions, Source
from xnorm.io.tables import read_table, typed
from xnorm.matrix import first_few

SAMPLE_SHEET = "gdc_sample_sheet*.tsv"
# The first column of a STAR or miRNA file, and the column of values taken by default.
DEFAULT_COLUMNS = {"geneid": "unstranded", "mirnaid": "readcount"}
KINDS = {
    "star": r"star_gene_counts\.tsv",
    "mirna": r"mirnas\.quantification\.txt",
    "htseq": r"htseq[._]counts",
    "fpkm": r"FPKM\.txt",
    "fpkm-uq": r"FPKM-UQ\.txt",
}
RENAMED = {
    "age_at_initial_pathologic_diagnosis": "age",
    "gender": "sex",
    "pathologic_stage": "stage",
    "breast_carcinoma_estrogen_receptor_status": "er",
}


def kind_of(name: str) -> str | None:
    """Return the kind of expression file that the GDC gives this name, if any."""
    return next((kind for kind, ending in KINDS.items() if re.search(rf"{ending}(\.gz)?$", name)), None)


def _has_gdc_name(source: Source) -> bool:
    return not source.is_folder and kind_of(source.path.name) is not None


def _has_gdc_columns(source: Source) -> bool:
    names = source.column_names
    return bool(names) and DEFAULT_COLUMNS.get(names[0]) in names


def _read_sample_file(source: Source) -> Reading:
    """Read one sample's STAR, miRNA, HTSeq or FPKM file."""
    sample = source.path.name.split(".")[0] if _has_gdc_name(source) else source.stem
    options = ReadOptions(genes_in="rows", decimal=source.options.decimal)
    if kind_of(source.path.name) in ("htseq", "fpkm", "fpkm-uq"):
        # These older files have no header, so their first row has been read as one.
        sheet = open_sheet(source.path)
        columns = {str(i): [sheet.header[i], *sheet.text(i)] for i in (0, 1)}
        return read_sheet(Sheet(["gene", sample], pa.table(columns)), options, [1])
    if not _has_gdc_columns(source):
        return read_sheet(source.sheet, options)

    names = source.column_names
    value_column = pick_column(source.sheet, [source.value_column or DEFAULT_COLUMNS[names[0]]])
    id_columns = [0, 1] if names[1] == "genename" else [0]
    sheet = source.sheet.select([*id_columns, value_column])
    sheet.header[-1] = sample
    return read_sheet(sheet, options, [len(id_columns)])


def _is_download(source: Source) -> bool:
    if not source.is_folder:
        return False
    paths = [*source.files, *source.path.glob("*/*")]
    return any(source.path.glob(SAMPLE_SHEET)) or any(kind_of(path.name) for path in paths)


def _read_download(source: Source) -> Reading:
    """Read the files that a sample sheet lists. The option ``values`` names one of `KINDS`, or a column."""
    sheet_file = _sample_sheet_file(source.path)
    files = {path.name.removesuffix(".gz"): path for path in source.path.rglob("*") if path.is_file()}
    notes: list[str] = []
    listed = _files_of_one_kind(sheet_file, files, source.options.values)
    listed = _one_file_per_sample(listed, notes)

    value_column = None if source.options.values in KINDS else source.options.values
    reading = _stack(listed.path.tolist(), ReadOptions(values=value_column, decimal="."))
    table = listed.drop(columns=["kind", "path"]).set_index("Sample ID").rename(columns={"Case ID": "patient_id"})
    table.columns = table.columns.str.lower().str.replace(" ", "_")
    clinical_files = [path for name, path in sorted(files.items()) if re.search(r"clinical.*\.xml$", name)]

    reading.expression.index = table.index
    reading.samples = typed(_with_patients(table, clinical_files))
    reading.notes = notes
    reading.files = [sheet_file, *listed.path, *clinical_files]
    return reading


def _sample_sheet_file(folder: Path) -> Path:
    paths = sorted(folder.glob(SAMPLE_SHEET))
    if not paths:
        raise ValueError(f"It holds GDC files but no {SAMPLE_SHEET}. Save the sheet from the GDC cart beside them.")
    if len(paths) > 1:
        raise ValueError(f"It has several sample sheets: {first_few(path.name for path in paths)}. Keep one.")
    return paths[0]


def _files_of_one_kind(sheet_file: Path, files: dict[str, Path], values: str | None) -> pd.DataFrame:
    """Return the sample sheet's rows for one kind of file, with each file's path if it is there."""
    listed = read_table(sheet_file)
    absent = {"File Name", "Sample ID", "Case ID"} - set(listed)
    if absent:
        raise ValueError(f"{sheet_file.name} lacks the column(s) {first_few(sorted(absent))}.")
    listed["kind"] = listed["File Name"].map(kind_of)
    listed["path"] = listed["File Name"].str.removesuffix(".gz").map(files)

    kinds = sorted(listed.dropna().kind.unique())
    if not kinds:
        raise ValueError(f"None of the expression files that {sheet_file.name} lists is in the folder.")
    if values in kinds:
        return listed[listed.kind == values]
    if len(kinds) > 1 or values in KINDS:
        raise ValueError(f"It holds these kinds of file: {first_few(kinds)}. Pick one with values= (--values).")
    return listed[listed.kind == kinds[0]]


def _one_file_per_sample(listed: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    listed = listed.sort_values("File Name")
    for column in ("Sample ID", "Case ID"):
        listed[column] = listed[column].str.split(",").str[0]

    lost = listed["File Name"][listed.path.isna()]
    if len(lost):
        notes.append(f"{len(lost):,} listed file(s) are not in the folder: {first_few(lost, 2)}")
    listed = listed.drop(lost.index)

    repeated = listed["Sample ID"][listed["Sample ID"].duplicated()]
    if len(repeated):
        notes.append(f"kept the first file by name of samples sequenced twice: {first_few(repeated)}")
    return listed.drop(repeated.index).sort_values("Sample ID")


def _stack(paths: list[Path], options: ReadOptions) -> Reading:
    """Read files that list the same genes into one matrix, with a row for each."""
    with naming(paths[0]):
        first = _read_sample_file(Source(paths[0], options))
    genes = first.expression.columns
    check_size(len(paths) * len(genes))
    X = np.empty((len(paths), len(genes)))
    X[0] = first.expression.to_numpy()[0]
    for row, path in enumerate(paths[1:], start=1):
        with naming(path):
            expression = _read_sample_file(Source(path, options)).expression
            if not expression.columns.equals(genes):
                raise ValueError(f"Its genes differ from those of {paths[0].name}. It may be cut short.")
        X[row] = expression.to_numpy()[0]
    return Reading(pd.DataFrame(X, columns=genes, copy=False), annotation=first.annotation)


def _with_patients(table: pd.DataFrame, clinical_files: list[Path]) -> pd.DataFrame:
    if not clinical_files:
        return table
    patients = pd.DataFrame([read_clinical(path) for path in clinical_files], dtype=str)
    patients = patients.drop_duplicates("bcr_patient_barcode").set_index("bcr_patient_barcode")
    return table.join(patients.drop(columns=table.columns, errors="ignore"), on="patient_id")


def read_clinical(path: Path) -> dict[str, str]:
    """Read one patient's clinical XML. ``vital_status`` and ``os_days`` take in every follow-up."""
    try:
        patient = ElementTree.parse(path).find("{*}patient")
    except ElementTree.ParseError as error:
        raise ValueError(f"{path.name} is damaged: {error}.") from None
    if patient is None or not patient.findtext("{*}bcr_patient_barcode"):
        raise ValueError(f"{path.name} describes no patient.")

    def everywhere(tag: str) -> list[str]:
        return [element.text.strip() for element in patient.iterfind(f".//{{*}}{tag}") if element.text]

    own = [element for element in (*patient, *patient.iterfind("{*}stage_event//*")) if len(element) == 0]
    fields = {element.tag.rpartition("}")[2]: (element.text or "").strip() for element in own}
    if "Dead" in everywhere("vital_status"):
        fields["vital_status"] = "Dead"
    tag = "days_to_death" if fields.get("vital_status") == "Dead" else "days_to_last_followup"
    fields["os_days"] = max(filter(re.compile(r"-?\d+").fullmatch, everywhere(tag)), key=int, default="")
    return {RENAMED.get(name, name): value for name, value in fields.items()}


LAYOUTS = [
    Layout("GDC download", _is_download, _read_download),
    Layout("GDC file", _has_gdc_name, _read_sample_file),
]
# Tried later, since it has to open the table.
RENAMED_FILE = Layout("GDC file under another name", _has_gdc_columns, _read_sample_file)
