"""The sweep: normalizers x gene thresholds x classifiers x repeats."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from xnorm.cohort import Cohort, shared_genes
from xnorm.evaluate import preparation
from xnorm.evaluate.results import LOWEST, Block, SweepResult
from xnorm.evaluate.running import Job, run_jobs
from xnorm.evaluate.store import fingerprint
from xnorm.evaluate.tuning import Outcome, make_plan
from xnorm.matrix import first_few
from xnorm.normalize.catalog import needs_of
from xnorm.select.significance import MIN_STABLE_GENES, anova, stable_genes


def sweep(
    train: Cohort,
    tests: Cohort | Sequence[Cohort] | Mapping[str, Cohort] = (),
    *,
    label: str,
    normalizers: Mapping[str, Any] | None = None,
    classifiers: Mapping[str, Any] | None = None,
    deg: Sequence[float] = (1,),
    ndeg: Sequence[float] = (0.85,),
    selectors: Mapping[str, Callable] | None = None,
    reference_selector: Callable = anova,
    covariates: Any = None,
    repeats: int = 5,
    test_size: float = 0.25,
    folds: int = 0,
    normalize_before_split: bool = False,
    seed: int = 0,
    n_jobs: int = -1,
    store: str | Path | None = None,
    scheduler: str | None = None,
) -> SweepResult:
    """Train every combination of normalizer, gene set and classifier, and predict the test cohorts.

    Each repeat splits the training cohort once, by patient and keeping the class shares. Its
    training part alone ranks the genes, fits the normalizers and tunes the classifiers. All
    shared genes are normalized, and the chosen ones then go to the classifier. Training
    patients are removed from every test cohort. The results do not depend on ``n_jobs``.

    Parameters
    ----------
    train : Cohort
        Samples without a label are left out.
    tests : Cohort, or a list or dict of them
        Their labels are only used for scoring, and may be absent.
    label : str
        The column of the sample tables to predict.
    normalizers : dict of transformers, optional
        None stands for no normalization, which is the default. A step with
        ``reference_genes="ndeg"`` gets the stable genes at each ``ndeg`` threshold.
    classifiers : dict of classifiers, optional
        By default, a tuned linear SVM. Unset seeds come from ``seed``, and a search with a
        number as its ``cv`` gets folds by patient.
    deg : list of numbers
        Below 1, keep genes with a smaller p-value; 1 keeps all; above 1, keep that many of the best.
    ndeg : list of floats
        Reference genes have a larger p-value. If fewer than 20 do, the 20 least differential
        are taken and ``used_minimum`` records it.
    selectors : dict of functions, optional
        Each ranks the genes, like `anova` (the default) or a scikit-learn score function.
    reference_selector : function
        Gives the p-values for ``ndeg``.
    covariates : transformer, optional
        Turns the sample table into extra features, which bypass normalization and selection.
    repeats : int
    test_size : float
        The share of training-cohort patients held out as the test set ``holdout``; may be 0.
    folds : int
        Cross-validate untuned classifiers too. Out-of-fold calls form the test set
        ``validation``, which a GridSearchCV always gives. They serve to choose among cells, and
        are too optimistic to report, since the genes were ranked on all training samples.
    normalize_before_split : bool
        Normalize whole cohorts, held-out samples included, as some papers do.
    seed : int
        Repeat r uses ``seed + r``.
    n_jobs : int
        Worker processes; -1 uses every core.
    store : path, optional
        A folder for finished cells, so that an interrupted sweep resumes. By default
        ``$XNORM_STORE``, which ``xnorm report`` sets.
    scheduler : str, optional
        The address of a Dask scheduler to run the fits on. By default ``$XNORM_SCHEDULER``.

    Returns
    -------
    SweepResult
        With ``predictions`` and ``scores``. A cell that cannot run has its reason in ``error``.
    """
    train, tests = _checked_cohorts(train, tests, label)
    if repeats < 1 or len(deg) == 0 or len(ndeg) == 0 or min(deg) <= 0 or not all(0 < t < 1 for t in ndeg):
        raise ValueError("repeats must be at least 1, deg values above 0, and ndeg values between 0 and 1.")
    if classifiers is None:
        from xnorm.models.standard import tuned_classifiers

        classifiers = {"SVM": tuned_classifiers(folds=5)["SVM"]}
    grid = Grid(
        dict(normalizers or {"none": None}),
        dict(selectors or {"anova": anova}),
        dict(classifiers),
        list(dict.fromkeys(deg)),
        list(dict.fromkeys(ndeg)),
        reference_selector,
        covariates,
        folds,
        normalize_before_split,
    )
    splits = [
        Repeat(grid, preparation.make_parts(train, tests, label, test_size, seed + number), number, seed + number)
        for number in range(repeats)
    ]
    cells = dict.fromkeys(grid.classifiers, repeats * len(grid.variants) * len(grid.selectors) * len(grid.deg))
    outcomes = run_jobs((job for split in splits for job in split.jobs()), cells, n_jobs, store, scheduler)
    return SweepResult(block for split in splits for block in split.blocks(outcomes))


def _checked_cohorts(train: Cohort, tests: Any, label: str) -> tuple[Cohort, dict[str, Cohort]]:
    tests = [tests] if isinstance(tests, Cohort | pd.DataFrame) else tests
    cohorts = [train, *(tests.values() if isinstance(tests, Mapping) else tests)]
    if not all(isinstance(cohort, Cohort) for cohort in cohorts):
        raise TypeError("train and tests must be cohorts: use xnorm.Cohort(expression, samples) or xnorm.load.")
    names = list(tests) if isinstance(tests, Mapping) else [test.name for test in tests]
    if len({*names, "holdout", "validation"}) != len(names) + 2:
        raise ValueError(f"Test cohorts need distinct names other than 'holdout' and 'validation', not {names}.")
    labels, genes = train.labels(label), shared_genes(cohorts)
    if labels.nunique() < 2:
        raise ValueError(f"{train.name} needs at least two classes in {label!r}, but has {labels.nunique()}.")
    # Cohorts with plain row numbers name their patients after themselves, so those names must differ.
    renamed = {n: replace(test.subset(genes=genes), name=f"test cohort {n}") for n, test in zip(names, cohorts[1:])}
    for test in renamed.values():
        alike = test.samples.index[test.patients.isin(train.patients) & ~test.patients.str.match("TCGA|GTEX")]
        if len(alike) and not (train.has_column("patient_id") or test.has_column("patient_id")):
            warnings.warn(
                f"{len(alike):,} sample id(s) of {test.name} are also in the training cohort: {first_few(alike, 3)}. "
                "They count as the same patients and are not tested once trained on. If they are different "
                "people, add a patient_id column.",
                stacklevel=3,
            )
    return train.subset(labels.notna(), genes), renamed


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
        orders = {name: preparation.gene_order(tables[f], grid.deg) for name, f in grid.selectors.items()}
        stable: dict[float, list] = {
            t: stable_genes(tables[grid.reference_selector], t).tolist() if t else [] for _, t in variants
        }
        plans = {name: make_plan(c, y, patients, grid.folds, self.seed) for name, c in grid.classifiers.items()}
        plan_keys = {name: fingerprint(plan, y) for name, plan in plans.items()}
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
                        yield Job(key, classifier, cells, plan, features, y, group)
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
        cells = pd.DataFrame(about).assign(params=[o.params for o in outcomes], error=[o.error for o in outcomes])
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
    genes = np.vstack([matrix.to_numpy()[:, order] for matrix in matrices])
    return np.asfortranarray(np.hstack([extra.astype(genes.dtype), genes]) if extra.size else genes)
