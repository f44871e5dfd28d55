"""cBioPortal study folders."""

import re
from pathlib import Path

import pandas as pd

from xnorm.io import layouts
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.source import Source
from xnorm.io.tables import read_table
from xnorm.matrix import first_few


def is_study(folder: Path) -> bool:
    """Tell whether a folder is laid out as a cBioPortal study."""
    return any(folder.glob("meta_*.txt")) or any(folder.glob("data_clinical*.txt"))


def meta_files(folder: Path) -> list[Path]:
    """Return the files that describe a study's data files."""
    return sorted(folder.glob("meta_*.txt"))


def clinical_files(folder: Path) -> list[Path]:
    """Return a study's sample file and patient file, where it has them."""
    paths = [folder / "data_clinical_sample.txt", folder / "data_clinical_patient.txt"]
    return [path for path in paths if path.exists()]


def expression_file(folder: Path, values: str | None) -> Path:
    """Pick a study's expression file: the one named, else the only one, preferring values to z-scores."""
    declared = _declared_expression_files(folder)
    data_files = sorted(folder.glob("data_*"))
    files = [path for path in data_files if path.name in declared or path.name.startswith(("data_mrna", "data_expr"))]
    if not files:
        expected = f" Its meta files name {first_few(sorted(declared))}." if declared else ""
        raise ValueError(f"The study folder has no expression file.{expected} Fetch the whole study.")

    if values is None:
        fitting = [path for path in files if not re.search("(?i)zscore|mirna", path.name)] or files
    else:
        fitting = [path for path in files if values in (path.name, path.name.split(".")[0])]
    if len(fitting) != 1:
        raise ValueError(f"Pick one of its files with values= (--values): {first_few((p.name for p in files), 20)}.")
    return fitting[0]


def _declared_expression_files(folder: Path) -> set[str]:
    names = set()
    for meta_file in meta_files(folder):
        fields = {}
        for line in meta_file.read_text(encoding="utf-8-sig").splitlines():
            key, _, value = line.partition(":")
            fields[key] = value.strip()
        if fields.get("genetic_alteration_type") == "MRNA_EXPRESSION":
            names.add(Path(fields.get("data_filename", "")).name)
    return names


def clinical_table(folder: Path) -> pd.DataFrame | None:
    """Return the study's sample table as text, with each sample's patient columns joined on."""
    tables = [read_table(path) for path in clinical_files(folder)]
    if len(tables) < 2:
        return tables[0] if tables else None
    if not all("PATIENT_ID" in table for table in tables):
        raise ValueError("Both clinical files need a PATIENT_ID column.")
    return tables[0].merge(tables[1], "left", "PATIENT_ID", suffixes=("", "_OF_PATIENT")).fillna("")


def _read_study(source: Source) -> Reading:
    folder = source.path
    file = expression_file(folder, source.options.values)
    reading = layouts.read_source(source.at(file, samples=None, genes_in="rows", values=None))
    reading = with_sample_table(reading, clinical_table(folder))
    if "zscore" in file.name.lower():
        reading.scale = "z-scores"
    reading.files = [file, *meta_files(folder), *clinical_files(folder)]
    return reading


LAYOUTS: list[Layout] = [
    Layout("cBioPortal study", lambda source: source.is_folder and is_study(source.path), _read_study)
]
