"""Fetch, label and filter the papers' cohorts, as data/recipes.yaml describes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from xnorm.cohort import Cohort, shared_genes
from xnorm.io.portals import geo, xena
from xnorm.io.portals.download import fetch_file
from xnorm.io.portals.fetched import Fetched
from xnorm.io.portals.names import fetch_cohort, parse_name
from xnorm.paths import DATA


def read_recipes() -> dict[str, dict]:
    """Return every recipe, by its cohort's name."""
    return yaml.safe_load((DATA / "recipes.yaml").read_bytes())


def fetch_parts(recipe: dict, symbols: bool = True) -> dict[str, Fetched]:
    """Download everything that a recipe names, and return its parts by address."""
    shared_arguments: dict[str, Any] = {}
    for option in ("samples", "gene_map"):
        if option in recipe:
            shared_arguments[option] = _fetch_table(recipe[option])
    for option in ("values", "scale"):
        if option in recipe:
            shared_arguments[option] = recipe[option]

    parts = {}
    for address in recipe["from"]:
        portal_and_id = parse_name(address)
        if portal_and_id:
            fetched = fetch_cohort(*portal_and_id, symbols=symbols and recipe.get("symbols", True))
        else:
            fetched = Fetched({"path": fetch_file(address)})
        fetched.arguments |= shared_arguments
        parts[address] = fetched
    return parts


def follow(name: str, recipe: dict, options: dict[str, Any]) -> Cohort:
    """Read a recipe's parts, derive its columns, apply its filters and join the parts."""
    cohorts = []
    for address, fetched in fetch_parts(recipe, symbols="gene_map" not in options).items():
        cohort = fetched.read(options)
        cohort = cohort.assign(origin=address, barcode=cohort.samples.index)
        derived = {column: _derive(cohort, rule) for column, rule in recipe.get("columns", {}).items()}
        cohort = cohort.assign(**derived)
        cohorts.append(_filter(cohort, recipe, address))
    return _join(cohorts, name)


def _fetch_table(address: str) -> Path:
    """Fetch ``xena:HUB/DATASET``, ``geo:SERIES/TABLE TITLE`` or a web address."""
    portal, _, identifier = address.partition(":")
    if portal == "xena":
        return xena.fetch_dataset(identifier)
    if portal == "geo":
        series, _, title = identifier.partition("/")
        return geo.fetch_series_table(series, title)
    return fetch_file(address)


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

    passes_all = pd.Series(True, index=cohort.samples.index)
    notes = list(cohort.notes)
    for description, passes in conditions.items():
        n_removed = (passes_all & ~passes).sum()
        passes_all &= passes
        if not passes_all.any():
            raise ValueError(f"No sample of {address} has {description}. Its columns may have changed.")
        if n_removed:
            notes.append(f"left out {n_removed:,} sample(s) without {description}")

    genes = None
    if "drop_genes" in recipe:
        genes = ~cohort.expression.columns.str.match(recipe["drop_genes"], na=False)
    return replace(cohort.subset(passes_all, genes), notes=tuple(notes))


def _join(cohorts: list[Cohort], name: str) -> Cohort:
    """Stack the cohorts' samples on their shared genes, keeping all their files and notes."""
    first = cohorts[0]
    if len(cohorts) == 1:
        return replace(first, name=name)

    genes = shared_genes(cohorts)
    expression = pd.concat([cohort.subset(genes=genes).expression for cohort in cohorts])
    samples = pd.concat([cohort.samples for cohort in cohorts])
    notes = []
    files: list[Path] = []
    for cohort in cohorts:
        notes += [f"{cohort.name}: {note}" for note in cohort.notes]
        files += cohort.files
    distinct_files = tuple(dict.fromkeys(files))
    return replace(first, expression=expression, samples=samples, name=name, notes=tuple(notes), files=distinct_files)
