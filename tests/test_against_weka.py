"""Gene scores and classifiers against WEKA's output. See reference/README.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close, reference
from scipy.stats import spearmanr
from sklearn.feature_selection import SelectKBest

import xnorm
from xnorm.models.base import seeded
from xnorm.models.weka.voting import SELECTORS

DATASETS = ["bladder", "breast"]
METHODS = xnorm.classifier_families()
WEKA_NAMES = [name for name in METHODS.index if " " not in name and name[0].isupper()]


@pytest.mark.parametrize("version", ["weka36", "weka39"])
@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("name", SELECTORS)
def test_gene_scores(name, dataset, version):
    data = reference(f"weka_{dataset}_data")
    expected = reference(f"{version}_{dataset}_scores")[name]
    scores = SelectKBest(SELECTORS[name], k=5).fit(data.iloc[:, :-2], data.y).scores_
    if name == "OneR":  # it depends on random folds
        assert spearmanr(scores, expected).statistic > 0.9
    else:
        assert_close(scores, expected)


def predictions(name, dataset):
    data = reference(f"weka_{dataset}_data")
    X = data.iloc[:, :-2].to_numpy()
    train = data.split == "train"
    model = seeded(METHODS.estimator[name], 0).fit(X[train], data.y[train].to_numpy())
    return model.predict(X[~train])


@pytest.mark.parametrize("name", WEKA_NAMES)
def test_agreement_with_weka_is_what_the_docs_say(name):
    page = (Path(__file__).parents[1] / "docs" / "voting.md").read_text(encoding="utf-8")
    stated = re.search(rf"\| {name} \| \w+ \| (\d+)% \| (\d+)% \|", page).groups()
    for dataset, percent in zip(DATASETS, stated):
        weka_predictions = reference(f"weka36_{dataset}_predictions").loc[f"{METHODS.family[name]}.{name}"].predicted
        assert 100 * np.mean(predictions(name, dataset) == weka_predictions) == pytest.approx(int(percent), abs=1.5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_there_are_49_distinct_classifiers_that_learn():
    assert len(METHODS) == METHODS.estimator.map(repr).nunique() == 49
    assert METHODS.family.nunique() == 7
    truth = reference("weka_breast_data").query("split == 'test'").y
    accuracy = {name: np.mean(predictions(name, "breast") == truth) for name in METHODS.index}
    assert {name for name, value in accuracy.items() if value < 0.7} == {"ZeroR", "LibSVM"}  # as in WEKA
