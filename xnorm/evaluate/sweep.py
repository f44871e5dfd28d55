"""The sweep: normalizers x gene thresholds x classifiers x repeats."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from xnorm._engine import preparation
from xnorm._engine.code_keys import code_key
from xnorm._engine.jobs import Grid, Repeat
from xnorm._engine.store import Store
from xnorm._engine.tuning import run_job
from xnorm._engine.workers import run_jobs
from xnorm.cohort import Cohort, shared_genes
from xnorm.evaluate.results import SweepResult
from xnorm.patients import resolve_patients
from xnorm.select.significance import anova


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
    shared_ids: str | None = None,
    shortcuts: bool = True,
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
        By default, a tuned linear SVM. Unset seeds come from ``seed``. A search, or any other step
        with a ``cv``, gets folds by patient, however deep inside the classifier it sits.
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
    shared_ids : {"same", "different"}, optional
        Whether an id that two cohorts use names the same person. By default the kind of id and
        the expression decide, and the sweep is refused if they cannot.
    shortcuts : bool
        Share work between the fits of a classifier, where that gives the same answer. If false, each
        is made by the classifier's own ``fit``. The ``solver`` column of ``scores`` says what ran.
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
    train, tests = _checked_cohorts(train, tests, label, shared_ids)
    if repeats < 1 or len(deg) == 0 or len(ndeg) == 0 or min(deg) <= 0 or not all(0 < t < 1 for t in ndeg):
        raise ValueError("repeats must be at least 1, deg values above 0, and ndeg values between 0 and 1.")
    if classifiers is None:
        from xnorm.models.tuned import tuned_classifiers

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
        shortcuts,
    )
    engine_key = code_key(run_job)
    splits = []
    for number in range(repeats):
        parts = preparation.make_parts(train, tests, label, test_size, seed + number)
        splits.append(Repeat(grid, parts, number, seed + number, engine_key))

    cells = dict.fromkeys(grid.classifiers, repeats * len(grid.variants) * len(grid.selectors) * len(grid.deg))
    jobs = (job for split in splits for job in split.jobs())
    store = store or os.environ.get("XNORM_STORE")
    outcomes = run_jobs(jobs, cells, n_jobs, Store(store) if store else None, scheduler, uses=grid.classifiers)
    return SweepResult(block for split in splits for block in split.blocks(outcomes))


def _checked_cohorts(train: Cohort, tests: Any, label: str, shared_ids: str | None) -> tuple[Cohort, dict[str, Cohort]]:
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
    renamed = [replace(test, name=f"test cohort {name}") for name, test in zip(names, cohorts[1:])]
    given = [train, *renamed]
    resolved = resolve_patients(given, shared_ids)
    for before, after in zip(given, resolved):
        for note in after.notes[len(before.notes) :]:
            warnings.warn(f"{after.name}: {note}", stacklevel=3)

    train = resolved[0].subset(labels.notna(), genes)
    return train, {name: test.subset(genes=genes) for name, test in zip(names, resolved[1:])}
