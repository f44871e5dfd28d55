"""Find a cohort by its name: on disk, among the bundled ones, in data/recipes.yaml or on a portal."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from xnorm.cohort import Cohort, shared_genes
from xnorm.io.read import read_cohort
from xnorm.paths import DATA

# How each portal's ids look, so that they need no prefix.
PORTALS = {
    "geo": r"GSE\d+(-GPL\d+)?",
    "gdc": r"[A-Z][A-Z0-9_]+(-[A-Z0-9_]+)+(/\w+)?",
    "xena": r"(tcga|toil|gdc|icgc|pancanatlas)/[\w./-]+",
    "cbioportal": r"[a-z0-9]+(_[a-z0-9]+)+(/[\w.]+)?",
}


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
    if path := _on_disk(str(name)):
        return read_cohort(path, **options)
    if name in (recipes := _recipes()):
        return _follow(str(name), recipes[str(name)], options)
    cohort = read_cohort(**(_from_portal(str(name)) | options))
    return replace(cohort, name=str(name).rpartition(":")[2])


def fetch(name: str) -> list[Path]:
    """Download a named cohort's files without reading them, and return where they are."""
    if path := _on_disk(name):
        return [path]
    sources = _sources(_recipes()[name]) if name in _recipes() else [_from_portal(name)]
    return list(dict.fromkeys(value for source in sources for value in source.values() if isinstance(value, Path)))


def _recipes() -> dict[str, dict]:
    return yaml.safe_load((DATA / "recipes.yaml").read_bytes())


def _on_disk(name: str) -> Path | None:
    if name.startswith("$XNORM_DATA") and not os.environ.get("XNORM_DATA"):
        raise FileNotFoundError(f"{name} needs XNORM_DATA to name the folder that holds the cohorts.")
    name = os.path.expanduser(name.replace("$XNORM_DATA", os.environ.get("XNORM_DATA", ""), 1))
    folders = [Path(), DATA / "cohorts", *map(Path, filter(None, [os.environ.get("XNORM_DATA")]))]
    return next((folder / name for folder in folders if name and (folder / name).exists()), None)


def _from_portal(name: str, symbols: bool = True) -> dict[str, Any]:
    portal, _, key = name.rpartition(":")
    key = f"tcga/{key}" if key.startswith("TCGA.") and ".sampleMap/" in key else key
    portal = portal or next((portal for portal, pattern in PORTALS.items() if re.fullmatch(pattern, key)), "")
    bundled = f"The bundled cohorts are {', '.join(sorted(path.name for path in (DATA / 'cohorts').iterdir()))}."
    if portal not in PORTALS or not re.fullmatch(r"\w[\w./-]*", key) or ".." in key:
        raise FileNotFoundError(f"There is no file, folder or cohort {name!r}. {bundled}")
    from xnorm.io import portals

    try:
        return portals.geo(key, symbols) if portal == "geo" else getattr(portals, portal)(key)
    except OSError as error:
        if portal == "cbioportal" and ":" not in name:  # it may just be a misspelt local name
            raise type(error)(
                f"{name!r} is not on disk, so it was taken for a cBioPortal study. {error}\n{bundled}"
            ) from None
        raise


def _sources(recipe: dict) -> list[dict[str, Any]]:
    """Download everything that a recipe names, and return the arguments that read each part."""
    from xnorm.io.portals import fetch_file, xena_file

    def file(address: str) -> Path:
        return xena_file(address.removeprefix("xena:")) if address.startswith("xena:") else fetch_file(address)

    shared: dict[str, Any] = {option: file(recipe[option]) for option in ("samples", "gene_map") if option in recipe}
    shared |= {option: recipe[option] for option in ("values", "scale") if option in recipe}
    parts = [
        {"path": file(part)} if part.startswith("https:") else _from_portal(part, recipe.get("symbols", True))
        for part in recipe["from"]
    ]
    if "labels_from" in recipe:
        shared["labels_from"] = _from_portal(recipe["labels_from"])
    return [part | shared for part in parts]


def _follow(name: str, recipe: dict, options: dict[str, Any]) -> Cohort:
    """Read a recipe's parts, derive its columns, apply its filters and join the parts."""
    parts = []
    for address, source in zip(recipe["from"], _sources(recipe)):
        if "labels_from" in source:
            source["samples"] = read_cohort(**source.pop("labels_from")).samples
        cohort = read_cohort(**(source | options))
        cohort = cohort.assign(origin=address, barcode=cohort.samples.index)
        cohort = cohort.assign(**{column: _derive(cohort, rule) for column, rule in recipe.get("columns", {}).items()})
        keep = cohort.samples[recipe.get("require", [])].notna().all(axis=1)
        if not keep.any():
            raise ValueError(f"No sample of {address} has all of {recipe['require']}. Its columns may have changed.")
        genes = ~cohort.expression.columns.str.match(recipe.get("drop_genes", "$^"))
        parts.append(cohort.subset(keep, genes))
    genes = shared_genes(parts)
    X, samples = pd.concat([part.expression[genes] for part in parts]), pd.concat([part.samples for part in parts])
    return Cohort(X, samples, parts[0].scale, name, parts[0].notes)


def _derive(cohort: Cohort, rule: dict) -> pd.Series:
    """Take the first of a rule's columns that exists, and give each value the first label whose pattern fits."""
    present = [column for column in rule["from"] if cohort.has_column(column)]
    if not present:
        return pd.Series(None, cohort.samples.index, object)
    if "labels" not in rule:
        return cohort.column(present[0])
    text = cohort.labels(present[0])
    cases = [(text.str.contains(pattern, case=False), label) for label, pattern in rule["labels"].items()]
    return pd.Series(None, text.index, object).case_when(cases)
