"""Give folds by patient to every step of a classifier that cross-validates inside its own ``fit``."""

import copy
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from xnorm.models.logistic import ridge_logistic
from xnorm.splits import Split, holdout, patient_folds

DEFAULT_FOLDS = 5  # as in scikit-learn
UNREACHABLE = "An inner cv cannot be told its samples' patients. Make it a step of a Pipeline, or tune it outside."

# These fit their steps on all the rows that they are given, in the same order.
KEEP_ROWS = (Pipeline, FeatureUnion, ColumnTransformer, VotingClassifier, OneVsRestClassifier, SelectFromModel)


def folds_by_patient(cv: Any, y: np.ndarray, patients: np.ndarray, seed: int) -> list[Split]:
    """Turn an estimator's ``cv`` argument into folds that never put a patient on both sides."""
    if cv is None:
        cv = DEFAULT_FOLDS
    if isinstance(cv, Integral):
        return patient_folds(y, patients, int(cv), seed)
    if isinstance(cv, float):  # the share of patients in a single test fold
        return [holdout(y, patients, cv, seed)]

    if isinstance(cv, PredefinedSplit):
        folds = list(cv.split())
    elif hasattr(cv, "split"):
        folds = _apply_splitter(cv, y, patients, seed)
    else:
        folds = list(cv)
    if any(np.isin(patients[train], patients[test]).any() for train, test in folds):
        raise ValueError("The folds given as cv put a patient on both sides. Give cv a number or a splitter.")
    return folds


def _apply_splitter(splitter: BaseCrossValidator, y: np.ndarray, patients: np.ndarray, seed: int) -> list[Split]:
    """Make folds with a scikit-learn splitter, which is seeded if it has no seed of its own."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    if "Group" in type(splitter).__name__:
        return list(splitter.split(y, y, patients))

    # It knows nothing of patients, so it splits their first samples and the others follow.
    patient_numbers, _ = pd.factorize(patients)
    _, first_samples = np.unique(patient_numbers, return_index=True)
    patient_classes = y[first_samples]
    folds = []
    for train_patients, test_patients in splitter.split(patient_classes, patient_classes):
        folds.append((_rows_of(train_patients, patient_numbers), _rows_of(test_patients, patient_numbers)))
    return folds


def _rows_of(patients: np.ndarray, patient_of_row: np.ndarray) -> np.ndarray:
    return np.concatenate([np.flatnonzero(patient_of_row == patient) for patient in patients])


class _PatientSplitter(BaseCrossValidator):
    """Folds for a step that sees only some of the rows. scikit-learn routes their patients here as ``groups``."""

    def __init__(self, cv: Any, seed: int, needs_patients: bool) -> None:
        self.cv = cv
        self.seed = seed
        self.needs_patients = needs_patients

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        if groups is None:
            if self.needs_patients:
                raise ValueError(UNREACHABLE)
            groups = np.arange(len(y))
        yield from folds_by_patient(self.cv, np.asarray(y), np.asarray(groups), self.seed)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y, groups)))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request


class _StackEnd(ClassifierMixin, BaseEstimator):
    """The last step of a stack. scikit-learn hands it the patients whether or not it can take them."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray, **ignored: Any) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.decision_function(X)


def makes_folds(model: BaseEstimator | list[BaseEstimator]) -> bool:
    """Tell whether a model, or any step inside it, cross-validates."""
    return any(_has_cv(step) or _takes_patients(step) for step, _ in _steps(model))


def fit_by_patient(
    model: BaseEstimator, X: np.ndarray, y: np.ndarray, patients: np.ndarray, seed: int
) -> BaseEstimator:
    """Fit a copy of a model, with folds by patient at every depth."""
    model = clone(model)
    patients_repeat = len(np.unique(patients)) < len(patients)
    fit_arguments = {}  # for scikit-learn to route to the steps that ask for them
    for step, sees_all_rows in list(_steps(model)):
        if _has_cv(step) and sees_all_rows:
            step.cv = folds_by_patient(step.cv, y, patients, seed)
        elif _has_cv(step):
            step.cv = _PatientSplitter(step.cv, seed, needs_patients=patients_repeat)
            fit_arguments["groups"] = patients
        elif _takes_patients(step):
            with config_context(enable_metadata_routing=True):
                step.set_fit_request(patients=True)
            fit_arguments["patients"] = patients

    # With one sample for each patient, any folds are folds by patient.
    if not fit_arguments or not patients_repeat:
        return model.fit(X, y)
    return _fit_with_routing(model, X, y, fit_arguments)


def _fit_with_routing(
    model: BaseEstimator, X: np.ndarray, y: np.ndarray, fit_arguments: dict[str, np.ndarray]
) -> BaseEstimator:
    for step, _ in list(_steps(model)):
        if isinstance(step, StackingClassifier):
            final_estimator = ridge_logistic() if step.final_estimator is None else step.final_estimator
            step.final_estimator = _StackEnd(final_estimator)
    try:
        with config_context(enable_metadata_routing=True):
            return model.fit(X, y, **fit_arguments)
    except (TypeError, NotImplementedError) as error:
        names_an_argument = any(repr(name) in str(error) for name in fit_arguments)
        if names_an_argument or "metadata routing" in str(error):
            raise ValueError(UNREACHABLE) from error
        raise


def _steps(model: object, sees_all_rows: bool = True) -> Iterator[tuple[BaseEstimator, bool]]:
    """Yield every estimator in a model or its grids, and whether it is fitted on all of the model's rows."""
    if isinstance(model, dict):
        model = list(model.values())
    if isinstance(model, list | tuple):
        for item in model:
            yield from _steps(item, sees_all_rows)
    elif hasattr(model, "get_params") and not isinstance(model, type):
        yield model, sees_all_rows
        for name, value in model.get_params(deep=False).items():
            keeps_rows = type(model) in KEEP_ROWS or name == "final_estimator"  # the last step of a stack
            yield from _steps(value, sees_all_rows and keeps_rows)


def _has_cv(step: BaseEstimator) -> bool:
    return "cv" in step.get_params(deep=False) and not isinstance(step.cv, str)  # "prefit" makes no folds


def _takes_patients(step: BaseEstimator) -> bool:
    return has_fit_parameter(step, "patients")
