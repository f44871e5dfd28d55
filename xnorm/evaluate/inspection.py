"""Check one cohort, or a pair, before modelling."""

import itertools
import re
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.confounding import CONFOUNDED, confounding_note, cramers_v
from xnorm.genes import common_genes
from xnorm.labels import canonical_name
from xnorm.matrix import first_few
from xnorm.patients import AmbiguousIdsError, resolve_patients
from xnorm.specimens import COPY_CORRELATION, best_two, fingerprints, mutual_matches

BATCH_COLUMN = re.compile(r"batch|cent(er|re)$|plate|study|sequencer|platform|^(run|lane|lab|site|cohort)$")
MAX_CLASSES = 20
SWAP_CORRELATION = 0.5


@dataclass(repr=False)
class Inspection:
    """What `inspect` found: ``findings`` in words, and ``tables`` by name. It displays itself."""

    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {name: table.head(40).round(2) for name, table in self.tables.items() if len(table)}

    def __repr__(self) -> str:
        tables = [f"{name.capitalize()}\n{table.to_string(index=False)}" for name, table in self._shown().items()]
        return "\n\n".join([*tables, "\n".join(f"- {finding}" for finding in self.findings or ["No problems found."])])

    def _repr_html_(self) -> str:
        tables = [
            f"<h4>{name.capitalize()}</h4>{t.to_html(index=False, border=0)}" for name, t in self._shown().items()
        ]
        items = "".join(f"<li>{escape(finding)}</li>" for finding in self.findings or ["No problems found."])
        return f"<ul>{items}</ul>{''.join(tables)}"


def inspect(a: Any, b: Any = None, *more: Any, label: str | None = None, shared_ids: str | None = None) -> Inspection:
    """Describe cohorts, and look for what would spoil a model that is trained on one and tested on another.

    Parameters
    ----------
    a, b, *more : Cohort, DataFrame, name or path
    label : str, optional
        The column to be predicted. By default, every column with a few distinct values.
    shared_ids : {"same", "different"}, optional
        Whether equal ids in two cohorts name the same people. By default this is decided from the
        kind of id and from the expression, and any doubt is a finding.

    Returns
    -------
    Inspection
        Its tables are ``cohorts`` (size, likely scale, gaps), ``classes``, ``overlap`` (genes and
        patients), ``near-duplicates``, ``swaps`` and ``confounding``.
    """
    cohorts = [_as_cohort(source, i) for i, source in enumerate((a, b, *more), 1) if source is not None]
    result = Inspection([f"{cohort.name}: {note}." for cohort in cohorts for note in cohort.notes])
    if label is not None and not any(cohort.has_column(label) for cohort in cohorts):
        cohorts[0].column(label)  # names the columns that there are
    labels = [_label_columns(cohort, label) for cohort in cohorts]
    about = [
        (
            c.name,
            len(c),
            c.patients.nunique(),
            c.expression.shape[1],
            c.scale,
            int(np.isnan(c.expression.to_numpy()).sum()),
        )
        for c in cohorts
    ]
    classes = [
        (cohort.name, name, ", ".join(f"{k}: {n}" for k, n in y.value_counts().sort_index().items()), y.isna().sum())
        for cohort, columns in zip(cohorts, labels)
        for name, y in columns.items()
    ]
    overlap, twins, swaps = [], [row for cohort in cohorts for row in _twins_within(cohort)], list[tuple]()
    for first, second in itertools.combinations(cohorts, 2):
        genes = common_genes([first.expression.columns, second.expression.columns])
        first, second, patients, id_findings = _shared_patients(first, second, shared_ids)
        result.findings += id_findings
        overlap.append((first.name, second.name, len(genes), len(genes) / first.expression.shape[1], patients))
        result.findings += _pair_findings(first, second, len(genes), patients)
        found, exchanged = _twins_across(first, second, genes)
        twins += found
        swaps += exchanged
    result.tables = {
        "cohorts": pd.DataFrame(about, columns=["cohort", "samples", "patients", "genes", "scale", "gaps"]),
        "classes": pd.DataFrame(classes, columns=["cohort", "column", "counts", "unknown"]),
        "overlap": pd.DataFrame(overlap, columns=["first", "second", "genes", "share of first", "patients"]),
        "near-duplicates": pd.DataFrame(
            twins, columns=["cohort", "sample", "other cohort", "other sample", "correlation"]
        ),
        "swaps": pd.DataFrame(swaps, columns=["patient", "other patient", "correlation as labelled", "if swapped"]),
        "confounding": pd.DataFrame(_confounding(cohorts, labels), columns=["cohort", "label", "batch", "Cramér's V"]),
    }
    if twins:
        result.findings.append(f"{len(twins)} pair(s) of samples from different patients look like one specimen.")
    result.findings += [f"{one} and {other} look swapped between the cohorts." for one, other, *_ in swaps]
    result.findings += [
        f"In {where}, {confounding_note(name, batch, strength)}"
        for where, name, batch, strength in result.tables["confounding"].itertuples(index=False)
        if strength >= CONFOUNDED
    ]
    return result


