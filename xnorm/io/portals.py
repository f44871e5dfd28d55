"""The addresses of cBioPortal, GEO, UCSC Xena and the GDC.

Each portal's function downloads what a cohort needs and returns it as a `Fetched`.
"""

import gzip
import itertools
import json
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from tqdm import tqdm

from xnorm.cohort import Cohort
from xnorm.io.archives import unpack
from xnorm.io.download import NotOnPortalError, RefusedError, cache_folder, download, get_json, get_text
from xnorm.io.read import read_cohort
from xnorm.io.sheet import naming, text_lines
from xnorm.io.write import replacing, write_table

# How each portal's ids look, so that they need no prefix.
ID_PATTERNS = {
    "geo": r"GSE\d+(-GPL\d+)?",
    "gdc": r"[A-Z][A-Z0-9_]+(-[A-Z0-9_]+)+(/\w+)?",
    "xena": r"(tcga|toil|gdc|icgc|pancanatlas)/[\w./+-]+",
    "cbioportal": r"[a-z0-9]+(_[a-z0-9]+)+(/[\w.]+)?",
}
SAFE_ID = r"\w[\w.-]*(/[\w./+-]*)?"
GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GDC = "https://api.gdc.cancer.gov"
GDC_PAGE_SIZE = 500
GDC_FIELDS = (
    "file_name",
    "md5sum",
    "cases.submitter_id",
    "cases.primary_site",
    "cases.samples.submitter_id",
    "cases.samples.sample_type",
    "cases.samples.tissue_type",
    "cases.samples.tumor_descriptor",
)
GDC_FILES = {
    "": {"analysis.workflow_type": "STAR - Counts", "data_type": "Gene Expression Quantification"},
    "mirna": {"data_type": "miRNA Expression Quantification"},
}
GDC_CLINICAL_FILES = {"data_type": "Clinical Supplement", "data_format": "BCR XML"}


@dataclass
class Fetched:
    """A cohort's files in the cache.

    Attributes
    ----------
    arguments : dict
        The arguments with which `read_cohort` reads them.
    notes : tuple of str
        What the portal could not supply.
    """

    arguments: dict[str, Any]
    notes: tuple[str, ...] = ()

    def paths(self) -> list[Path]:
        """Return the files and folders that were fetched."""
        return [argument for argument in self.arguments.values() if isinstance(argument, Path)]

    def read(self, options: dict[str, Any]) -> Cohort:
        """Read the cohort. The user's ``options`` override the portal's arguments."""
        cohort = read_cohort(**(self.arguments | options))
        return replace(cohort, notes=cohort.notes + self.notes)


def parse_name(name: str) -> tuple[str, str] | None:
    """Split a name into its portal and its id there, or return None if it is no portal's id.

    Examples
    --------
    >>> parse_name("GSE2034"), parse_name("cbioportal:brca_tcga"), parse_name("my file.csv")
    (('geo', 'GSE2034'), ('cbioportal', 'brca_tcga'), None)
    """
    prefix, _, identifier = name.rpartition(":")
    if identifier.startswith("TCGA.") and ".sampleMap/" in identifier:
        identifier = f"tcga/{identifier}"
    if ".." in identifier or not re.fullmatch(SAFE_ID, identifier):
        return None
    for portal, pattern in ID_PATTERNS.items():
        if prefix == portal or (not prefix and re.fullmatch(pattern, identifier)):
            return portal, identifier
    return None


def fetch_cohort(portal: str, identifier: str, symbols: bool = True) -> Fetched:
    """Fetch a cohort from one of the portals. Without ``symbols``, a GEO series keeps its probe ids."""
    if portal == "geo":
        return geo(identifier, symbols)
    fetchers = {"cbioportal": cbioportal, "xena": xena, "gdc": gdc}
    return fetchers[portal](identifier)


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


def cbioportal(name: str) -> Fetched:
    """Fetch ``study`` or ``study/expression_file``."""
    study, _, file = name.partition("/")
    archive = download(f"https://datahub.assets.cbioportal.org/{study}.tar.gz", f"cbioportal/{study}.tar.gz")
    return Fetched({"path": archive, "values": file or None})


