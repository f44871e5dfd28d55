import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import xnorm
from xnorm._engine.tuning import run_job
from xnorm.metrics import score_all
from xnorm.select.interface import gene_table
from xnorm.splits import holdout, patient_folds

TRAIN = cohort("a", classes=3)
TEST = cohort("b", classes=3, shift=1, seed=1)
TUNED = xnorm.tuned_classifiers(folds=3, trees=6, epochs=3)
NORMALIZERS = {"none": None, "ref": make_pipeline(xnorm.ReferenceQuantileNormalizer("ndeg"), xnorm.ZScore())}


def sweep(train=TRAIN, test=TEST, **options):
    defaults = {
        "normalizers": NORMALIZERS,
        "classifiers": {"SVM": TUNED["SVM"]},
        "deg": [0.05, 1],
        "n_jobs": 1,
    }
    return xnorm.sweep(train, test, label="y", **(defaults | {"repeats": 2} | options))


def test_test_labels_change_nothing_but_the_scores():
    held = holdout(TRAIN.labels("y"), TRAIN.patients, 0.25, 0)[1]
    first, second = sweep(repeats=1), sweep(test=TEST.shuffled("y"), repeats=1)
    unlabelled = sweep(test=xnorm.Cohort(TEST.expression, name="b"), repeats=1)
    for other in (second, unlabelled):
        pd.testing.assert_frame_equal(first.predictions.drop(columns="truth"), other.predictions.drop(columns="truth"))
    assert first.where(test="b").scores.kappa.max() > 0.7 > 0.3 > second.where(test="b").scores.kappa.max()
    # Nor do the held-out samples' values reach the model.
    spoilt = TRAIN.expression.copy()
    spoilt.iloc[held] = spoilt.iloc[held].to_numpy()[::-1] * 2
    third = sweep(xnorm.Cohort(spoilt, TRAIN.samples, name="a"), repeats=1)
    pd.testing.assert_frame_equal(first.where(test="b").predictions, third.where(test="b").predictions)


def test_a_configuration_equals_the_pipeline_written_by_hand():
    search = GridSearchCV(SVC(kernel="linear"), {"C": [0.001, 0.01, 1]}, cv=StratifiedKFold(3), scoring="f1_macro")
    found = sweep(normalizers={"z": xnorm.ZScore()}, classifiers={"svm": search}, deg=[0.05], repeats=1, test_size=0)
    genes, z = xnorm.differential_genes(xnorm.anova(TRAIN.expression, TRAIN.labels("y"))), xnorm.ZScore()
    search.fit(z.fit_transform(TRAIN.expression)[genes], TRAIN.labels("y"))
    new, calls = z.transform(TEST.expression)[genes], found.where(test="b").predictions
    assert calls.predicted.tolist() == search.predict(new).tolist()
    assert_close(calls.filter(like="score_"), search.decision_function(new), 1e-5)
    assert found.scores.params[0] == f'{{"C": {search.best_params_["C"]}}}'


def test_any_number_of_workers_gives_the_same_numbers():
    one, two = (sweep(classifiers=TUNED, deg=[0.05], repeats=1, n_jobs=n) for n in (1, 2))
    assert one.failures.empty
    pd.testing.assert_frame_equal(one.predictions, two.predictions, check_exact=True)


def test_patients_never_sit_on_both_sides():
    train = TRAIN.assign(patient_id=[f"p{i % 30}" for i in range(60)])
    test = TEST.assign(patient_id=[f"p{i}" for i in range(60)])
    with pytest.warns(UserWarning, match="name the same people"):
        result = sweep(train, test, shared_ids="same")
    for _, calls in result.predictions.groupby("repeat"):
        patients = calls.groupby("test").patient_id.agg(set)
        assert not patients["validation"] & (patients["holdout"] | patients["b"])
        assert patients["holdout"] <= patients["b"]
        assert calls.groupby(["test", "sample_id"]).size().nunique() == 1  # one split for all configurations
    for train_rows, test_rows in patient_folds(train.labels("y"), train.patients, 5, 0):
        assert not set(train.patients.iloc[train_rows]) & set(train.patients.iloc[test_rows])
        assert train.labels("y").iloc[test_rows].value_counts().tolist() == [4, 4, 4]


