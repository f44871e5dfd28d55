"""What every normalizer promises, whichever it is."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort, frame
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import xnorm
from xnorm._kernels import ranking
from xnorm.normalize.base import GeneWarning
from xnorm.normalize.catalog import METHODS, make_normalizer
from xnorm.normalize.counts import LinearNormalizer

pytestmark = pytest.mark.filterwarnings("ignore::xnorm.normalize.base.GeneWarning")
every_method = pytest.mark.parametrize("name", METHODS)
COHORT_METHODS = [name for name in METHODS if make_normalizer(name).needs == "cohort"]


def expected_failures(normalizer):
    """The one list of scikit-learn checks that a method is excused from."""
    excused = {}
    if normalizer.needs != "sample":
        excused["check_methods_subset_invariance"] = "the result depends on the cohort"
    if isinstance(normalizer, xnorm.CPM):
        excused["check_fit2d_1feature"] = "its data have a sample without counts"
        excused["check_estimators_dtypes"] = "its data have a sample without counts"
    return excused


def for_checks(name):
    """State a scale, since the checks' random numbers look like none in particular."""
    method = make_normalizer(name)
    scale = "linear" if isinstance(method, LinearNormalizer) else "log"
    return method.set_params(**{option: scale for option in ("scale", "new_scale") if option in method.get_params()})


WRAPPERS = [xnorm.Separately(xnorm.QuantileNormalizer()), xnorm.Pooled(xnorm.QuantileNormalizer())]


@parametrize_with_checks([*map(for_checks, METHODS), *WRAPPERS], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def for_counts(name):
    """Make a method that takes the counts of `data`, by telling those that need logs that they are logs."""
    method = make_normalizer(name)
    return method.set_params(scale="log") if name.startswith(("combat", "limma", "ruv")) else method


def data(seed=0, missing=False):
    """Counts with ties."""
    rng = np.random.default_rng(seed)
    train, new = (frame(rng.poisson(rng.gamma(2, 20, 30), (n, 30)) + 1.0) for n in (12, 9))
    return (train, new.mask(rng.random(new.shape) < 0.05)) if missing else (train, new)


def apply(name, train, new):
    return for_counts(name).fit(train).transform(new)


@every_method
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 1000), missing=st.booleans())
def test_reordering_only_reorders(name, seed, missing):
    train, new = data(seed, missing)
    expected = apply(name, train, new)
    assert expected.isna().equals(new.isna())
    mixed = [
        X.sample(frac=1, random_state=i).sample(frac=1, axis=1, random_state=i) for i, X in enumerate((train, new))
    ]
    assert_close(apply(name, *mixed).loc[new.index, new.columns], expected, 1e-8)


@every_method
def test_a_sample_gets_the_same_values_alone_once_adapted(name):
    train, new = data(missing=True)
    method = for_counts(name).fit(train)
    together = method.transform(new)
    if method.needs == "cohort":
        method.adapt(new)
    assert_close(pd.concat(method.transform(new.iloc[[i]]) for i in range(len(new))), together)


@every_method
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_any_array_works_and_is_left_alone(name, order, dtype):
    frames = data()
    train, new = (np.array(X, dtype=dtype, order=order) for X in frames)
    train.flags.writeable = new.flags.writeable = False
    found = apply(name, train, new)
    assert found.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert not np.shares_memory(found, new)
    np.testing.assert_allclose(found, apply(name, *frames), rtol=1e-4, atol=1e-4)


@every_method
def test_works_under_grid_search(name):
    known = cohort(effect=3)
    steps = [("normalize", for_counts(name)), ("scale", xnorm.MinMax()), ("model", LogisticRegression())]
    search = GridSearchCV(Pipeline(steps), {"model__fit_intercept": [True, False]}, cv=3, error_score="raise")
    assert search.fit((2**known.expression).round(), known.labels("y")).best_score_ > 0.85


