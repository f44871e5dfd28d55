"""Hand-worked cases and bad input for particular methods."""

import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort, frame
from sklearn.pipeline import make_pipeline

import xnorm
from xnorm.normalize.base import GeneWarning, expecting_constant_genes

BATCH = np.repeat(["one", "two"], 30)
CORRECTIONS = [xnorm.combat, xnorm.remove_batch_effect]


@pytest.fixture
def X():
    return cohort().expression.copy()


@pytest.fixture
def annotated():
    return cohort().assign(batch=BATCH, plate=np.arange(60) // 4 % 3, age=np.arange(60) * 7 % 41)


@pytest.mark.parametrize("correct", CORRECTIONS)
@pytest.mark.parametrize("covariates", ["y", "age", ["y", "age"]])
def test_batches_and_covariates_may_be_column_names(correct, covariates, annotated):
    expected = correct(annotated.expression, BATCH, annotated.samples[covariates])
    pd.testing.assert_frame_equal(correct(annotated, "batch", covariates), expected, rtol=0, atol=1e-9)
    with pytest.raises(ValueError, match="no single column 'site'"):
        correct(annotated, "site")
    with pytest.raises(ValueError, match="can only name a column of a Cohort"):
        correct(annotated.expression, "batch")


def test_limma_takes_several_column_names(annotated):
    expected = xnorm.remove_batch_effect(annotated.expression, annotated.samples[["batch", "plate"]])
    assert_close(xnorm.remove_batch_effect(annotated, ["batch", "plate"]), expected)


@pytest.mark.parametrize("reference", [2, "2"])
def test_the_reference_may_be_a_number_in_a_named_column(reference, annotated):
    expected = xnorm.combat(annotated.expression, annotated.samples.plate, reference=2)
    assert_close(xnorm.combat(annotated, "plate", reference=reference), expected)


def test_ruv_takes_column_names(annotated):
    expected = xnorm.ruv(annotated.expression, BATCH, annotated.samples.y)
    assert_close(xnorm.ruv(annotated, "batch", "y"), expected)
    assert_close(xnorm.RUV().fit_transform(annotated, "y", batch="batch"), expected)
    assert_close(make_pipeline(xnorm.RUV()).fit_transform(annotated, "y", ruv__batch="batch"), expected)


@pytest.mark.parametrize(
    "method", [xnorm.QuantileNormalizer, xnorm.ReferenceQuantileNormalizer, xnorm.ControlGeneNormalizer]
)
@pytest.mark.parametrize("container", [set, frozenset, tuple, np.array, pd.Index, pd.Series])
def test_reference_genes_may_be_in_any_container(method, container, X):
    genes = ["g7", "g2", "g30", "g2"]
    expected = method(reference_genes=genes).fit_transform(X)
    assert_close(method(reference_genes=container(genes)).fit_transform(X), expected)
    with pytest.raises(ValueError, match="lack reference genes: 'ACTB'"):
        method(reference_genes=container([*genes, "ACTB"])).fit(X)
    with pytest.raises(ValueError, match="none were given"):
        method(reference_genes=container([])).fit(X)


@pytest.mark.parametrize("correct", CORRECTIONS)
def test_a_batch_of_one_is_named(correct, X):
    with pytest.raises(ValueError, match="Batch 'lonely' has only one sample"):
        correct(X, [*BATCH[:-1], "lonely"])


@pytest.mark.parametrize("correct", CORRECTIONS)
def test_confounding_shows_the_cross_table(correct, X):
    with pytest.raises(ValueError, match=r"(?s)'sex' is confounded.*one +30 +0\ntwo +0 +30"):
        correct(X, BATCH, pd.DataFrame({"sex": np.repeat(["f", "m"], 30)}))


@pytest.mark.parametrize("correct", CORRECTIONS)
def test_batches_match_samples_by_name(correct, X):
    named = pd.Series(BATCH, X.index).sample(frac=1, random_state=0)
    assert_close(correct(X, named), correct(X, BATCH))
    with pytest.raises(ValueError, match="It lacks: 'a0'"):
        correct(X, named.drop("a0"))
    with pytest.raises(ValueError, match="missing for sample"):
        correct(X, named.mask(named.index == "a3"))


@pytest.mark.parametrize("correct", CORRECTIONS)
def test_a_model_matrix_with_an_intercept_is_the_same_covariate(correct, X):
    sex = np.arange(60) % 2
    assert_close(correct(X, BATCH, np.column_stack([np.ones(60), sex])), correct(X, BATCH, np.array(["f", "m"])[sex]))


@pytest.mark.parametrize("reference", [None, "one"])
@pytest.mark.parametrize("covariates", [None, np.arange(60) % 2])
def test_combat_passes_constant_genes_through_and_lists_them(X, reference, covariates):
    X["g0"] = 0.1
    X.iloc[:30, 1] = X.iloc[30:, 2] = 0.7
    X.iloc[:30, 3] = np.nan
    with pytest.warns(GeneWarning) as caught:
        found = xnorm.combat(X, BATCH, covariates, reference)
    assert caught[0].message.genes == ["g0", "g1", "g2", "g3"]
    assert found.iloc[:, :4].equals(X.iloc[:, :4])
    assert np.isfinite(found.iloc[:, 4:]).all(axis=None)


def test_combat_names_the_batches_when_the_reference_is_unknown(X):
    with pytest.raises(ValueError, match="'one', 'two'"):
        xnorm.combat(X, BATCH, reference="One")


@pytest.mark.parametrize("method", [xnorm.Log2, xnorm.CPM, xnorm.LogCPM, xnorm.TMM])
def test_logged_and_z_scored_data_are_refused(method, X):
    for wrong in (X, xnorm.ZScore().fit_transform(X)):
        with pytest.raises(ValueError, match=r"already logged or z-scored.*gene 'g\d+' in sample 'a0'"):
            method().fit_transform(wrong)
        with pytest.raises(ValueError, match="already logged"):
            method().fit(2**X).transform(wrong)


def test_log_can_skip_a_logged_cohort(X):
    log = xnorm.Log2(skip_logged=True).fit(X)
    assert_close(log.transform(X), X)
    assert_close(log.transform(2**X - 1), X)


def test_only_the_map_reading_depends_on_which_genes_are_stable():
    train = frame([[1.0, 2, 3, 0, 0, 0]])
    raised = frame([[11.0, 12, 13, 12.5, 20, 30]])  # half the genes went up, on a platform shifted by 10
    stable = ["g0", "g1", "g2"]
    assert_close(xnorm.ReferenceQuantileNormalizer(stable).fit(train).transform(raised), raised - 10)
    assert_close(
        xnorm.QuantileNormalizer(reference_genes=stable).fit(train).transform(raised),
        [[1, 1.4, 2.2, 1.8, 2.6, 3]],
    )


def test_control_genes_divide_linear_values_and_cannot_explode_on_z_scores():
    assert_close(xnorm.ControlGeneNormalizer([0, 1]).fit_transform([[50, 150, 300]]), [[0.5, 1.5, 3]])
    assert_close(xnorm.ControlGeneNormalizer([0, 1]).fit_transform([[-0.5, 0.5, 2]]), [[-0.5, 0.5, 2]])


def test_pooling_equals_normalizing_the_joined_data(X):
    train, new = xnorm.Pooled(xnorm.combat).pool([X.iloc[:30], X.iloc[30:, ::-1]])
    assert_close(pd.concat([train, new]), xnorm.combat(X, BATCH))


def test_pooled_batches_may_span_datasets_and_leave_samples_out(X):
    batch = pd.Series(np.tile(["p", "q"], 30), X.index).mask(np.arange(60) >= 35)
    datasets = [X.iloc[:20], X.iloc[20:40], X.iloc[40:]]
    pooled = pd.concat(xnorm.Pooled(xnorm.combat).pool(datasets, [batch, batch.iloc[20:40].tolist(), batch]))
    assert_close(pooled.iloc[:35], xnorm.combat(X.iloc[:35], batch))
    assert pooled.iloc[35:].equals(X.iloc[35:])
    assert X.equals(cohort().expression)


def test_pooled_batches_may_be_a_column_that_cohorts_spell_differently(X):
    first = xnorm.Cohort(X.iloc[:30]).assign(site=["north", "south"] * 15)
    second = xnorm.Cohort(X.iloc[30:]).assign(site=["North", "South"] * 15)
    pooled = xnorm.Pooled(xnorm.remove_batch_effect).pool([first, second], "site")
    assert_close(pd.concat(pooled), xnorm.remove_batch_effect(X, np.arange(60) % 2))


def test_pooling_refuses_what_does_not_fit(X):
    with pytest.raises(ValueError, match="lack 1 training gene"):
        xnorm.Pooled(xnorm.combat).pool([X, X.iloc[:, 1:]])
    with pytest.raises(ValueError, match="each of the 2 datasets, but has 1"):
        xnorm.Pooled(xnorm.combat).pool([X, X], [BATCH])
    with pytest.raises(ValueError, match="No sample has a batch"):
        xnorm.Pooled(xnorm.combat).pool([X], [["Unknown"] * 60])
    with pytest.raises(ValueError, match="Ranks takes no batches"):
        xnorm.Pooled(xnorm.Ranks()).pool([X], [BATCH])


def test_separately_gives_each_dataset_its_own_target(X):
    found = xnorm.Separately(xnorm.QuantileNormalizer()).fit(X).transform(X + 100)
    assert_close(found, xnorm.QuantileNormalizer().fit_transform(X) + 100)


def test_gene_sets():
    tests = pd.DataFrame(
        {"statistic": [9, 5, 1, 0.1, np.nan], "p_value": [0.001, 0.04, 0.5, 0.9, np.nan]}, list("abcde")
    )
    assert xnorm.differential_genes(tests, 0.05).tolist() == ["a", "b"]
    assert xnorm.stable_genes(tests, 0.85, minimum=1).tolist() == ["d"]
    assert xnorm.stable_genes(tests, 0.85, minimum=2).tolist() == ["d", "c"]
    assert_close(xnorm.adjust(tests.p_value, "bonferroni"), [0.004, 0.16, 1, 1, np.nan])


def test_cohorts_and_results_can_be_edited_without_touching_their_source(X):
    before = X.copy()
    made = xnorm.Cohort(X)
    for result in (made.expression, xnorm.Separately(xnorm.Ranks()).fit_transform(X)):
        result.iloc[0, 0] = -1
    assert X.equals(before)
    X.iloc[1, 1] = -1
    assert made.expression.iloc[1, 1] == before.iloc[1, 1]


def test_expecting_constant_genes_silences_only_its_own_thread(X):
    X["g0"] = 1.5
    inside = threading.Event()
    checked = threading.Event()

    def quiet_loop():
        with expecting_constant_genes():
            xnorm.ZScore().fit_transform(X)
            inside.set()
            checked.wait(30)

    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        thread = threading.Thread(target=quiet_loop)
        thread.start()
        assert inside.wait(30) and caught == [] and warnings.filters == filters
        xnorm.ZScore().fit_transform(X)
        checked.set()
        thread.join()
    assert [warning.category for warning in caught] == [GeneWarning]