def test_shared_steps_run_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "xnorm._engine.repeat.run_job", lambda *job, **more: calls.append("fit") or run_job(*job, **more)
    )
    monkeypatch.setattr(xnorm.Ranks, "_fit", lambda *_: calls.append("ranks"))
    ranks = xnorm.Ranks()
    normalizers = {
        "a": ranks,
        "same": make_pipeline(ranks, FunctionTransformer()),
        "z": make_pipeline(ranks, xnorm.ZScore()),
    }
    selectors = {"counted": lambda X, y: calls.append("anova") or xnorm.anova(X, y)}
    result = sweep(
        normalizers=normalizers, classifiers={"nb": GaussianNB()}, selectors=selectors, deg=[1, 80], repeats=1
    )
    assert sorted(calls) == ["anova", "fit", "fit", "ranks"]
    assert len(result.where(test="b").scores) == 6


def test_a_failing_configuration_is_recorded_and_the_rest_run():
    result = sweep(
        normalizers={"log": xnorm.Log2(), "none": None},
        classifiers={"good": GaussianNB(), "bad": SVC(C=-1)},
        deg=[1e-300, 1],
    )
    errors = result.where(test="b", repeat=0).scores.set_index(["normalizer", "deg", "classifier"]).error
    assert "already logged" in errors["log", 1, "good"]
    assert "No gene passes" in errors["none", 1e-300, "good"]
    assert "'C' parameter" in errors["none", 1, "bad"]
    assert errors[errors == ""].index.tolist() == [("none", 1, "good")]


def test_too_few_stable_genes_are_topped_up_and_flagged():
    configurations = sweep(ndeg=[0.3, 0.99]).where(normalizer="ref").scores
    assert configurations.query("ndeg == 0.99").eval("used_minimum and n_reference == 20").all()
    assert configurations.query("ndeg == 0.3").eval("not used_minimum and n_reference > 20").all()


def test_a_class_unseen_in_training_counts_against_the_model():
    scores = sweep(cohort("a", effect=5), cohort("b", classes=3, effect=5)).where(test="b", normalizer="none").scores
    assert_close(scores.balanced_accuracy, 2 / 3)


def test_the_solver_that_ran_is_recorded_and_stored(tmp_path):
    options = {"normalizers": {"none": None}, "classifiers": TUNED, "deg": [10, 1], "repeats": 1, "store": tmp_path}
    expected = ["gram_matrix", "lasso_path", "plain", "first_trees", "first_trees", "fused_adam"] * 2
    expected[8] = "sample_span"  # only with more genes than samples
    for _ in ("computed", "stored"):
        quick = sweep(**options).where(test="b")
        assert quick.scores.solver.tolist() == expected
    plain = sweep(shortcuts=False, **options).where(test="b")
    assert set(plain.scores.solver) == {"plain"}
    assert quick.predictions.predicted.tolist() == plain.predictions.predicted.tolist()


def test_missing_values_send_a_forest_down_the_plain_path():
    values = TEST.expression.copy()
    values.iloc[0, 79] = np.nan  # in a gene of no interest
    test = xnorm.Cohort(values, TEST.samples, name="b")
    result = sweep(test=test, normalizers={"none": None}, classifiers={"RF": TUNED["RF"]}, deg=[5, 1], repeats=1)
    assert result.failures.empty
    assert result.where(test="b").scores.solver.tolist() == ["first_trees", "plain"]


def test_missing_values_are_refused_by_shortcuts_as_by_the_classifier():
    incomplete = xnorm.Cohort(TEST.expression.assign(g0=np.nan), TEST.samples, name="b")
    result = sweep(
        test=incomplete, normalizers={"none": None}, classifiers={n: TUNED[n] for n in ("SVM", "LASSO", "LR")}
    )
    assert result.scores.error.str.contains("NaN").all()


