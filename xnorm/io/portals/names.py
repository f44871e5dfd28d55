"""Tell from a cohort's name which portal holds it."""

import re

from xnorm.io.portals import cbioportal, gdc, geo, xena
from xnorm.io.portals.fetched import Fetched

# How each portal's ids look, so that they need no prefix.
ID_PATTERNS = {
    "geo": r"GSE\d+(-GPL\d+)?",
    "gdc": r"[A-Z][A-Z0-9_]+(-[A-Z0-9_]+)+(/\w+)?",
    "xena": r"(tcga|toil|gdc|icgc|pancanatlas)/[\w./+-]+",
    "cbioportal": r"[a-z0-9]+(_[a-z0-9]+)+(/[\w.]+)?",
}
SAFE_ID = r"\w[\w.-]*(/[\w./+-]*)?"  # an id becomes part of an address and of a path in the cache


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
        return geo.fetch(identifier, symbols)
    fetchers = {"cbioportal": cbioportal.fetch, "xena": xena.fetch, "gdc": gdc.fetch}
    return fetchers[portal](identifier)
