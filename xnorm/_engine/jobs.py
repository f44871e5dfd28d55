"""Turn a sweep's grid into jobs for one split, and their outcomes into predictions."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from xnorm._engine import preparation
from xnorm._engine.code_keys import code_key
from xnorm._engine.tuning import Outcome, make_plan, run_job
from xnorm._engine.workers import Job
from xnorm._kernels.threads import in_blocks
from xnorm.evaluate.results import LOWEST, Block
from xnorm.normalize.steps import needs_of
from xnorm.select.significance import MIN_STABLE_GENES, gene_order, stable_genes


@dataclass
class Grid:
    """The arguments of `sweep` that define its cells."""

    normalizers: dict[str, Any]
    selectors: dict[str, Callable]
    classifiers: dict[str, Any]
    deg: list[float]
    ndeg: list[float]
    reference_selector: Callable
    covariates: Any
    folds: int
    before_split: bool
    shortcuts: bool

    @property
    def variants(self) -> list[tuple[str, float]]:
        """Each normalizer, with every NDEG threshold if it takes reference genes and with 0 if not."""
        wants = {name: preparation.wants_reference_genes(method) for name, method in self.normalizers.items()}
        return [(name, threshold) for name in wants for threshold in (self.ndeg if wants[name] else [0.0])]


@dataclass
class Repeat:
    """One split: it turns the grid into jobs, and their outcomes into blocks of predictions."""

    grid: Grid
    parts: dict[str, preparation.Part]
    number: int
    seed: int
    engine_key: str  # identifies the code that runs the jobs
    # By position in the grid: a cell's description, and its job's key and slot or the reason it has none.
    cells: dict[tuple, tuple[dict, Any]] = field(default_factory=dict)

    def jobs(self) -> Iterator[Job]:
        """Do the steps that cells share, and yield the fits that remain."""
        grid, parts = self.grid, list(self.parts.values())
        X, labels = parts[0].cohort.expression.iloc[parts[0].rows], parts[0].labels
        y, patients = pd.factorize(labels, sort=True)[0], parts[0].patients.to_numpy()
        variants = grid.variants
        needed = [*grid.selectors.values(), *([grid.reference_selector] * any(t for _, t in variants))]
        tables = {selector: preparation.gene_table(selector, X, labels) for selector in dict.fromkeys(needed)}
        orders = {name: gene_order(tables[f], grid.deg) for name, f in grid.selectors.items()}
        stable: dict[float, list] = {
            t: stable_genes(tables[grid.reference_selector], t).tolist() if t else [] for _, t in variants
        }
        plans = {
            name: make_plan(classifier, y, patients, grid.folds, self.seed, grid.shortcuts)
            for name, classifier in grid.classifiers.items()
        }
        plan_keys = {name: code_key(self.engine_key, plan, y) for name, plan in plans.items()}
        extra = self._covariates()
        chains = [preparation.with_reference_genes(grid.normalizers[name], stable[t]) for name, t in variants]
        for v, matrices in preparation.normalize_all(chains, parts, grid.before_split):
            name, threshold = variants[v]
            passed = (tables[grid.reference_selector].p_value > threshold).sum() if threshold else np.inf
            about = {"repeat": self.number, "normalizer": name, "needs": needs_of(grid.normalizers[name])}
            about |= {"ndeg": threshold, "n_reference": len(stable[threshold])}
            about["used_minimum"] = bool(passed < MIN_STABLE_GENES)
            error = matrices if isinstance(matrices, str) else ""
            for s, (selector, (order, counts)) in enumerate(orders.items()):
                sizes = sorted({count + extra.shape[1] for count in counts if count and not error})
                if sizes:
                    features = _features(matrices, order[: max(counts)], extra)
                    data_key = hashlib.sha256(features.T.data).hexdigest() + str((features.shape, features.dtype))
                for c, (classifier, plan) in enumerate(plans.items()):
                    slots: dict[int, tuple[str, int]] = {}
                    for group in [sizes] if sizes and plan.way.shares_gene_sets else [[size] for size in sizes]:
                        key = hashlib.sha256(str((data_key, plan_keys[classifier], group)).encode()).hexdigest()
                        slots |= {size - extra.shape[1]: (key, i) for i, size in enumerate(group)}
                        cells = sum(count + extra.shape[1] in group for count in counts)
                        work = partial(run_job, plan, y=y, sizes=group)
                        yield Job(key, classifier, cells, work, features, np.s_[:, : group[-1]])
                    for d, (deg, count) in enumerate(zip(grid.deg, counts)):
                        cell = about | {
                            "selector": selector,
                            "deg": deg,
                            "n_genes": count,
                            "classifier": classifier,
                        }
                        cell["validated"] = bool(plan.folds)
                        self.cells[v, s, d, c] = cell, slots.get(count, error or f"No gene passes the threshold {deg}.")

    def _covariates(self) -> np.ndarray:
        tables = [part.cohort.samples.iloc[part.rows] for part in self.parts.values()]
        if self.grid.covariates is None:
            return np.empty((sum(map(len, tables)), 0))
        encoder = clone(self.grid.covariates).fit(tables[0])
        return np.vstack([np.asarray(encoder.transform(table), dtype=float) for table in tables])

    def blocks(self, finished: dict[str, list[Outcome]]) -> Iterator[Block]:
        """Yield the predictions of all cells, one test set at a time."""
        about, sources = zip(*(self.cells[position] for position in sorted(self.cells)))
        outcomes = [Outcome(error=s) if isinstance(s, str) else finished[s[0]][s[1]] for s in sources]
        cells = pd.DataFrame(about).assign(
            params=[outcome.params for outcome in outcomes],
            solver=[outcome.solver for outcome in outcomes],
            error=[outcome.error for outcome in outcomes],
        )
        validated = cells.pop("validated")
        trained, start = sorted(self.parts["validation"].labels.unique()), 0
        for name, part in self.parts.items():
            # A class unseen in training can never be called, and counts against the model.
            classes = pd.Index([*trained, *sorted(set(part.labels.dropna()) - set(trained))])
            rows = slice(start, start := start + len(part.rows))
            predicted = np.full((len(cells), len(part.rows)), -1, np.int16)
            scores = np.full((*predicted.shape, len(classes)), LOWEST, np.float32)
            for i, outcome in enumerate(outcomes):
                if outcome.predicted is not None and outcome.scores is not None:
                    predicted[i], scores[i, :, : len(trained)] = outcome.predicted[rows], outcome.scores[rows]
            sizes = self.parts["validation"].labels.value_counts().reindex(classes, fill_value=0).to_numpy()
            truth = classes.get_indexer(part.labels)
            block = Block(cells.assign(test=name), part.patients, classes.to_numpy(), truth, predicted, scores, sizes)
            yield block.keep(validated) if name == "validation" else block


def _features(matrices: Any, order: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """Stack the parts, covariates first and then genes in order, so that every gene set is a prefix."""
    arrays = [matrix.to_numpy() for matrix in matrices]
    out = np.empty((len(extra), extra.shape[1] + len(order)), np.result_type(*arrays), order="F")
    out[:, : extra.shape[1]], genes = extra, out[:, extra.shape[1] :]

    def copy(part: slice) -> None:
        np.concatenate([array[:, order[part]] for array in arrays], out=genes[:, part])

    in_blocks(copy, len(order), len(out))
    return out
