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

from xnorm.evaluate.shortcuts import Plain, shortcut_for
from xnorm.metrics import confusion, summarize
from xnorm.models.base import seeded
from xnorm.splits import Split, patient_folds
from xnorm.threads import one_blas_thread

# Scoring names of scikit-learn that need only the predicted classes, and their names here.
SCORING = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro", "f1_weighted")}
SCORING["matthews_corrcoef"] = "mcc"


class Outcome(NamedTuple):
    """A cell's calls: out of fold for the training rows (-1 without folds), then for the test rows."""

    predicted: np.ndarray | None = None
    scores: np.ndarray | None = None
    params: str = ""
    error: str = ""


@dataclass
class Plan:
    """A classifier unpacked into the settings to try and the folds to try them on."""

    models: list[Any]
    settings: list[dict]
    folds: list[Split] = field(default_factory=list)
    metric: str = "accuracy"

    @property
    def way(self) -> type[Plain]:
        """The quickest way to fit these models."""
        return shortcut_for(self.models, {name for setting in self.settings for name in setting})


def make_plan(classifier: Any, y: np.ndarray, patients: np.ndarray, folds: int, seed: int) -> Plan:
    """Seed a classifier, hold it to one thread, and give any search inside it folds by patient."""
    classifier = seeded(classifier, seed)
    if not hasattr(classifier, "cv"):
        return Plan([classifier], [{}], patient_folds(y, patients, folds, seed) if folds else [])
    cv = classifier.cv or 5
    if hasattr(cv, "split"):
        inner = list(cv.split(y, y, patients) if "Group" in type(cv).__name__ else cv.split(y, y))
    else:
        inner = patient_folds(y, patients, cv, seed) if isinstance(cv, int) else list(cv)
    metric = SCORING.get(str(getattr(classifier, "scoring", None) or "accuracy"))
    partition = np.array_equal(np.sort(np.concatenate([new for _, new in inner])), np.arange(len(y)))
    if type(classifier) is GridSearchCV and metric and classifier.refit is True and partition:
        settings = list(ParameterGrid(classifier.param_grid))
        models = [clone(classifier.estimator).set_params(**clone(s, safe=False)) for s in settings]
        return Plan(models, settings, inner, metric)
    if folds:  # it is then fitted on parts of the rows, so it must make its own folds
        return Plan([classifier], [{}], patient_folds(y, patients, folds, seed))
    return Plan([classifier.set_params(cv=inner)], [{}])


def run_job(
    plan: Plan, X: np.ndarray, y: np.ndarray, sizes: list[int], way: type[Plain] | None = None
) -> list[Outcome]:
    """Run one cell for each of the increasing ``sizes``, on that many leading columns of ``X``.

    The first ``len(y)`` rows are for training. A cell that fails gets its reason in ``error``.
    """
    outcomes = []
    fitter = (way or plan.way)(plan.models, X, len(y))
    gaps = np.isnan(X).any(axis=0)
    # One BLAS thread makes the sums the same on any number of workers.
    with one_blas_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # iteration caps are part of the settings
        warnings.filterwarnings("ignore", "Got `batch_size`")  # a small fold is simply one batch
        for size in sizes:
            clean = not gaps[:size].any()
            if not clean and type(fitter) is not Plain:
                fitter = Plain(plan.models, X, len(y))  # the classifier itself takes or refuses the gaps
            try:
                with config_context(assume_finite=clean):
                    fitter.grow(size)
                    outcomes.append(_tune_and_predict(plan, fitter, y, len(X)))
            except MemoryError:
                raise
            except Exception as error:
                outcomes.append(Outcome(error=describe(error)))
    return outcomes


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
    return Outcome(predicted, scores, json.dumps(plan.settings[best], default=str) if plan.settings[best] else "")
