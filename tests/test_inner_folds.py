"""No step inside a classifier is validated on a patient that it was trained on."""

import numpy as np
import pytest
from helpers import cohort
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import xnorm
from xnorm._engine.tuning import make_plan, run_job
from xnorm.splits import patient_folds

# Each patient has three samples, and every gene holds the patient's number.
PATIENTS = np.arange(72) % 24
Y = PATIENTS % 2
X = np.tile(np.append(PATIENTS, [100, 101]), (2, 1)).T.astype(float)
GRID = {"setting": [0, 1]}


class Stranger(ClassifierMixin, BaseEstimator):
    """Notes whether it is ever asked about a patient that it was trained on."""

    leaks = []

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.patients_ = X[:, 0]
        return self

    def predict_proba(self, X):
        self.leaks.append(np.isin(X[:, 0], self.patients_).any())
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


class OwnSearch(Stranger):
    """A user's class, which knows nothing of scikit-learn's routing."""

    def __init__(self, cv=3):
        self.cv = cv

    def fit(self, X, y):
        cross_val_score(Stranger(), X, y, cv=self.cv)
        return super().fit(X, y)


def search(cv=3, **options):
    return GridSearchCV(Stranger(), GRID, cv=cv, error_score="raise", **options)


def in_pipeline(*steps):
    return make_pipeline(FunctionTransformer(), *steps)


MODELS = {
    "search": search(),
    "search with a splitter": search(StratifiedKFold(4, shuffle=True)),
    "search with a group splitter": search(GroupKFold(3), scoring="roc_auc"),
    "search by AUC": search(scoring="roc_auc"),
    "random search": RandomizedSearchCV(Stranger(), GRID, n_iter=2),
    "search in a pipeline": in_pipeline(search()),
    "own class in a pipeline": in_pipeline(OwnSearch()),
    "search in a vote": VotingClassifier([("search", search())]),
    "search in a search": GridSearchCV(search(), {"estimator__setting": [0]}, cv=3),
    "search in a random search": RandomizedSearchCV(in_pipeline(search()), {"verbose": [False]}, n_iter=1, cv=3),
    "search in a bag": BaggingClassifier(search(), n_estimators=2),
    "calibrated search": CalibratedClassifierCV(search(), cv=3),
    "stack": StackingClassifier([("search", search())], GridSearchCV(DummyClassifier(), {}), cv=3),
    "default stack": StackingClassifier([("search", search())]),
    "gene selection": make_pipeline(SequentialFeatureSelector(Stranger(), n_features_to_select=1), Stranger()),
}


@pytest.mark.parametrize("folds", [0, 3])
@pytest.mark.parametrize("name", MODELS)
def test_inner_folds_keep_patients_whole(name, folds):
    Stranger.leaks.clear()
    (outcome,) = run_job(make_plan(MODELS[name], Y, PATIENTS, folds, 0), X, Y, [2])
    assert outcome.error == ""
    assert len(Stranger.leaks) > 3
    assert not any(Stranger.leaks)


def test_deep_searches_also_run_with_one_sample_per_patient():
    (outcome,) = run_job(make_plan(MODELS["calibrated search"], Y, np.arange(72), 0, 0), X, Y, [2])
    assert outcome.error == ""


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Pipeline([("last", Stranger())]), {"last": [search()]}, cv=3, scoring="roc_auc"),
        AdaBoostClassifier(search()),
    ],
)
def test_a_search_that_the_patients_cannot_reach_is_refused(model):
    (outcome,) = run_job(make_plan(model, Y, PATIENTS, 0, 0), X, Y, [2])
    assert "cannot be told its samples' patients" in outcome.error


def test_fixed_folds_that_split_a_patient_are_refused():
    with pytest.raises(ValueError, match="patient on both sides"):
        make_plan(search(list(KFold(3).split(Y))), Y, PATIENTS, 0, 0)


@pytest.mark.parametrize("wrap", [lambda model: model, in_pipeline])
def test_the_pca_svm_is_told_the_patients(wrap, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "xnorm.models.pca_svm.patient_folds", lambda *given: seen.append(len(set(given[1]))) or patient_folds(*given)
    )
    train = cohort().assign(patient_id=[f"p{i % 20}" for i in range(60)])
    classifiers = {"pca": wrap(xnorm.PCASVM(3, costs=[1], folds=2))}
    result = xnorm.sweep(train, cohort("b", seed=1), label="y", classifiers=classifiers, repeats=1, test_size=0)
    assert result.failures.empty
    assert seen == [20]
