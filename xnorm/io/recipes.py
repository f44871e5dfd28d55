"""Fetch, label and filter the papers' cohorts, as data/recipes.yaml describes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from xnorm.cohort import Cohort, shared_genes
from xnorm.io import portals
from xnorm.paths import DATA


def read_recipes() -> dict[str, dict]:
    """Return every recipe, by its cohort's name."""
    return yaml.safe_load((DATA / "recipes.yaml").read_bytes())


def fetch_parts(recipe: dict, symbols: bool = True) -> dict[str, portals.Fetched]:
    """Download everything that a recipe names, and return its parts by address."""
    shared: dict[str, Any] = {}
    for option in ("samples", "gene_map"):
        if option in recipe:
            shared[option] = _fetch_table(recipe[option])
    for option in ("values", "scale"):
        if option in recipe:
            shared[option] = recipe[option]

    parts = {}
    for address in recipe["from"]:
        if portal_and_id := portals.parse_name(address):
            part = portals.fetch_cohort(*portal_and_id, symbols=symbols and recipe.get("symbols", True))
        else:
            part = portals.Fetched({"path": portals.fetch_file(address)})
        part.arguments |= shared
        parts[address] = part
    return parts


def follow(name: str, recipe: dict, options: dict[str, Any]) -> Cohort:
    """Read a recipe's parts, derive its columns, apply its filters and join the parts."""
    parts = []
    for address, fetched in fetch_parts(recipe, symbols="gene_map" not in options).items():
        cohort = fetched.read(options)
        cohort = cohort.assign(origin=address, barcode=cohort.samples.index)
        derived = {column: _derive(cohort, rule) for column, rule in recipe.get("columns", {}).items()}
        cohort = _filter(cohort.assign(**derived), recipe, address)
        parts.append(cohort)
    return _join(parts, name)


def _fetch_table(address: str) -> Path:
    """Fetch ``xena:HUB/DATASET``, ``geo:SERIES/TABLE TITLE`` or a web address."""
    portal, _, identifier = address.partition(":")
    if portal == "xena":
        return portals.xena_file(identifier)
    if portal == "geo":
        series, _, title = identifier.partition("/")
        return portals.geo_series_table(series, title)
    return portals.fetch_file(address)


def _derive(cohort: Cohort, rule: dict) -> pd.Series:
    """Take the first of a rule's columns that exists, and give each value the first label whose pattern fits."""
    derived = pd.Series(None, index=cohort.samples.index, dtype=object)
    present = [column for column in rule["from"] if cohort.has_column(column)]
    if not present:
        return derived
    if "labels" not in rule:
        return cohort.column(present[0])
    for label, pattern in rule["labels"].items():
        derived[derived.isna() & _contains(cohort, present[0], pattern)] = label
    return derived


def _contains(cohort: Cohort, column: str, pattern: str) -> pd.Series:
    """Mark the samples whose value in a column holds a pattern, in any letter case."""
    return cohort.labels(column).str.contains(pattern, case=False, na=False)


def _filter(cohort: Cohort, recipe: dict, address: str) -> Cohort:
    """Apply a recipe's ``keep``, ``require`` and ``drop_genes``, with a note of the samples that each step removes."""
    conditions = {}
    for column, pattern in recipe.get("keep", {}).items():
        conditions[f"{column} matching {pattern}"] = _contains(cohort, column, pattern)
    for column in recipe.get("require", []):
        conditions[f"a value in {column}"] = cohort.samples[column].notna()

    kept = pd.Series(True, index=cohort.samples.index)
    notes = list(cohort.notes)
    for description, passes in conditions.items():
        n_removed = (kept & ~passes).sum()
        kept &= passes
        if not kept.any():
            raise ValueError(f"No sample of {address} has {description}. Its columns may have changed.")
        if n_removed:
            notes.append(f"left out {n_removed:,} sample(s) without {description}")

    genes = None
    if "drop_genes" in recipe:
        genes = ~cohort.expression.columns.str.match(recipe["drop_genes"], na=False)
    return replace(cohort.subset(kept, genes), notes=tuple(notes))


def _join(parts: list[Cohort], name: str) -> Cohort:
    """Stack the parts' samples on their shared genes, keeping every part's files and notes."""
    first = parts[0]
    if len(parts) == 1:
        return replace(first, name=name)

    genes = shared_genes(parts)
    expression = pd.concat([part.expression[genes] for part in parts])
    samples = pd.concat([part.samples for part in parts])
    notes = tuple(f"{part.name}: {note}" for part in parts for note in part.notes)
    files = tuple(dict.fromkeys(file for part in parts for file in part.files))
    return replace(first, expression=expression, samples=samples, name=name, notes=notes, files=files)
