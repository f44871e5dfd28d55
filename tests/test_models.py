import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import xnorm
from xnorm.evaluate.statistics import compare
from xnorm.evaluate.votes import vote
from xnorm.io.simulate import correlated_classes, tissue_studies
from xnorm.metrics import by_class, confusion
from xnorm.models.lasso import LassoLogistic
from xnorm.models.logistic import ridge_logistic
from xnorm.models.shapley import shap_values
from xnorm.paths import DATA
from xnorm.splits import patient_folds


@pytest.mark.parametrize(("structure", "expected"), [(1, [0.5, 0, 0]), (2, [0.5, 0.5, 0]), (3, [0.5, 0.5, 0.5])])
def test_the_simulator_has_the_stated_moments(structure, expected):
    X, y = map(np.concatenate, zip(*correlated_classes((9000, 11000), structure, genes=60)))
    assert_close(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0), np.arange(60) < 50, 0.06)
    within = np.cov(X[y == 0].T)
    assert_close([within[0, 1], within[50, 51], within[0, 50], within[0, 0], within[55, 55]], [*expected, 1, 1], 0.05)


def test_leave_dataset_out_comes_near_table_3_of_paper_04():
    """Three seeded replicates of structure 1, within three standard errors of print."""
    dataset, found = np.repeat(np.arange(5), 240), {}
    for seed in range(3):
        parts = [next(correlated_classes((n, 240 - n), 1, [seed, n])) for n in (40, 60, 80, 100, 120)]
        X, y = map(np.concatenate, zip(*parts))
        for train, test in xnorm.LeaveDatasetOut().split(X, groups=dataset):
            status = np.where(dataset == dataset[test[0]], np.nan, y)
            for way, values in {
                "QN": xnorm.QuantileNormalizer().fit_transform(X),
                "RUV": xnorm.ruv(X, dataset, status),
            }.items():
                each = by_class(
                    confusion(y[test], xnorm.StandardizedSVM().fit(values[train], y[train]).predict(values[test]), 2)
                )
                for metric, value in {
                    "f1_class1": each["f1"][1],
                    "f1_class0": each["f1"][0],
                    "accuracy": each["accuracy"][0],
                }.items():
                    found.setdefault((way, metric), []).append(100 * value)
    printed = pd.read_csv(DATA / "published/04_tables.csv").query(
        "table == 3 and dataset == '1' and rows == 'validation'"
    )
    for row in printed.query("classifier == 'SVM'").itertuples():
        assert np.mean(found[row.combination, row.metric]) == pytest.approx(row.value, abs=3 * row.spread / np.sqrt(3))


@pytest.mark.parametrize("members", [2, 40])  # without and with the shared covariance
def test_subspace_fld_is_the_mean_of_its_members(members):
    data = cohort()
    X, y = data.expression.to_numpy(), data.labels("y").to_numpy()
    model = xnorm.SubspaceFLD(members, random_state=0).fit(X, y)
    assert model.subspaces_.shape == (members, 29)
    bagged = [LinearDiscriminantAnalysis("lsqr").fit(X[:, s], y).decision_function(X[:, s]) for s in model.subspaces_]
    assert_close(model.decision_function(X), np.mean(bagged, axis=0) * 58 / 60, 1e-6)
    assert xnorm.SubspaceFLD().fit(X[:, :10], y).subspaces_.shape == (1, 10)


def test_logistic_regressions_reach_the_optimum_for_their_cost():
    X = cohort(effect=1).expression.to_numpy() - 8
    y = np.arange(60) % 2
    ridge = ridge_logistic(0.3, tol=1e-10, max_iter=1000).fit(X, y)
    assert_close(ridge.coef_[0], 0.3 * X.T @ (y - ridge.predict_proba(X)[:, 1]), 1e-5)

    # The loss pulls on each weight in use exactly as hard as the L1 penalty, and on the others less.
    lasso = LassoLogistic(0.3).fit(X, y)
    weights = np.append(lasso.coef_, lasso.intercept_)
    pull = 0.3 * np.column_stack([X, np.ones(60)]).T @ (y - lasso.predict_proba(X)[:, 1])
    assert 0 < np.count_nonzero(weights) < 40
    assert_close(pull[weights != 0], np.sign(weights[weights != 0]), 1e-4)
    assert abs(pull).max() < 1.0001


def test_the_standardized_svm_is_the_plain_one():
    data = cohort().subset([f"a{i}" for i in range(60) if i % 2 or i < 30])
    plain = make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced"))
    found, expected = (m.fit(data.expression, data.labels("y")) for m in (xnorm.StandardizedSVM(), plain))
    new = cohort(seed=1).expression
    assert_close(found.decision_function(new.iloc[:, ::-1]), expected.decision_function(new), 0.01)


