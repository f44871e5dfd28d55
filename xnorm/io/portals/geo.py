"""Series from NCBI's Gene Expression Omnibus."""

import gzip
import itertools
import re
from pathlib import Path

from xnorm.io.portals.download import NotOnPortalError, RefusedError, cache_folder, download, get_text
from xnorm.io.portals.fetched import Fetched
from xnorm.io.sheet import naming, text_lines
from xnorm.io.write import replacing

GEO = "https://ftp.ncbi.nlm.nih.gov/geo"


def fetch(name: str, symbols: bool = True) -> Fetched:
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


def fetch_series_table(series: str, title: str) -> Path:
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
        # The search stops at the title, so the lines that are left start with the table.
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
    """Fetch a series' matrix. If it has one for each platform, the error lists them."""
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
            platform = re.match(r"!Sample_platform_id\W+(GPL\d+)", line)
            if platform:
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