def _as_cohort(source: Any, number: int) -> Cohort:
    from xnorm.io.named import load

    if isinstance(source, pd.DataFrame | np.ndarray):
        return Cohort(source, name=f"cohort {number}")
    return source if isinstance(source, Cohort) else load(source)


def _label_columns(cohort: Cohort, label: str | None) -> dict[str, pd.Series]:
    if label is not None:
        return {label: cohort.labels(label)} if cohort.has_column(label) else {}
    columns = {}
    for name, column in cohort.samples.items():
        if BATCH_COLUMN.search(canonical_name(name)) or column.nunique() > len(cohort) / 2 + MAX_CLASSES:
            continue
        labels = cohort.labels(name)
        if 1 < labels.nunique() <= min(MAX_CLASSES, len(cohort) / 2):
            columns[name] = labels
    return columns


def _shared_patients(first: Cohort, second: Cohort, shared_ids: str | None) -> tuple[Cohort, Cohort, float, list[str]]:
    """Return a pair with its patients resolved, the number that they share (NaN if unsure), and the findings."""
    try:
        first, resolved = resolve_patients([first, second], shared_ids)
    except AmbiguousIdsError as doubt:
        first, resolved = resolve_patients([first, second], "same")  # so that swapped samples are still found
        return first, resolved, np.nan, [str(doubt)]
    findings = [f"{second.name}: {note}." for note in resolved.notes if note not in second.notes]
    return first, resolved, len(set(first.patients) & set(resolved.patients)), findings


def _pair_findings(first: Cohort, second: Cohort, genes: int, patients: float) -> list[str]:
    both = f"{first.name} and {second.name}"
    findings = []
    if genes == 0:
        ids = [first_few(cohort.expression.columns, 3) for cohort in (first, second)]
        findings.append(f"{both} share no genes: one has {ids[0]}; the other has {ids[1]}. Map them with gene_map.")
    if patients > 0:
        findings.append(f"{both} share {patients:,} patients, who must be kept out of any test set.")
    if first.scale != second.scale:
        findings.append(f"{both} are on different scales: {first.scale} and {second.scale}.")
    return findings


def _twins_within(cohort: Cohort) -> list[tuple]:
    if (prints := fingerprints([cohort], cohort.expression.columns)) is None:
        return []
    best, r, second = best_two(prints[0], prints[0], skip_self=True)
    patients, ids = cohort.patients.to_numpy(), cohort.samples.index
    close = ((r > COPY_CORRELATION) | ((r > 0.9) & (r - second > 0.15))) & (patients != patients[best])
    pairs = {tuple(sorted((i, best[i]))): float(r[i]) for i in np.flatnonzero(close)}
    return [(cohort.name, ids[i], cohort.name, ids[j], value) for (i, j), value in pairs.items()]


def _twins_across(first: Cohort, second: Cohort, genes: pd.Index) -> tuple[list[tuple], list[tuple]]:
    """Find samples that are each other's clear best match though their patients differ; swaps come in pairs."""
    prints = fingerprints([first, second], genes)
    if prints is None:
        return [], []
    matches = mutual_matches(*prints)
    matches["patient"] = first.patients.to_numpy()[matches.first_row]
    matches["other_patient"] = second.patients.to_numpy()[matches.second_row]
    matches = matches[(matches.patient != matches.other_patient) & (matches.correlation > SWAP_CORRELATION)]
    by_patients = {(match.patient, match.other_patient): match for match in matches.itertuples()}

    twins = []
    swaps = []
    for (patient, other_patient), match in by_patients.items():
        reverse = by_patients.get((other_patient, patient))
        if reverse is None:
            if match.one_specimen:
                sample = first.samples.index[match.first_row]
                other_sample = second.samples.index[match.second_row]
                twins.append((first.name, sample, second.name, other_sample, match.correlation))
        elif patient < other_patient:
            first_rows = prints[0][[match.first_row, reverse.first_row]]
            namesake_rows = prints[1][[reverse.second_row, match.second_row]]
            as_labelled = float((first_rows * namesake_rows).sum(axis=1).mean())
            swaps.append((patient, other_patient, as_labelled, (match.correlation + reverse.correlation) / 2))
    return twins, swaps


def _confounding(cohorts: list[Cohort], labels: list[dict[str, pd.Series]]) -> list[tuple]:
    """Measure how strongly each label goes with each batch column, and with the cohort itself."""
    rows = [
        (cohort.name, name, batch, cramers_v(y, cohort.labels(batch)))
        for cohort, columns in zip(cohorts, labels)
        for name, y in columns.items()
        for batch in cohort.samples
        if BATCH_COLUMN.search(canonical_name(batch))
        and batch != name
        and 1 < cohort.labels(batch).nunique() <= len(cohort) / 2
    ]
    for name in labels[0] if len(cohorts) > 1 else ():
        if all(cohort.has_column(name) for cohort in cohorts):
            y = pd.concat([cohort.labels(name).map(canonical_name, na_action="ignore") for cohort in cohorts])
            rows.append(
                ("all cohorts", name, "cohort", cramers_v(y, np.repeat(range(len(cohorts)), list(map(len, cohorts)))))
            )
    return rows