@pytest.mark.parametrize("k", [2, 4])
def test_metrics_agree_with_scikit_learn(k):
    rng = np.random.default_rng(k)
    truth = rng.choice(k, 200, p=np.arange(1, k + 1) / np.arange(1, k + 1).sum())
    X = rng.normal(size=(200, 9)) + truth[:, None] / 4
    probabilities = LogisticRegression().fit(X, truth).predict_proba(X)
    called = probabilities.argmax(axis=1)
    found = score_all(truth, called[None], probabilities[None]).iloc[0]
    expected = {
        "kappa": metrics.cohen_kappa_score(truth, called),
        "mcc": metrics.matthews_corrcoef(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "f1_macro": metrics.f1_score(truth, called, average="macro"),
        "f1_weighted": metrics.f1_score(truth, called, average="weighted"),
        "sensitivity": metrics.recall_score(truth, called, average="binary" if k == 2 else "macro"),
        "specificity": np.mean([np.mean(called[truth != c] != c) for c in range(k == 2, k)]),
        "auc": metrics.roc_auc_score(np.eye(k)[truth], probabilities),
        "auc_micro": metrics.roc_auc_score(np.eye(k)[truth], probabilities, average="micro"),
    }
    assert_close(found[list(expected)], list(expected.values()))


def test_e_value_is_finite_without_spread():
    assert xnorm.e_value([0.5, 0.5], [0.8, 0.8]) == pytest.approx(600 * 0.5 * 0.8)


def test_resampling_starts_from_the_observed_score_and_has_a_binomial_spread():
    result = sweep(normalizers={"none": None}, deg=[1], repeats=1).where(test="b")
    drawn, accuracy = result.resample("accuracy", 2000).iloc[0], result.scores.accuracy[0]
    recall = result.predictions.eval("truth == predicted").groupby(result.predictions.truth, observed=True).mean()
    assert drawn[0] == pytest.approx(accuracy)
    assert drawn[1:].std() == pytest.approx(np.sqrt((recall * (1 - recall)).mean() / 60), rel=0.1)


def test_on_pure_noise_picking_by_test_score_looks_good_and_picking_fairly_does_not():
    audits = []
    for seed in range(6):
        train, test = (
            cohort("a", 40, 200, effect=0, seed=seed),
            cohort("b", 30, 200, effect=0, seed=seed + 50),
        )
        options = {
            "normalizers": {"none": None, "binary": xnorm.Binarizer()},
            "classifiers": {"nb": GaussianNB()},
        }
        result = sweep(train, test, deg=[2, 3, 5, 8, 13, 21, 34, 55, 89, 144], folds=3, repeats=1, **options)
        audits.append(xnorm.audit_selection(result, resamples=50).query("test == 'b'").set_index("rule").value)
    mean = pd.concat(audits, axis=1).mean(axis=1)
    assert mean["best test score"] > 0.57
    assert mean["chosen on training data"] == pytest.approx(0.5, abs=0.06)


def test_cleaning_counts_each_step():
    a = xnorm.Cohort(TRAIN.expression.assign(g1=np.nan), TRAIN.samples.mask(np.arange(60)[:, None] < 4), name="a")
    (a, b), counts = xnorm.align([a, TEST.subset(genes=TEST.expression.columns[:70])], "y")
    assert counts.loc["a"].tolist() == [60, 4, 56, 80, 10, 1, 69, "log"]
    assert a.expression.columns.equals(b.expression.columns)


def test_a_misspelt_label_lists_the_columns():
    with pytest.raises(ValueError, match=r"no single column 'why'.*'y'"):
        xnorm.sweep(TRAIN, TEST, label="why")


def test_row_numbers_are_not_patients():
    numbered = [xnorm.Cohort(c.expression.to_numpy(), c.samples.reset_index(drop=True)) for c in (TRAIN, TEST)]
    assert set(sweep(*numbered).where(test="cohort").scores.n_samples) == {60}


def test_equal_ids_are_refused_until_the_user_says_whose_they_are():
    namesakes = cohort("a", classes=3, seed=1)
    with pytest.raises(ValueError, match="shared_ids"):
        sweep(test=namesakes)
    for shared_ids, n_tested in {"same": 15, "different": 60}.items():
        with pytest.warns(UserWarning, match="60 id"):
            result = sweep(test=namesakes, shared_ids=shared_ids)
        assert set(result.where(test="a").scores.n_samples) == {n_tested}


@pytest.mark.filterwarnings("error::UserWarning")
def test_patients_shared_by_accession_are_removed_without_a_warning():
    accessions = [f"GSM{i}" for i in range(60)]
    result = sweep(TRAIN.assign(patient_id=accessions), TEST.assign(patient_id=accessions))
    assert set(result.where(test="b").scores.n_samples) == {15}


def test_patients_recognized_by_their_expression_are_warned_of():
    with pytest.warns(UserWarning, match="match in expression"):
        sweep(test=TRAIN)


def test_a_series_of_gene_scores_is_matched_by_name():
    table = gene_table(lambda X, y: pd.Series({"g2": 5.0, "absent": 9.0, "g0": 1.0}), TRAIN.expression, None)
    assert table.index.equals(TRAIN.expression.columns)
    assert table.statistic.dropna().to_dict() == {"g0": 1.0, "g2": 5.0}
    assert table.p_value.isna().all()