@pytest.mark.parametrize("components", [3, 12])  # by Lanczos iteration and by a full decomposition
def test_nested_pca_svm_equals_the_pipeline_under_grid_search(components):
    (data,) = tissue_studies({"a": (180, [1, 2, 1, 2])}, genes=150)
    X, y, costs = data.expression.to_numpy(), data.labels("tissue").to_numpy(), [0.01, 0.1, 10]
    models = xnorm.PCASVM(components, costs=costs, folds=3).fit_nested(X, y, outer=3)
    for model, (known, new) in zip(models, patient_folds(y, np.arange(180), 3, 0)):
        steps = make_pipeline(PCA(components, svd_solver="full"), SVC(class_weight="balanced"))
        grid, folds = {"svc__C": costs, "svc__kernel": ["linear", "rbf"]}, patient_folds(y[known], known, 3, 0)
        search = GridSearchCV(steps, grid, scoring="f1_weighted", cv=folds).fit(X[known], y[known])
        assert list(model.best_params_.values()) == list(search.best_params_.values())
        assert model.predict(X[new]).tolist() == search.predict(X[new]).tolist()


def test_the_pca_svm_keeps_a_cohorts_patients_whole_and_skips_its_unlabelled_samples():
    data = cohort()
    data = data.assign(patient_id=[f"p{i % 20}" for i in range(60)], y=data.labels("y").mask(np.arange(60) < 3))
    svm = xnorm.PCASVM(3, costs=[1], folds=2)
    models = svm.fit_nested(data, "y", outer=3)
    assert sorted(np.concatenate([model.held_out_ for model in models])) == list(range(3, 60))
    assert sum(data.patients.iloc[model.held_out_].nunique() for model in models) == 20

    labelled = data.subset(data.labels("y").notna())
    from_matrix = svm.fit_nested(labelled.expression, labelled.labels("y"), labelled.patients, outer=3)
    for model, expected in zip(models, from_matrix):
        assert_close(model.class_scores(data), expected.class_scores(data.expression))


def test_patients_given_to_the_pca_svm_replace_the_cohorts():
    data = cohort().assign(patient_id=[f"p{i % 20}" for i in range(60)], donor=np.arange(60) // 10)
    for donors in ("donor", data.column("donor")):
        models = xnorm.PCASVM(3, costs=[1], folds=2).fit_nested(data, "y", donors, outer=3)
        assert [data.column("donor").iloc[model.held_out_].nunique() for model in models] == [2, 2, 2]


def test_component_importance_repeats_without_numpys_global_generator(monkeypatch):
    data = cohort(classes=3)
    model = xnorm.PCASVM(10, kernels=["rbf"], costs=[1], folds=2).fit(data, "y")
    for name in ("seed", "set_state", "choice", "permutation"):
        monkeypatch.delattr(np.random, name)
    pd.testing.assert_frame_equal(model.component_importance(data), model.component_importance(data.expression))


@pytest.mark.parametrize("n_features", [1, 2, 3, 5, 6, 7, 10, 21, 70])  # all coalitions, some sizes in full, or none
def test_shap_values_are_those_of_the_shap_package(n_features, monkeypatch):
    with warnings.catch_warnings(action="ignore"):  # shap warns about optional packages as it loads
        import shap
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(3, n_features))
    samples[1, 0] = 0
    weights = rng.normal(size=(n_features, 2))

    def model(x):
        return np.tanh(x @ weights + 1)

    own_generator = np.random.RandomState(1)
    values = [shap_values(model, sample, 8 * n_features, own_generator) for sample in samples]

    shap_generator = np.random.RandomState(1)
    monkeypatch.setattr(np.random, "choice", shap_generator.choice)
    monkeypatch.setattr(np.random, "permutation", shap_generator.permutation)
    explainer = shap.KernelExplainer(model, np.zeros((1, n_features)))
    assert_close(values, explainer.shap_values(samples, nsamples=8 * n_features, l1_reg=False, silent=True))


def test_gene_pairs_ignore_any_increasing_change_of_scale():
    train, new = cohort(classes=3, effect=3), cohort(classes=3, effect=3, seed=1)
    model = xnorm.TopScoringPairs(5).fit(train.expression, train.labels("y"))
    assert np.mean(model.predict(new.expression) == new.labels("y")) > 0.95
    assert_close(
        model.predict_proba(2**new.expression * np.arange(1, 61)[:, None]), model.predict_proba(new.expression)
    )


