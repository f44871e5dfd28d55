"""One job of a sweep: tune a classifier inside the training data, refit it and predict."""

import json
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid

from xnorm._engine.inner_folds import folds_by_patient, makes_folds
from xnorm._engine.shortcuts import Plain, shortcut_for
from xnorm._kernels.threads import one_blas_thread
from xnorm.metrics import confusion, summarize
from xnorm.models.base import seeded
from xnorm.splits import Split, patient_folds

# Scoring names of scikit-learn that need only the predicted classes, and their names here.
SCORING = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro", "f1_weighted")}
SCORING["matthews_corrcoef"] = "mcc"


class Outcome(NamedTuple):
    """A cell's calls: out of fold for the training rows (-1 without folds), then for the test rows."""

    predicted: np.ndarray | None = None
    scores: np.ndarray | None = None
    params: str = ""
    solver: str = ""
    error: str = ""


@dataclass
class Plan:
    """A classifier unpacked into the settings to try and the folds to try them on."""

    models: list[Any]
    settings: list[dict]
    folds: list[Split] = field(default_factory=list)
    metric: str = "accuracy"
    way: type[Plain] = Plain
    patients: np.ndarray | None = None  # numbered, and only for models that make folds of their own
    seed: int = 0


def make_plan(
    classifier: Any, y: np.ndarray, patients: np.ndarray, folds: int, seed: int, shortcuts: bool = True
) -> Plan:
    """Seed a classifier, hold it to one thread, and choose its folds and the way to fit it."""
    classifier = seeded(classifier, seed)
    plan = _unpacked_search(classifier, y, patients, seed)
    if plan is None:
        plan = Plan([classifier], [{}])
        if folds:
            plan.folds = patient_folds(y, patients, folds, seed)

    if makes_folds(plan.models):
        plan.patients = np.unique(patients, return_inverse=True)[1]
        plan.seed = seed

    # Classifiers differ in what they make of a fold with one class.
    has_two_classes = all(len(np.unique(y[train])) > 1 for train, _ in plan.folds)
    if shortcuts and has_two_classes:
        varied = {name for setting in plan.settings for name in setting}
        plan.way = shortcut_for(plan.models, varied)
    return plan


def _unpacked_search(search: Any, y: np.ndarray, patients: np.ndarray, seed: int) -> Plan | None:
    """Return a grid search as its settings and folds, or None if it must be fitted whole."""
    if type(search) is not GridSearchCV or search.refit is not True:
        return None
    metric = SCORING.get(str(search.scoring or "accuracy"))
    if metric is None:
        return None
    folds = folds_by_patient(search.cv, y, patients, seed)
    tested_rows = np.sort(np.concatenate([test for _, test in folds]))
    if not np.array_equal(tested_rows, np.arange(len(y))):
        return None

    settings = list(ParameterGrid(search.param_grid))
    models = []
    for setting in settings:
        model = clone(search.estimator).set_params(**clone(setting, safe=False))
        models.append(seeded(model, seed))  # a setting can itself be an unseeded step
    return Plan(models, settings, folds, metric)


def run_job(plan: Plan, X: np.ndarray, y: np.ndarray, sizes: list[int]) -> list[Outcome]:
    """Run one cell for each of the increasing ``sizes``, on that many leading columns of ``X``.

    The first ``len(y)`` rows are for training. A cell that fails gets its reason in ``error``.
    """
    fitters = [Plain(plan.models, X, len(y), plan.patients, plan.seed)]
    if plan.way is not Plain:
        fitters.insert(0, plan.way(plan.models, X, len(y)))
    is_complete = np.isfinite(X).all(axis=0)

    outcomes = []
    # One BLAS thread makes the sums the same on any number of workers.
    with one_blas_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # iteration caps are part of the settings
        warnings.filterwarnings("ignore", "Got `batch_size`")  # a small fold is simply one batch
        for size in sizes:
            # The classifier itself takes or refuses missing values, and has the last word if a shortcut fails.
            usable = fitters if is_complete[:size].all() else fitters[-1:]
            for fitter in usable:
                outcome = _run_cell(plan, fitter, y, size)
                if not outcome.error:
                    break
            outcomes.append(outcome)
    return outcomes


def _run_cell(plan: Plan, fitter: Plain, y: np.ndarray, size: int) -> Outcome:
    try:
        fitter.grow(size)
        return _tune_and_predict(plan, fitter, y, len(fitter.X))
    except MemoryError:
        raise
    except Exception as error:
        return Outcome(solver=fitter.solver, error=describe(error))


def describe(error: Exception) -> str:
    """Reduce an exception to one line."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def _tune_and_predict(plan: Plan, fitter: Plain, y: np.ndarray, rows: int) -> Outcome:
    n, k, everything = len(y), y.max() + 1, list(range(len(plan.models)))
    predicted, scores = np.full(rows, -1, np.int16), np.full((rows, k), np.nan, np.float32)
    best = 0
    if plan.folds:
        calls, counts = np.empty((len(everything), n), np.int16), list[np.ndarray]()
        for train, new in plan.folds:
            present, codes = np.unique(y[train], return_inverse=True)
            with config_context(skip_parameter_validation=bool(counts)):
                calls[:, new] = [present[c] for c, _ in fitter.predict(train, codes, new, everything, False)]
            counts.append(confusion(y[new], calls[:, new], k))
        best = int(summarize(np.array(counts))[plan.metric].mean(axis=0).round(12).argmax())
        predicted[:n] = calls[best]
    if rows > n:
        predicted[n:], scores[n:] = fitter.predict(np.arange(n), y, np.arange(n, rows), [best], True)[0]
    params = json.dumps(plan.settings[best], default=str) if plan.settings[best] else ""
    return Outcome(predicted, scores, params, fitter.solver)
