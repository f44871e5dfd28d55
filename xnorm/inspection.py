"""Check one cohort, or a pair, before modelling."""

import itertools
import re
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.labels import plain
from xnorm.matrix import first_few
from xnorm.moments import moments
from xnorm.scale import LINEAR_SCALES

BATCH_COLUMN = re.compile(r"batch|cent(er|re)$|plate|study|sequencer|platform|^(run|lane|lab|site|cohort)$")
FINGERPRINT_GENES = 2000
CONFOUNDED = 0.5  # Cramér's V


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


def inspect(a: Any, b: Any = None, *more: Any, label: str | None = None) -> Inspection:
    """Describe cohorts, and look for what would spoil a model that is trained on one and tested on another.

    Parameters
    ----------
    a, b, *more : Cohort, DataFrame, name or path
    label : str, optional
        The column to be predicted. By default, every column with a few distinct values.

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
        genes = first.expression.columns.intersection(second.expression.columns)
        patients = len(set(first.patients) & set(second.patients))
        overlap.append((first.name, second.name, len(genes), len(genes) / first.expression.shape[1], patients))
        result.findings += _pair_findings(first, second, len(genes), patients)
        found, exchanged = _twins_across(first, second, genes)
        twins, swaps = twins + found, swaps + exchanged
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
        f"In {where}, {name} is confounded with {batch} (V = {strength:.2f}): correcting one would remove the other."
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
    few = [name for name, column in cohort.samples.items() if 1 < column.nunique() <= min(20, len(cohort) / 2)]
    return {name: cohort.labels(name) for name in few if not BATCH_COLUMN.search(plain(name))}


def _pair_findings(first: Cohort, second: Cohort, genes: int, patients: int) -> list[str]:
    both, findings = f"{first.name} and {second.name}", []
    if genes == 0:
        ids = [first_few(cohort.expression.columns, 3) for cohort in (first, second)]
        findings.append(f"{both} share no genes: one has {ids[0]}; the other has {ids[1]}. Map them with gene_map.")
    if patients:
        findings.append(f"{both} share {patients:,} patients, who must be kept out of any test set.")
    if first.scale != second.scale:
        findings.append(f"{both} are on different scales: {first.scale} and {second.scale}.")
    return findings


def _fingerprints(cohorts: list[Cohort], genes: pd.Index) -> list[np.ndarray] | None:
    """Return unit vectors of each sample's departure from its cohort, over the most variable genes."""
    if len(genes) < 50 or min(map(len, cohorts)) < 10:
        return None
    matrices = []
    for cohort in cohorts:
        values = cohort.expression[genes].to_numpy()
        matrices.append(np.log2(np.maximum(values, 0) + 1) if cohort.scale in LINEAR_SCALES else values)
    found = [moments(values) for values in matrices]
    spreads = [np.sqrt(own.squares[0] / len(values)) for own, values in zip(found, matrices)]
    chosen, prints = np.argsort(-np.prod(spreads, axis=0), kind="stable")[:FINGERPRINT_GENES], []
    for values, own, spread in zip(matrices, found, spreads):
        scores = (values[:, chosen] - own.mean[0, chosen]) / np.maximum(spread[chosen], 1e-6)
        scores = np.clip(np.nan_to_num(scores), -4, 4).astype(np.float32)
        scores -= scores.mean(axis=1, keepdims=True)
        prints.append(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12))
    return prints


def _best_two(a: np.ndarray, b: np.ndarray, skip_self: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of ``a``, return its closest row of ``b``, that correlation, and the runner-up's."""
    found = []
    for start in range(0, len(a), 1000):
        r = a[start : start + 1000] @ b.T
        rows = np.arange(len(r))
        if skip_self:
            r[rows, start + rows] = -1
        found.append((r.argmax(axis=1), *np.partition(r, -2, axis=1)[:, :-3:-1].T))
    best, first, second = map(np.concatenate, zip(*found))
    return best, first, second


def _twins_within(cohort: Cohort) -> list[tuple]:
    if (prints := _fingerprints([cohort], cohort.expression.columns)) is None:
        return []
    best, r, second = _best_two(prints[0], prints[0], skip_self=True)
    patients, ids = cohort.patients.to_numpy(), cohort.samples.index
    close = ((r > 0.99) | ((r > 0.9) & (r - second > 0.15))) & (patients != patients[best])
    pairs = {tuple(sorted((i, best[i]))): float(r[i]) for i in np.flatnonzero(close)}
    return [(cohort.name, ids[i], cohort.name, ids[j], value) for (i, j), value in pairs.items()]


def _twins_across(first: Cohort, second: Cohort, genes: pd.Index) -> tuple[list[tuple], list[tuple]]:
    """Find samples that are each other's clear best match though their patients differ; swaps come in pairs."""
    if (prints := _fingerprints([first, second], genes)) is None:
        return [], []
    (best, r, runner_up), (back, _, other_runner_up) = _best_two(prints[0], prints[1]), _best_two(prints[1], prints[0])
    ours, theirs = first.patients.to_numpy(), second.patients.to_numpy()
    mutual = (back[best] == np.arange(len(best))) & (ours != theirs[best]) & (r > 0.5)
    matched = {(ours[i], theirs[best[i]]): i for i in np.flatnonzero(mutual)}
    margin, twins, swaps = r - np.maximum(runner_up, other_runner_up[best]), [], []
    for (one, other), i in matched.items():
        if (j := matched.get((other, one))) is None:
            if r[i] > 0.99 or (r[i] > 0.7 and margin[i] > 0.25):
                twins.append(
                    (first.name, first.samples.index[i], second.name, second.samples.index[best[i]], float(r[i]))
                )
        elif one < other:
            labelled = (prints[0][i] @ prints[1][best[j]] + prints[0][j] @ prints[1][best[i]]) / 2
            swaps.append((one, other, float(labelled), float(r[i] + r[j]) / 2))
    return twins, swaps


def _confounding(cohorts: list[Cohort], labels: list[dict[str, pd.Series]]) -> list[tuple]:
    """Measure how strongly each label goes with each batch column, and with the cohort itself."""
    rows = [
        (cohort.name, name, batch, _cramers_v(y, cohort.labels(batch)))
        for cohort, columns in zip(cohorts, labels)
        for name, y in columns.items()
        for batch in cohort.samples
        if BATCH_COLUMN.search(plain(batch))
        and batch != name
        and 1 < cohort.samples[batch].nunique() <= len(cohort) / 2
    ]
    for name in labels[0] if len(cohorts) > 1 else ():
        if all(cohort.has_column(name) for cohort in cohorts):
            y = pd.concat([cohort.labels(name).map(plain, na_action="ignore") for cohort in cohorts])
            rows.append(
                ("all cohorts", name, "cohort", _cramers_v(y, np.repeat(range(len(cohorts)), list(map(len, cohorts)))))
            )
    return rows


def _cramers_v(y: Any, batch: Any) -> float:
    counts = pd.crosstab(np.asarray(y), np.asarray(batch)).to_numpy()
    if min(counts.shape) < 2:
        return np.nan
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(np.sqrt(((counts - expected) ** 2 / expected).sum() / counts.sum() / (min(counts.shape) - 1)))
