"""GDC download folders: one file per sample, a sample sheet, and clinical XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.table import find_matrix
from xnorm.io.sheet import Sheet, naming, open_sheet
from xnorm.io.size import check_size
from xnorm.io.source import Source
from xnorm.io.tables import read_table, typed
from xnorm.matrix import first_few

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


def read_sample_file(path: Path, values: str | None = None) -> Reading:
    """Read one sample's STAR, miRNA, HTSeq or FPKM file."""
    name = path.name.split(".")[0]
    if kind_of(path.name) in ("star", "mirna"):
        return find_matrix(open_sheet(path, numbers=True), name, None, "rows", values, ".")
    # The older files have no header, so their first row has been read as one.
    sheet = open_sheet(path)
    rows = pd.DataFrame({"gene": [sheet.header[0], *sheet.text(0)], "value": [sheet.header[1], *sheet.text(1)]})
    return find_matrix(Sheet(["gene", name], pa.Table.from_pandas(rows)), name, None, "rows", None, ".")


def read_download(folder: Path, sheet_file: Path, values: str | None) -> Reading:
    """Read the files that a sample sheet lists. ``values`` names one of `KINDS`, or a column of the files."""
    sheet = read_table(sheet_file)
    if absent := {"File Name", "Sample ID", "Case ID"} - set(sheet):
        raise ValueError(f"{sheet_file.name} lacks the column(s) {first_few(sorted(absent))}.")
    files = {path.name.removesuffix(".gz"): path for path in folder.rglob("*") if path.is_file()}
    sheet["kind"], sheet["path"] = (
        sheet["File Name"].map(kind_of),
        sheet["File Name"].str.removesuffix(".gz").map(files),
    )
    kinds = sorted(sheet.dropna().kind.unique())
    if not kinds:
        raise ValueError(f"None of the expression files that {sheet_file.name} lists is in the folder.")
    if values not in kinds and (len(kinds) > 1 or values in KINDS):
        raise ValueError(f"It holds these kinds of file: {first_few(kinds)}. Pick one with values= (--values).")
    sheet, notes = sheet[sheet.kind == (values if values in kinds else kinds[0])].sort_values("File Name"), []
    if (lost := sheet.path.isna()).any():
        notes.append(f"{lost.sum():,} listed file(s) are not in the folder: {first_few(sheet['File Name'][lost], 2)}")
    for column in ("Sample ID", "Case ID"):
        sheet[column] = sheet[column].str.split(",").str[0]
    sheet = sheet[~lost]
    if (again := sheet["Sample ID"].duplicated()).any():
        notes.append(f"kept the first file by name of samples sequenced twice: {first_few(sheet['Sample ID'][again])}")
    sheet = sheet[~again].sort_values("Sample ID")
    for row, path in enumerate(sheet.path):
        with naming(path):
            one = read_sample_file(path, None if values in kinds else values)
            if row == 0:
                first, genes = one, one.expression.columns
                check_size(len(sheet) * len(genes))
                X = np.empty((len(sheet), len(genes)))
            if not one.expression.columns.equals(genes):
                raise ValueError(f"Its genes differ from those of {sheet.path.iloc[0].name}. It may be cut short.")
            X[row] = one.expression.to_numpy()[0]
    table = sheet.drop(columns=["kind", "path"]).set_index("Sample ID").rename(columns={"Case ID": "patient_id"})
    table.columns = table.columns.str.lower().str.replace(" ", "_")
    clinical_files = [path for name, path in sorted(files.items()) if re.search(r"clinical.*\.xml$", name)]
    patients = [read_clinical(path) for path in clinical_files]
    if patients:
        clinical = (
            pd.DataFrame(patients, dtype=str).drop_duplicates("bcr_patient_barcode").set_index("bcr_patient_barcode")
        )
        table = table.join(clinical.drop(columns=table.columns, errors="ignore"), on="patient_id")
    expression = pd.DataFrame(X, table.index, genes, copy=False)
    opened = [sheet_file, *sheet.path, *clinical_files]
    return Reading(expression, typed(table), first.annotation, notes, files=opened)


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


def _is_download(source: Source) -> bool:
    return source.is_folder and (
        any(source.path.glob("gdc_sample_sheet*.tsv"))
        or any(kind_of(p.name) for p in (*source.files, *source.path.glob("*/*")))
    )


def _read_download(source: Source) -> Reading:
    sheets = sorted(source.path.glob("gdc_sample_sheet*.tsv"))
    if not sheets:
        raise ValueError(
            "It holds GDC files but no gdc_sample_sheet*.tsv. Save the sheet from the GDC cart beside them."
        )
    if len(sheets) > 1:
        raise ValueError(f"It has several sample sheets: {first_few(p.name for p in sheets)}. Keep one.")
    return read_download(source.path, sheets[0], source.options.values)


LAYOUTS = [
    Layout("GDC download", _is_download, _read_download),
    Layout(
        "GDC file",
        lambda s: not s.is_folder and bool(kind_of(s.path.name)),
        lambda s: read_sample_file(s.path, s.options.values),
    ),
]