def geo(name: str, symbols: bool = True) -> Fetched:
    """Fetch ``GSE2034`` or ``GSE4922-GPL96``, with its platform's annotation where GEO has one."""
    matrix = _series_matrix(name)
    if not symbols:
        return Fetched({"path": matrix})

    platform = _platform_of(matrix)
    if platform is None:
        reason = "the series names no platform"
    else:
        try:
            return Fetched({"path": matrix, "gene_map": _platform_annotation(platform)})
        except NotOnPortalError:
            reason = f"GEO has no annotation for {platform}"
        except RefusedError:
            reason = f"GEO refused the annotation of {platform} (403), which the next load will ask for again"
        except ConnectionError as error:
            raise ConnectionError(f"{error}\nTo do without gene symbols, load {matrix} by its path.") from None
    note = f"probes are not mapped to gene symbols: {reason}. Pass your own gene_map (--gene-map)"
    return Fetched({"path": matrix}, (note,))


def geo_series_table(series: str, title: str) -> Path:
    """Fetch a table that a series' authors attached to it, from its family SOFT file.

    Parameters
    ----------
    series : str
        Such as ``GSE2034``.
    title : str
        The start of the table's title. A series can have several tables.

    Returns
    -------
    Path
        The table alone, as a TSV file in the cache.
    """
    table = cache_folder() / "geo" / f"{series}_{title.replace(' ', '_')}.tsv"
    if table.exists():
        return table

    file = f"{series}_family.soft.gz"
    family = download(f"{_geo_folder('series', series)}/soft/{file}", f"geo/{file}")
    with naming(family), gzip.open(family, "rt", encoding="utf-8", errors="replace") as lines:
        if not any(line.startswith(f"!series_table_begin = {title}") for line in lines):
            raise ValueError(f"It has no table titled {title!r}. GEO may have changed the series.")
        rows = list(itertools.takewhile(lambda line: not line.startswith("!series_table_end"), lines))
    with replacing(table) as temporary:
        temporary.write_text("".join(rows), encoding="utf-8")
    return table


def _geo_folder(kind: str, accession: str) -> str:
    """Return an accession's folder. GEO groups them by thousands: GSE2034 is under GSE2nnn."""
    group = re.sub(r"\d{1,3}$", "nnn", accession)
    return f"{GEO}/{kind}/{group}/{accession}"


def _series_matrix(name: str) -> Path:
    series = name.partition("-")[0]
    folder = f"{_geo_folder('series', series)}/matrix"
    file = f"{name}_series_matrix.txt.gz"
    try:
        return download(f"{folder}/{file}", f"geo/{file}")
    except (NotOnPortalError, RefusedError) as error:
        try:
            listing = get_text(f"{folder}/")
        except OSError:
            raise error from None  # the first error says what to download and where to save it
        matrices = sorted(set(re.findall(rf"{series}-GPL\d+", listing)))
        if matrices and name not in matrices:
            raise ValueError(f"{series} spans several platforms. Fetch one of: {', '.join(matrices)}.") from None
        raise


def _platform_of(matrix: Path) -> str | None:
    with naming(matrix), text_lines(matrix) as lines:
        for line in lines:
            if platform := re.match(r"!Sample_platform_id\W+(GPL\d+)", line):
                return platform[1]
    return None


def _platform_annotation(platform: str) -> Path:
    """Fetch a platform's annotation. A 404 is remembered, so that a second load needs no network."""
    file = f"{platform}.annot.gz"
    annotation = cache_folder() / "geo" / file
    not_found_mark = annotation.with_name(f"{file}.404")
    if not_found_mark.exists() and not annotation.exists():
        raise NotOnPortalError(file)
    try:
        return download(f"{_geo_folder('platforms', platform)}/annot/{file}", f"geo/{file}")
    except NotOnPortalError:
        not_found_mark.touch()
        raise