def test_the_voting_classifier_is_the_vote_of_a_sweep():
    train, new = cohort(effect=0.7), cohort("b", effect=0.7, seed=1)
    table, selectors = xnorm.classifier_families().query("family in ('bayes', 'misc')"), {"relief": xnorm.relief_f}
    model = xnorm.VotingEnsemble(["bayes", "misc"], [5, 10], selectors, n_jobs=1).fit(
        train.expression, train.labels("y")
    )
    options = {"selectors": selectors, "deg": [5, 10], "repeats": 1, "test_size": 0, "n_jobs": 1}
    result = xnorm.sweep(train, new, label="y", classifiers=table.estimator.to_dict(), **options)
    assert model.predict(new.expression).tolist() == vote(result).predictions.predicted.tolist()


@pytest.mark.parametrize(
    "selector",
    [
        xnorm.anova,
        f_classif,
        lambda X, y: xnorm.anova(X, y).statistic,
        lambda X, y: xnorm.anova(X, y).statistic.nlargest(10),
        lambda X, y: xnorm.anova(X, y).statistic.to_numpy(),
    ],
    ids=["table", "scores and p-values", "Series", "sorted part of a Series", "array"],
)
def test_the_voting_classifier_takes_gene_scores_in_any_form(selector):
    data = cohort()
    model = xnorm.VotingEnsemble(["NaiveBayes"], [5], {"F": selector}, n_jobs=1).fit(data, "y")
    ((genes, _),) = model.members_
    best = xnorm.anova(data.expression, data.labels("y")).statistic.nlargest(5)
    assert model.genes_[genes].tolist() == best.index.tolist()


def test_votes_follow_weights_and_ties_go_to_the_larger_class():
    train = cohort().subset([f"a{i}" for i in range(60) if i % 2 or i < 30])
    result = xnorm.sweep(
        train, cohort("b"), label="y", classifiers={"nb": GaussianNB()}, repeats=1, test_size=0, n_jobs=1
    )
    contrary = result.assign(classifier="contrary")
    contrary.blocks[0].predicted = 1 - result.blocks[0].predicted
    assert set(vote(result + contrary).predictions.predicted) == {"c1"}
    assert vote(result + contrary.assign(weight=1 / 3)).predictions.predicted.equals(result.predictions.predicted)


def test_clinical_columns_are_encoded_on_training_data_in_any_spelling():
    train = pd.DataFrame(
        {"Age": [40, 50, 60], "sex": ["Male", "Female", "Male"], "stage": ["STAGE IA", "Stage IIb", "3"]}
    )
    new = pd.DataFrame({"age": [70, np.nan], "SEX": ["m", "F"], "stage": ["IV", "[Not Available]"]})
    encoder = xnorm.ClinicalEncoder(["age", "sex", "stage"]).fit(train)
    assert_close(encoder.transform(new), [[2, 2, 3**-0.5], [0, 0, -2 * 3**-0.5]])
    with pytest.raises(ValueError, match="Cannot read 'T2N0' as a stage"):
        encoder.transform(new.assign(stage="T2N0"))


def test_the_clinical_encoder_reads_a_cohorts_sample_table():
    data = cohort().assign(age=np.arange(60), sex=["F", "male", "M"] * 20)
    encoder = xnorm.ClinicalEncoder(["age", "sex"])
    pd.testing.assert_frame_equal(encoder.fit_transform(data, "y"), encoder.fit_transform(data.samples))


def test_covariates_bypass_normalization_and_selection():
    train, test = (
        c.assign(age=np.where(c.labels("y") == "c0", 40, 70)) for c in (cohort(effect=0), cohort("b", effect=0, seed=1))
    )
    options = {"normalizers": {"ranks": xnorm.Ranks()}, "deg": [2], "repeats": 1, "n_jobs": 1}
    result = xnorm.sweep(train, test, label="y", covariates=xnorm.ClinicalEncoder(["age"]), **options)
    assert result.where(test="b").scores[["accuracy", "n_genes"]].to_numpy().tolist() == [[1, 2]]


def test_score_comparisons_are_scipys_with_one_correction():
    a, b, c = np.random.default_rng(0).normal([[0], [1], [0.2]], [[1], [3], [1]], (3, 8))
    table = pd.DataFrame({"score": [*a, *b, *c], "method": np.repeat(list("abc"), 8), "setting": [*range(8)] * 3})
    welch = compare(table, "score", "method", "a")
    assert_close(welch.p_value, [stats.ttest_ind(x, a, equal_var=False).pvalue for x in (b, c)], 1e-7)
    assert_close(welch.q_value, stats.false_discovery_control(welch.p_value))
    paired = compare(
        table.sample(frac=1, random_state=0), "score", "method", "a", test="wilcoxon", paired_on=["setting"]
    )
    assert_close(paired.sort_values("method").p_value, [stats.wilcoxon(x, a).pvalue for x in (b, c)])
