"""Every method against the output of the R package that defines it. See reference/README.md."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, reference

import xnorm

pytestmark = pytest.mark.filterwarnings("ignore::xnorm.normalize.base.GeneWarning")
INPUTS = ["bladder", "awkward", "awkwardnan"]
COMBAT = {
    "combat": {},
    "combat_mod": {"covariates": True},
    "combat_ref": {"reference": 2},
    "combat_meanonly": {"mean_only": True},
    "combat_nonpar": {"parametric": False},
}


def load(name):
    X = reference(f"{name}_X")
    meta = reference(f"{name.removesuffix('nan')}_meta")
    meta["kept"] = meta.cancer if name == "bladder" else meta.y
    return X, meta, X[meta.split == "train"], X[meta.split == "test"]


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("package", ["qn", "qn_limma"])
def test_quantile_normalization(name, package):
    X = load(name)[0]
    expected = reference(f"{name}_{package}")
    assert_close(xnorm.QuantileNormalizer().fit_transform(X), expected)
    assert_close(xnorm.QuantileNormalizer().fit(X).transform(X), expected)


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize(("suffix", "length"), [("", None), ("_len25", 25)])
def test_quantile_target(name, suffix, length):
    _, _, train, test = load(name)
    target = reference(f"{name}_qn_target{suffix}", None).iloc[:, -1]
    expected = reference(f"{name}_qn_use_target{suffix}")
    fitted = xnorm.QuantileNormalizer(target_length=length).fit(train)
    assert_close(fitted.target_, target)
    assert_close(fitted.transform(test), expected)
    assert_close(xnorm.QuantileNormalizer(target).fit_transform(test), expected)


@pytest.mark.parametrize("name", INPUTS)
def test_fsqn(name):
    _, _, train, test = load(name)
    assert_close(xnorm.FeatureQuantileNormalizer().fit(train).transform(test), reference(f"{name}_fsqn"))
    if name != "bladder":
        reverse = xnorm.FeatureQuantileNormalizer().fit(test).transform(train)
        assert_close(reverse, reference(f"{name}_fsqn_reverse"))


@pytest.mark.parametrize("name", INPUTS[:2])
def test_tdm(name):
    _, _, train, test = load(name)
    for new in (2**test, test):
        assert_close(xnorm.TDM().fit(train).transform(new), reference(f"{name}_tdm"), 1e-12)


def test_tdm_linear():
    _, _, train, test = load("awkward")
    assert_close(xnorm.TDM("linear", "linear").fit(train).transform(test), reference("awkward_tdm_linear"), 1e-12)


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("method", ["shrinkage", "truncation"])
def test_nonparanormal(name, method):
    X = load(name)[0]
    found = xnorm.Nonparanormal(method=method).fit_transform(X)
    complete = X.notna().all()
    assert_close(found.loc[:, complete], reference(f"{name}_npn_{method}").loc[:, complete])
    assert found.isna().equals(X.isna())  # huge turns missing values into numbers


@pytest.mark.parametrize("name", INPUTS)
def test_remove_batch_effect(name):
    X, meta, _, _ = load(name)
    assert_close(xnorm.remove_batch_effect(X, meta.batch), reference(f"{name}_rbe"))
    assert_close(xnorm.remove_batch_effect(X, meta[["batch", "batch2"]]), reference(f"{name}_rbe_batch2"))
    assert_close(xnorm.remove_batch_effect(X, meta.batch, meta.kept), reference(f"{name}_rbe_design"))


def run_combat(X, meta, variant):
    options = {name: meta.kept if name == "covariates" else value for name, value in COMBAT[variant].items()}
    return xnorm.combat(X, meta.batch, **options)


@pytest.mark.parametrize("name", INPUTS[:2])
@pytest.mark.parametrize("variant", COMBAT)
def test_combat(name, variant):
    X, meta, _, _ = load(name)
    assert_close(run_combat(X, meta, variant), reference(f"{name}_{variant}"))


@pytest.mark.parametrize("variant", COMBAT)
def test_combat_with_missing_values_differs_only_by_the_variance_formula(variant, monkeypatch):
    """Given sva's n - 1 for data with missing values, the rest of the calculation agrees."""
    X, meta, _, _ = load("awkwardnan")
    assert run_combat(X, meta, variant).isna().equals(X.isna())
    monkeypatch.setattr("xnorm.normalize.empirical_bayes._pooled_variance", lambda squares, n: squares / (n - 1))
    assert_close(run_combat(X, meta, variant), reference(f"awkwardnan_{variant}"))


@pytest.mark.parametrize("options", [{}, {"mean_only": True}, {"parametric": False}])
def test_combat_on_a_new_batch_is_reference_batch_combat(options):
    X, meta, _, _ = load("bladder")
    train = X[meta.batch == 2]
    new = X[meta.batch == 5]
    model = xnorm.ComBat(**options).fit(train)
    joint = xnorm.combat(pd.concat([train, new]), meta.batch, reference=2, **options)
    assert_close(model.transform(new), joint.loc[new.index])
    assert model.transform(train).equals(train)


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("factor", ["y", "batch"])
def test_gene_tests(name, factor):
    X, meta, _, _ = load(name)
    expected = reference(f"{name}_tests_{factor}")
    for test, letter in ((xnorm.anova, "F"), (xnorm.kruskal, "H")):
        found = test(X, meta[factor])
        assert_close(found.statistic, expected[letter])
        assert_close(found.p_value, expected[f"{letter}_p"])
        assert_close(xnorm.adjust(found.p_value), expected[f"{letter}_p_bh"])


def test_counts():
    X = reference("counts_X")
    assert_close(xnorm.LogCPM().fit_transform(X), reference("counts_logcpm"))
    tmm = xnorm.TMM()
    assert_close(tmm.fit_transform(X), reference("counts_logcpm_tmm"))
    assert_close(tmm.transform(X), reference("counts_logcpm_tmm"))
    assert_close(tmm.factors_, reference("counts_tmm")["norm.factors"])


def test_ruv_is_the_regression_it_claims_to_be():
    X, meta, _, _ = load("bladder")
    status = meta.y.where(meta.batch != 5)
    datasets = pd.get_dummies(meta.batch).to_numpy(float)
    design = np.column_stack([datasets, status.map({0: -1, 1: 1}).fillna(0)])
    alpha = np.linalg.lstsq(design, X)[0][:-1]
    assert_close(xnorm.ruv(X, meta.batch, status), X - datasets @ alpha)
