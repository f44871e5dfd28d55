"""The addresses of cBioPortal, GEO, UCSC Xena and the GDC.

Each function downloads what a cohort needs and returns the arguments for `read_cohort`.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from xnorm.io.archives import unpack
from xnorm.io.download import NotOnPortalError, cache_folder, download, get
from xnorm.io.sheet import text_lines
from xnorm.io.write import write_table

GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GDC = "https://api.gdc.cancer.gov"
GDC_FIELDS = (
    "file_name,md5sum,cases.submitter_id,cases.primary_site,cases.samples.submitter_id,cases.samples.sample_type"
)
GDC_FILES = {
    "": {"analysis.workflow_type": "STAR - Counts", "data_type": "Gene Expression Quantification"},
    "mirna": {"data_type": "miRNA Expression Quantification"},
}


def fetch_file(url: str) -> Path:
    """Download any address into the cache."""
    return download(url, "files/" + re.sub(r"[^\w.-]", "_", url.partition("://")[2]))


def protein_atlas_file() -> Path:
    """Download the Human Protein Atlas's table of genes."""
    table = cache_folder() / "files" / "proteinatlas.tsv"
    if not table.exists():
        archive = fetch_file("https://www.proteinatlas.org/download/proteinatlas.tsv.zip")
        with tempfile.TemporaryDirectory(dir=table.parent) as folder:
            unpack(archive, Path(folder))
            Path(folder, table.name).replace(table)
    return table


def cbioportal(name: str) -> dict[str, Any]:
    """Fetch ``study`` or ``study/expression_file``."""
    study, _, file = name.partition("/")
    archive = download(f"https://datahub.assets.cbioportal.org/{study}.tar.gz", f"cbioportal/{study}.tar.gz")
    return {"path": archive, "values": file or None}


def geo(name: str, symbols: bool = True) -> dict[str, Any]:
    """Fetch ``GSE2034`` or ``GSE4922-GPL96``, with its platform's annotation where GEO has one."""
    series = name.partition("-")[0]
    folder, file = f"{GEO}/series/{_stub(series)}/{series}/matrix", f"{name}_series_matrix.txt.gz"
    try:
        path = download(f"{folder}/{file}", f"geo/{file}")
    except NotOnPortalError:
        if parts := sorted(set(re.findall(rf"{series}-GPL\d+", get(f"{folder}/").text))):
            raise ValueError(f"{series} spans several platforms. Fetch one of: {', '.join(parts)}.") from None
        raise
    with text_lines(path) as lines:
        platform = next((re.findall(r"GPL\d+", line) for line in lines if line.startswith("!Sample_platform_id")), [])
    if not (symbols and platform):
        return {"path": path}
    file = f"{platform[0]}.annot.gz"
    absent = cache_folder() / "geo" / f"{file}.absent"  # remembered, so that a second load needs no network
    try:
        url = f"{GEO}/platforms/{_stub(platform[0])}/{platform[0]}/annot/{file}"
        return {"path": path, "gene_map": None if absent.exists() else download(url, f"geo/{file}")}
    except NotOnPortalError:
        absent.touch()
        return {"path": path}


def _stub(accession: str) -> str:
    return re.sub(r"\d{1,3}$", "nnn", accession)


def xena_file(name: str) -> Path:
    """Fetch ``hub/dataset``, which the hub may hold only without .gz."""
    hub, _, dataset = name.partition("/")
    url, place = f"https://{hub}.xenahubs.net/download/{dataset}", f"xena/{name}"
    if (cache_folder() / place).is_file():
        return download(url, place)
    try:
        return download(f"{url}.gz", f"{place}.gz")
    except NotOnPortalError:
        return download(url, place)


def xena(name: str) -> dict[str, Any]:
    """Fetch ``hub/dataset``, with the clinical matrix of a TCGA cohort."""
    found = {"path": xena_file(name), "genes_in": "rows"}
    if cohort := re.match(r"tcga/TCGA\.(\w+)\.sampleMap/", name):
        found["samples"] = xena_file(f"{cohort[0]}{cohort[1]}_clinicalMatrix")
    return found


def gdc(name: str) -> dict[str, Any]:
    """Fetch the STAR counts of ``TCGA-BRCA``, or ``TCGA-BRCA/mirna``, with the clinical XML."""
    project, _, assay = name.partition("/")
    if assay not in GDC_FILES:
        raise ValueError(f"A GDC project is {project} for mRNA or {project}/mirna, not {name}.")
    place = f"gdc/{project}{assay and '-'}{assay}"
    sheet = cache_folder() / place / "gdc_sample_sheet.tsv"
    if not sheet.exists():  # it is written last, so it marks a finished download
        advice = (
            f"Download the files of {project} from the GDC portal, and save their sample sheet beside them as {sheet}"
        )
        files = list(_gdc_files(project, GDC_FILES[assay], advice))
        if not files:
            raise ValueError(f"The GDC lists no open expression files for {project}.")
        clinical = list(_gdc_files(project, {"data_type": "Clinical Supplement", "data_format": "BCR XML"}, advice))
        for file in tqdm(files + clinical, desc=name, unit="file", delay=1, leave=False):
            download(f"{GDC}/data/{file['id']}", f"{place}/{Path(file['file_name']).name}", file["md5sum"])
        rows = [
            (
                file["id"],
                Path(file["file_name"]).name,
                case["submitter_id"],
                case.get("primary_site"),
                sample["submitter_id"],
                sample.get("sample_type"),
            )
            for file in files
            for case in file["cases"][:1]
            for sample in case["samples"][:1]
        ]
        columns = ["File ID", "File Name", "Case ID", "Primary Site", "Sample ID", "Sample Type"]
        write_table(pd.DataFrame(rows, columns=columns), sheet, index=False)
    return {"path": sheet.parent, "gene_map": None if assay else "gene_name"}


def _gdc_files(project: str, wanted: dict[str, str], advice: str) -> Iterator[dict]:
    wanted = wanted | {"cases.project.project_id": project, "access": "open"}
    filters = {"op": "and", "content": [{"op": "in", "content": {"field": f, "value": [v]}} for f, v in wanted.items()]}
    query, start, total = {"filters": json.dumps(filters), "fields": GDC_FIELDS, "size": 500, "sort": "file_id"}, 0, 1
    while start < total:
        page = get(f"{GDC}/files", advice, params=query | {"from": start}).json()["data"]
        start, total = start + len(page["hits"]), page["pagination"]["total"]
        if not page["hits"] and start < total:
            raise ConnectionError(f"The GDC listed only {start} of {total} files. Try again.")
        yield from page["hits"]
