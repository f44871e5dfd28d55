"""Every gene score has the same interface, and every registered metric is reported everywhere."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import xnorm
from xnorm import metrics

COHORT = cohort(effect=3)
X = COHORT.expression
Y = COHORT.labels("y")
MARKERS = {f"g{number}" for number in range(10)}
GENE_SCORES = [xnorm.info_gain, xnorm.gain_ratio, xnorm.symmetrical_uncertainty, xnorm.relief_f, xnorm.one_r]


@pytest.mark.parametrize("gene_score", GENE_SCORES)
def test_a_score_is_a_named_series_by_gene(gene_score):
    scores = gene_score(COHORT, "y")
    assert scores.name == gene_score.__name__
    assert scores.index.equals(X.columns)
    pd.testing.assert_series_equal(scores, gene_score(X, Y))
    pd.testing.assert_series_equal(scores.reset_index(drop=True), gene_score(X.to_numpy(), Y.to_numpy()))


@pytest.mark.parametrize("test", [xnorm.anova, xnorm.kruskal])
def test_a_test_takes_a_cohort(test):
    pd.testing.assert_frame_equal(test(COHORT, "y"), test(X, Y))


@pytest.mark.parametrize("gene_score", GENE_SCORES)
def test_a_score_selects_the_markers_wherever_it_is_used(gene_score):
    assert set(SelectKBest(gene_score, k=10).fit(X, Y).get_feature_names_out()) == MARKERS

    ensemble = xnorm.VotingEnsemble(["NaiveBayes"], sizes=[10], selectors={"score": gene_score}, n_jobs=1)
    assert (ensemble.fit(X, Y).predict(X) == Y).all()

    result = xnorm.sweep(
        COHORT, label="y", selectors={"score": gene_score}, deg=[10], classifiers={"bayes": GaussianNB()}, n_jobs=1
    )
    assert set(result.scores.n_genes) == {10}
    assert set(result.scores.accuracy) == {1}


@pytest.mark.parametrize("gene_score", [*GENE_SCORES, xnorm.MDLDiscretizer().fit])
def test_a_missing_value_is_named(gene_score):
    incomplete = X.copy()
    incomplete.loc["a2", "g7"] = np.nan
    with pytest.raises(ValueError, match="gene 'g7' in sample 'a2'"):
        gene_score(incomplete, Y)


@parametrize_with_checks([xnorm.MDLDiscretizer()])
def test_discretizer_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_discretizer_takes_a_cohort():
    assert_close(xnorm.MDLDiscretizer().fit_transform(COHORT, "y"), xnorm.MDLDiscretizer().fit_transform(X, Y))


def test_discretizer_refuses_missing_values_only_in_its_own_genes():
    discretizer = xnorm.MDLDiscretizer().fit(X, Y)
    shuffled = X.iloc[:, ::-1].assign(extra=np.nan)
    assert_close(discretizer.transform(shuffled), discretizer.transform(X))
    with pytest.raises(ValueError, match="gene 'g3' in sample 'a0'"):
        discretizer.transform(shuffled.assign(g3=np.nan))


def test_datasets_can_be_a_column_of_a_cohort():
    studies = COHORT.assign(study=["first"] * 20 + ["second"] * 40)
    splits = xnorm.LeaveDatasetOut().split(studies, "y", groups="study")
    assert [len(test_rows) for _, test_rows in splits] == [20, 40]


@pytest.mark.parametrize("name", metrics.OVERALL_METRICS)
def test_a_registered_metric_is_reported_everywhere(name):
    predicted = Y.mask(Y.index.isin(["a0", "a2", "a4"]), "c1")
    expected = metrics.OVERALL_METRICS[name](metrics.Tallies.of(np.array([[27, 3], [0, 30]])))
    result = xnorm.SweepResult.from_predictions(COHORT, "y", predicted)
    assert_close(xnorm.score(Y, predicted)[name], expected)
    assert_close(result.scores[name], expected)
    assert_close(result.resample(name, 5)[0], expected)
    assert_close(result.mean(name, resamples=5)[0], expected)