@pytest.mark.parametrize("method", [*map(for_counts, METHODS), *WRAPPERS], ids=[*METHODS, "separately", "pooled"])
@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_cohort_gives_the_same_result_as_its_matrix(method, in_pipeline, output):
    train, new = data(missing=True)
    new = new.iloc[:, ::-1]
    y = np.arange(len(train)) % 2

    def results(as_input):
        normalizer = clone(method)
        model = make_pipeline(normalizer, xnorm.Ranks()) if in_pipeline else normalizer
        model.set_output(transform=output)
        normalized_training = model.fit_transform(as_input(train), y)
        normalized_new = model.fit(as_input(train), y).transform(as_input(new))
        normalizer.adapt(as_input(new))
        return normalized_training, normalized_new, model.transform(as_input(new))

    for from_cohort, from_matrix, X in zip(results(xnorm.Cohort), results(pd.DataFrame), [train, new, new]):
        pd.testing.assert_frame_equal(from_cohort, from_matrix, rtol=0, atol=1e-9)
        assert from_cohort.index.equals(X.index)
        assert from_cohort.columns.tolist() == train.columns.tolist()


@every_method
def test_genes_match_by_name(name):
    train, new = data()
    method = for_counts(name).fit(train)
    assert_close(method.transform(new.iloc[:, ::-1].assign(extra=7.0)), method.transform(new))
    with pytest.warns(GeneWarning, match="coverage 90.0%") as caught:
        found = method.transform(new.iloc[:, 3:])
    assert caught[0].message.genes == ["g0", "g1", "g2"]
    assert found.isna().any().tolist() == found.isna().all().tolist() == [True] * 3 + [False] * 27
    with pytest.raises(ValueError, match=r"14 of the 30 training genes .* at least 50%"):
        method.transform(new.iloc[:, :14])


@every_method
@pytest.mark.parametrize("bad", [np.inf, -np.inf, "oops"])
def test_a_bad_value_is_named(name, bad):
    train, new = data()
    new = new.astype(object) if bad == "oops" else new
    new.loc["s4", "g7"] = bad
    with pytest.raises(ValueError, match="gene 'g7' in sample 's4'"):
        apply(name, train, new)


@pytest.mark.parametrize("name", COHORT_METHODS)
def test_two_samples_are_no_cohort(name):
    train, new = data()
    with pytest.raises(ValueError, match=r"at least 3 samples.*QuantileNormalizer"):
        apply(name, train, new.iloc[:2])


@every_method
@pytest.mark.parametrize("constant_in", [(0,), (1,), (0, 1)])
def test_constant_genes_stay_finite(name, constant_in):
    matrices = data()
    for i in constant_in:
        matrices[i]["g3"] = 50.0
    assert np.isfinite(apply(name, *matrices)).all(axis=None)


HARD_LINES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ties and zeros": lambda rng, n: rng.poisson(2, n) * rng.choice([-1.0, 1.0], n),
    "one ulp apart, with an outlier": lambda rng, n: np.append(1 + rng.permutation(n - 1) * 2.0**-52, 1e9),
    "the whole range of floats": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
    "subnormal": lambda rng, n: rng.integers(0, 50, n) * 5e-324,
    "missing values": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n).round(1)),
    "constant": lambda rng, n: np.full(n, 0.1),
    "only missing values": lambda rng, n: np.full(n, np.nan),
}


@pytest.mark.parametrize("n", [1, 2, 3, 17, 600, 70_000])
def test_the_ranking_kernel_agrees_with_scipy(n):
    rng = np.random.default_rng(n)
    lines = np.array([make(rng, n) for make in HARD_LINES.values() for _ in range(4)])
    np.testing.assert_array_equal(ranking.mean_ranks(lines).values + 1, rankdata(lines, axis=1, nan_policy="omit"))
    np.testing.assert_array_equal(ranking.sort_lines(np.asfortranarray(lines)).values, np.sort(lines))