def xena_file(name: str) -> Path:
    """Fetch ``hub/dataset``, which the hub may hold only without .gz."""
    hub, _, dataset = name.partition("/")
    # The hubs keep their files on S3, which reads a bare + as a space, and answers 403 for a file that it lacks.
    url = f"https://{hub}.xenahubs.net/download/{quote(dataset)}"
    place = f"xena/{name}"
    if (cache_folder() / place).is_file():
        return download(url, place)
    try:
        return download(f"{url}.gz", f"{place}.gz")
    except (NotOnPortalError, RefusedError):
        return download(url, place)


def xena(name: str) -> Fetched:
    """Fetch ``hub/dataset``, with the clinical matrix of a TCGA cohort."""
    arguments = {"path": xena_file(name), "genes_in": "rows"}
    if cohort := re.match(r"tcga/TCGA\.(\w+)\.sampleMap/", name):
        arguments["samples"] = xena_file(f"{cohort[0]}{cohort[1]}_clinicalMatrix")
    return Fetched(arguments)


def gdc(name: str) -> Fetched:
    """Fetch the STAR counts of ``TCGA-BRCA``, or ``TCGA-BRCA/mirna``, with the clinical XML."""
    project, _, assay = name.partition("/")
    if assay not in GDC_FILES:
        raise ValueError(f"A GDC project is {project} for mRNA or {project}/mirna, not {name}.")
    place = f"gdc/{project}-{assay}".removesuffix("-")
    sheet = cache_folder() / place / "gdc_sample_sheet.tsv"

    if not sheet.exists():  # it is written last, so it marks a finished download
        advice = (
            f"Download the files of {project} from the GDC portal, and save their sample sheet beside them as {sheet}"
        )
        expression_files = _gdc_files(project, GDC_FILES[assay], advice)
        if not expression_files:
            raise ValueError(f"The GDC lists no open expression files for {project}.")
        clinical_files = _gdc_files(project, GDC_CLINICAL_FILES, advice)
        for file in tqdm(expression_files + clinical_files, desc=name, unit="file", delay=1, leave=False):
            download(f"{GDC}/data/{file['id']}", f"{place}/{Path(file['file_name']).name}", file["md5sum"])
        rows = [_sample_sheet_row(file) for file in expression_files]
        write_table(pd.DataFrame(rows), sheet, index=False)

    if assay == "mirna":
        return Fetched({"path": sheet.parent})
    return Fetched({"path": sheet.parent, "gene_map": "gene_name"})


def _sample_sheet_row(file: dict[str, Any]) -> dict[str, str | None]:
    """Describe a file as the GDC's sample sheets do. Newer ones have the last two columns in place of Sample Type."""
    case = file["cases"][0]
    sample = case["samples"][0]
    return {
        "File ID": file["id"],
        "File Name": Path(file["file_name"]).name,
        "Case ID": case["submitter_id"],
        "Primary Site": case.get("primary_site"),
        "Sample ID": sample["submitter_id"],
        "Sample Type": sample.get("sample_type"),
        "Tissue Type": sample.get("tissue_type"),
        "Tumor Descriptor": sample.get("tumor_descriptor"),
    }


def _gdc_files(project: str, wanted: dict[str, str], advice: str) -> list[dict[str, Any]]:
    """List a project's open files whose fields have the ``wanted`` values, page by page."""
    wanted = wanted | {"cases.project.project_id": project, "access": "open"}
    conditions = [{"op": "in", "content": {"field": field, "value": [value]}} for field, value in wanted.items()]
    query = {
        "filters": json.dumps({"op": "and", "content": conditions}),
        "fields": ",".join(GDC_FIELDS),
        "size": GDC_PAGE_SIZE,
        "sort": "file_id",
    }
    files: list[dict[str, Any]] = []
    while True:
        reply = get_json(f"{GDC}/files", query | {"from": len(files)}, advice)
        try:
            page = reply["data"]["hits"]
            total = reply["data"]["pagination"]["total"]
        except (KeyError, TypeError):
            raise ConnectionError(f"The GDC sent no list of files, but {str(reply)[:200]}. {advice}") from None
        files += page
        if len(files) >= total:
            return files
        if not page:
            raise ConnectionError(f"The GDC listed only {len(files)} of {total} files. Try again.")
