"""Find a cohort by its name: on disk, among the bundled ones, in data/recipes.yaml or on a portal."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xnorm.cohort import Cohort
from xnorm.io.read import read_cohort
from xnorm.paths import DATA

if TYPE_CHECKING:
    from xnorm.io.portals import Fetched


def load(name: str | Path, **options: Any) -> Cohort:
    """Load a cohort by path or by name, downloading it once if it comes from a portal.

    Parameters
    ----------
    name : str or Path
        In this order: a path; a bundled cohort; a file or folder under ``$XNORM_DATA``; one of
        the papers' cohorts in data/recipes.yaml; or a portal's id, such as ``GSE2034``,
        ``TCGA-BRCA``, ``cbioportal:brca_tcga_pub`` or ``xena:tcga/TCGA.BRCA.sampleMap/HiSeqV2``.
    **options
        Passed to `read_cohort`.

    Returns
    -------
    Cohort

    Examples
    --------
    >>> load("brca_gse1992")
    <Cohort brca_gse1992: 124 samples x 7,106 genes, log-ratio>
    """
    name = str(name)
    if path := _on_disk(name):
        return read_cohort(path, **options)

    from xnorm.io import recipes  # imported late, since a local file needs no network libraries

    if recipe := recipes.read_recipes().get(name):
        return recipes.follow(name, recipe, options)
    fetched = _from_portal(name, symbols="gene_map" not in options)
    return replace(fetched.read(options), name=name.rpartition(":")[2])


def fetch(name: str) -> list[Path]:
    """Download a named cohort's files without reading them, and return where they are."""
    if path := _on_disk(name):
        return [path]

    from xnorm.io import recipes

    if recipe := recipes.read_recipes().get(name):
        paths = [path for part in recipes.fetch_parts(recipe).values() for path in part.paths()]
        return list(dict.fromkeys(paths))
    return _from_portal(name).paths()


def _on_disk(name: str) -> Path | None:
    if name.startswith("$XNORM_DATA") and not os.environ.get("XNORM_DATA"):
        raise FileNotFoundError(f"{name} needs XNORM_DATA to name the folder that holds the cohorts.")
    name = os.path.expanduser(name.replace("$XNORM_DATA", os.environ.get("XNORM_DATA", ""), 1))
    folders = [Path(), DATA / "cohorts", *map(Path, filter(None, [os.environ.get("XNORM_DATA")]))]
    return next((folder / name for folder in folders if name and (folder / name).exists()), None)


def _from_portal(name: str, symbols: bool = True) -> "Fetched":
    from xnorm.io import portals

    bundled_names = sorted(path.name for path in (DATA / "cohorts").iterdir())
    bundled = f"The bundled cohorts are {', '.join(bundled_names)}."
    portal_and_id = portals.parse_name(name)
    if portal_and_id is None:
        raise FileNotFoundError(f"There is no file, folder or cohort {name!r}. {bundled}")

    portal, identifier = portal_and_id
    try:
        return portals.fetch_cohort(portal, identifier, symbols)
    except OSError as error:
        if portal == "cbioportal" and ":" not in name:  # it may just be a misspelt local name
            message = f"{name!r} is not on disk, so it was taken for a cBioPortal study. {error}\n{bundled}"
            raise type(error)(message) from None
        raise
