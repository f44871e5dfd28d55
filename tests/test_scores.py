"""Scores match samples, classes and genes by name, and leave out what is missing."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort
from scipy import stats
from sklearn.metrics import roc_auc_score

import xnorm
from xnorm import SweepResult
from xnorm.evaluate.statistics import compare
from xnorm.evaluate.votes import vote
from xnorm.matrix import per_sample
from xnorm.metrics import resampled_auc

COHORT = cohort()
X = COHORT.expression
Y = COHORT.labels("y")
SCORES = pd.DataFrame({"c0": X.g0, "c1": X.g5})


def result(predicted=Y, scores=SCORES, **configuration):
    return SweepResult.from_predictions(COHORT, "y", predicted, scores, **configuration)


def test_score_matches_by_name():
    assert xnorm.score(Y, Y[::-1]).accuracy == 1
    assert xnorm.score(Y, Y.to_numpy()[::-1]).accuracy == 0
    assert xnorm.score(Y.tolist(), Y).accuracy == 1
    numbered = Y.reset_index(drop=True)
    assert xnorm.score(numbered, numbered[::-1]).accuracy == 1
    assert xnorm.score(numbered[::-1], numbered).accuracy == 1
    with pytest.raises(ValueError, match="lacks: 'a0'"):
        xnorm.score(Y, Y[1:])


def test_score_reads_labels_as_a_cohort_does():
    assert xnorm.score([0.0, 1.0, np.nan], ["0", "1", "1"]).accuracy == 1
    assert xnorm.score([True, False], [1, 0]).accuracy == 1
    assert xnorm.score(["pos", "neg", "Unknown", None], ["POS", "pos", "neg", None]).accuracy == 0.5
    assert xnorm.score(Y.mask(Y.index == "a0"), Y[1:]).accuracy == 1
    assert xnorm.score([2, 10, 10], [10, 10, 10]).sensitivity == 1
    with pytest.raises(ValueError, match=r"no prediction for sample\(s\) 'a3'"):
        xnorm.score(Y, Y.mask(Y.index == "a3"))


def test_outside_predictions_and_their_scores_match_by_name():
    expected = result().scores
    assert expected.auc[0] > 0.8
    pd.testing.assert_frame_equal(result(Y[::-1], SCORES.iloc[::-1, ::-1]).scores, expected)

    coded = COHORT.assign(y=(Y == "c1").astype(int))
    scores = SCORES.set_axis([0.0, 1.0], axis=1)
    recoded = SweepResult.from_predictions(coded, "y", (Y == "c1").astype(float), scores)
    pd.testing.assert_frame_equal(recoded.scores, expected)

    with pytest.raises(ValueError, match="no prediction"):
        result(Y.mask(Y.index == "a3"))
    with pytest.raises(ValueError, match="one column for each predicted class"):
        result(scores=scores)


def test_votes_match_samples_by_name():
    reversed_cohort = COHORT.subset(X.index[::-1])
    both = result() + SweepResult.from_predictions(reversed_cohort, "y", Y)
    assert vote(both).scores.accuracy.tolist() == [1]


@pytest.mark.parametrize("index", [[3, 1, 2], [0, 1, 0]])
def test_default_numbers_are_refused_beside_other_numbers(index):
    with pytest.raises(ValueError, match="to_numpy"):
        per_sample(pd.Series(list("abc")), pd.DataFrame(index=index), "y")


def test_discretizer_matches_genes_by_name():
    discretizer = xnorm.MDLDiscretizer().fit(X, Y)
    assert discretizer.transform(X).any()
    assert_close(discretizer.transform(X.iloc[:, ::-1].assign(extra=1.0)), discretizer.transform(X))
    with pytest.raises(ValueError, match="lack 1 training gene"):
        discretizer.transform(X.drop(columns="g3"))


@pytest.mark.parametrize("name", ["anova", "kruskal", "info_gain", "gain_ratio", "relief_f", "one_r"])
def test_gene_scores_leave_out_unlabelled_samples(name):
    labels = Y.copy()
    labels.iloc[:6] = ["Unknown", "Unknown", "not reported", "'--", "'--", None]
    gene_score = getattr(xnorm, name)
    assert_close(gene_score(X, labels[::-1]), gene_score(X[6:], Y[6:]))


def test_a_threshold_above_one_is_a_number_of_genes():
    tests = xnorm.anova(X, Y)
    assert xnorm.differential_genes(tests, 10).tolist() == tests.p_value.nsmallest(10).index.tolist()
    assert len(xnorm.differential_genes(tests, 1)) == 80
    with pytest.raises(ValueError, match="whole number"):
        xnorm.differential_genes(tests, 2.5)


@pytest.mark.parametrize("by", [[], ["test"]])
def test_compare_leaves_out_missing_scores(by):
    table = pd.DataFrame({"kappa": [1, 2, 4, np.nan, 3, 5, 9, 8], "method": list("aaaabbbb"), "test": "new"})
    comparison = compare(table, "kappa", "method", "a", by)
    assert_close(comparison.p_value, [stats.ttest_ind([3, 5, 9, 8], [1, 2, 4], equal_var=False).pvalue])
    with pytest.raises(ValueError, match="No method is 'c'"):
        compare(table, "kappa", "method", "c", by)


def test_e_value_leaves_out_failed_repeats():
    assert xnorm.e_value([0.4, 0.5, np.nan, 0.6], [0.7, 0.8, np.nan, 0.9]) == pytest.approx(80)


@pytest.mark.parametrize("wanted", [(1, 2), {1, 2}, range(1, 3), np.array([1, 2]), pd.Index([1, 2])])
def test_where_takes_any_collection(wanted):
    results = sum((result(repeat=repeat) for repeat in range(4)), SweepResult())
    assert results.where(repeat=wanted).scores.repeat.tolist() == [1, 2]


def test_unknown_columns_and_metrics_are_named():
    with pytest.raises(ValueError, match=r"no column 'tset'.*'test'"):
        result().where(tset="a")
    with pytest.raises(ValueError, match="no column 'model'"):
        result().mean("kappa", ["model"])
    with pytest.raises(ValueError, match=r"no metric 'auroc'.*auc_micro"):
        result().mean("auroc")


def test_weighted_aucs_equal_scikit_learn():
    rng = np.random.default_rng(0)
    truth = np.arange(45) % 3
    one_hot = np.eye(3)[truth]
    scores = (one_hot + rng.normal(size=(45, 3))).round(1)  # with ties
    weights = rng.poisson(1, (45, 5))
    for metric, average in (("auc", "macro"), ("auc_micro", "micro")):
        expected = [roc_auc_score(one_hot, scores, average=average, sample_weight=draw) for draw in weights.T]
        assert_close(resampled_auc(metric, truth, scores, weights), expected)


@pytest.mark.parametrize("metric", ["auc", "auc_micro"])
def test_aucs_can_be_resampled_and_chosen_by(metric):
    results = result(scores=None, model="no scores") + result(scores=-SCORES, model="bad") + result(model="good")
    means = results.mean(metric, ["model"])
    assert_close(means[0], results.scores[metric])
    value, low, high = xnorm.intervals(means).loc["a", "good"]
    assert 0.6 < low < value < high < 1
    assert xnorm.best_on_test(results, metric=metric)[0].item() == value
    assert xnorm.corrected_best(results, "model", metric)[0] == "good"
    assert xnorm.best_on_training(results + results.assign(test="validation"), metric=metric)[0].item() == value


def test_an_audit_row_is_named_for_its_draws():
    shares = {}

    class Oracle:
        def predict(self, part):
            labels = Y[part.index]
            shares.setdefault(len(part), []).append(labels.value_counts(normalize=True).max())
            return labels.to_numpy()

    table = xnorm.audit_cohort_effect(Oracle(), X, Y[::-1].str.upper(), sizes=[5, 10, 25], draws=4)
    assert table.mix[1::2].tolist() == ["80% one class", "90% one class", "90% one class"]
    assert [set(shares[size][4:]) for size in (5, 10, 25)] == [{0.8}, {0.9}, {0.92}]
    assert set(table.accuracy) == {1}


def test_clinical_placeholders_are_missing_values():
    table = pd.DataFrame(
        {
            "age": ["50", "'--", "70", "Not Performed"],
            "sex": ["F", "M", "Not Available", None],
            "stage": ["I", "'--", "III", "Stage X"],
        }
    )
    encoded = xnorm.ClinicalEncoder(list(table)).fit_transform(table)
    assert encoded.columns.tolist() == ["age", "stage", "sex=male"]
    assert_close(np.sign(encoded).T, [[-1, 0, 1, 0], [-1, 0, 1, 0], [-1, 1, 0, 0]])
