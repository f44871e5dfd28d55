"""A cohort's scale is resolved once, carried everywhere, and refused where it cannot be taken."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort, frame, study
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import xnorm
from xnorm.cli import main
from xnorm.normalize.catalog import METHODS
from xnorm.scale import ScaleError

CASES = Path(__file__).parent / "cases"
LOGS = cohort().expression + np.linspace(-4, 4, 80)
BATCH = np.repeat(["one", "two"], 30)
BY_SCALE = {
    "counts": (2**LOGS).round(),
    "linear": 2**LOGS,
    "log": LOGS,
    "log-ratio": (cohort().expression - 8) * np.linspace(0.2, 1, 80),
    "z-scores": cohort().expression - 8,
}


def small_linear(name="a", seed=0):
    """Linear values that look like logs, so that only the stated scale can tell."""
    made = cohort(name, seed=seed, effect=2.5)
    assert xnorm.infer_scale(made.expression) == "log"
    return xnorm.Cohort(made.expression, made.samples, "linear", name)


def counts(seed, n=24):
    """Counts whose depth differs a hundredfold between samples."""
    X, y = study([0.5, 0.5], seed, n=n)
    rng = np.random.default_rng(seed)
    depth = np.geomspace(0.002, 0.2, n)[rng.permutation(n), None]
    return frame(rng.poisson(2 ** X.to_numpy()[:, :120] * depth).astype(float)), y


@pytest.mark.parametrize("scale", BY_SCALE)
@pytest.mark.parametrize("stray", [None, 999, 0.5, -999])
def test_scales_are_told_apart_whatever_one_value_is(scale, stray):
    X = BY_SCALE[scale].copy()
    if stray is not None:
        X.iloc[0, 0] = stray
    assert xnorm.infer_scale(X) == scale


def test_scales_that_the_largest_value_gets_wrong():
    rng = np.random.default_rng(0)
    assert xnorm.infer_scale(np.minimum(2 ** (LOGS - 8), 39)) == "linear"
    assert xnorm.infer_scale(LOGS + 20) == "log"  # as in proteomics
    assert xnorm.infer_scale(rng.normal(0, 3, 500) + rng.normal(0, 0.5, (20, 500))) == "log"  # log FPKM
    assert xnorm.infer_scale(np.log2(1 + rng.poisson(rng.lognormal(-1, 3, 500), (20, 500)))) == "log"  # mostly zero


@pytest.mark.parametrize("scale", ["counts", "linear"])
@pytest.mark.parametrize(
    "correct",
    [
        lambda X, **stated: xnorm.combat(X, BATCH, **stated),
        lambda X, **stated: xnorm.remove_batch_effect(X, BATCH, **stated),
        lambda X, **stated: xnorm.ruv(X, BATCH, np.arange(60) % 2, **stated),
        lambda X, **stated: xnorm.ComBat(**stated).fit(LOGS).transform(X),
        lambda X, **stated: xnorm.BatchMeanRemover(**stated).fit(X).transform(LOGS),
        lambda X, **stated: xnorm.RUV(**stated).fit_transform(X, np.arange(60) % 2),
    ],
)
def test_batch_corrections_need_logs_and_obey_a_stated_scale(correct, scale):
    X = BY_SCALE[scale]
    for given in (X, xnorm.Cohort(X), xnorm.Cohort(LOGS, scale=scale)):
        with pytest.raises(ScaleError, match=r"log scale.*Take logs first.*ComBat-seq"):
            correct(given)
    assert_close(correct(xnorm.Cohort(X, scale="log")), correct(X, scale="log"))


def test_one_unlogged_batch_is_refused():
    X = pd.concat([LOGS.iloc[:45], 2 ** LOGS.iloc[45:]])
    with pytest.raises(ScaleError, match="some of these samples hold linear values"):
        xnorm.combat(X, np.repeat(["logged", "not"], [45, 15]))


def test_a_frozen_normalizer_refuses_samples_in_other_units():
    frozen = xnorm.ZScore().fit(LOGS).adapt(LOGS)
    with pytest.raises(ScaleError, match="scale of the calibration data"):
        frozen.transform(2 ** LOGS.iloc[:1])


@pytest.mark.parametrize("before_split", [False, True])
@pytest.mark.parametrize(
    "log",
    [
        xnorm.Log2(skip_logged=True),
        xnorm.Separately(xnorm.Log2()),
        xnorm.Pooled(xnorm.Log2()),
        make_pipeline(SimpleImputer(), xnorm.Log2(), xnorm.Log2(skip_logged=True)),
    ],
)
def test_a_stated_scale_reaches_the_sweeps_normalizers(log, before_split):
    train = small_linear()
    test = small_linear("b", 1)
    options = {"label": "y", "classifiers": {"nb": GaussianNB()}, "deg": [3], "repeats": 1, "n_jobs": 1}
    options["selectors"] = {"ranks": xnorm.kruskal}  # which logs do not change
    found = xnorm.sweep(train, test, normalizers={"log": log}, normalize_before_split=before_split, **options)
    expected = xnorm.sweep(train.logged(), test.logged(), **options)
    unlogged = xnorm.sweep(train, test, **options)
    assert_close(found.predictions.score_c0, expected.predictions.score_c0, 1e-6)
    assert abs(unlogged.predictions.score_c0 - expected.predictions.score_c0).max() > 0.01


FOR_LOGS = [name for name in METHODS if name not in ("log", "cpm", "log-cpm", "tmm", "min-max")]


@pytest.mark.parametrize(
    ("name", "trained_on"), [(name, "counts") for name in ("none", *METHODS)] + [(name, "logs") for name in FOR_LOGS]
)
def test_a_model_gives_a_sample_the_same_probabilities_alone_as_in_a_cohort(name, trained_on):
    X, y = counts(0)
    new = counts(1, n=8)[0]
    if trained_on == "logs":
        X = np.log2(X + 1)
    model = xnorm.NormalizedLinear(name).fit(X, y)
    if model.needs == "cohort":
        model.adapt(new)
    alone = np.vstack([model.predict_proba(new.iloc[[i]]) for i in range(len(new))])
    assert_close(alone, model.predict_proba(new))


def test_a_model_behind_a_pipeline_can_be_frozen():
    X, y = counts(0)
    new = counts(1)[0]
    model = xnorm.NormalizedLinear(make_pipeline(xnorm.LogCPM(), xnorm.NormalScores(), xnorm.ZScore())).fit(X, y)
    together = model.predict_proba(new)
    assert_close(model.adapt(new).predict_proba(new.iloc[[3]]), together[[3]])


@pytest.mark.parametrize("name", ["none", "min-max"])
def test_a_model_refuses_other_units_but_takes_the_logs_of_its_own(name):
    y = cohort().labels("y")
    model = xnorm.NormalizedLinear(name).fit(2**LOGS - 1, y)
    assert_close(model.predict_proba(LOGS), model.predict_proba(2**LOGS - 1))
    for other in (BY_SCALE["log-ratio"], BY_SCALE["z-scores"].iloc[:1], BY_SCALE["counts"]):
        with pytest.raises(ScaleError, match="scale of the training data, but those are linear"):
            model.predict(other)
    with pytest.raises(ScaleError):
        xnorm.NormalizedLinear(name).fit([LOGS, BY_SCALE["log-ratio"]], [y, y])


@pytest.mark.parametrize("name", ["none", "min-max"])
def test_a_z_scored_sample_that_lies_to_one_side_is_taken_alone(name):
    X = BY_SCALE["z-scores"]
    model = xnorm.NormalizedLinear(name).fit(X, cohort().labels("y"))
    new = pd.concat([X.iloc[:1] + 1.2, X.iloc[1:]])
    assert xnorm.infer_scale(new.iloc[:1]) == "log"
    assert_close(model.predict_proba(new.iloc[:1]), model.predict_proba(new)[:1])
    with pytest.raises(ScaleError):
        model.predict(LOGS.iloc[:1])


def test_a_scale_stated_in_training_holds_for_new_values_like_them():
    new = small_linear("b", 1)
    model = xnorm.NormalizedLinear().fit(small_linear(), "y")
    assert_close(model.predict_proba(new.expression), model.predict_proba(new))


@pytest.mark.parametrize("model", [xnorm.TransferClassifier(), xnorm.NormalizedLinear("qn")])
def test_an_empty_sample_gets_no_call_and_a_placeholder_is_no_class(model):
    y = cohort().labels("y").mask(np.arange(60) < 3, "Not Reported")
    assert model.fit(LOGS, y).classes_.tolist() == ["c0", "c1"]
    new = LOGS.copy()
    new.loc["a7"] = np.nan
    assert new.index[~model.has_enough_genes(new)].tolist() == ["a7"]
    with pytest.raises(ValueError, match="'a7' measure fewer than"):
        model.predict(new)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command among a case's files, and return its exit code and messages."""

    def run(case, command):
        monkeypatch.chdir(CASES / case)
        code = main([word.replace("OUT", str(tmp_path)) for word in command.split()])
        return code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("case", "new", "message"),
    [
        ("model-on-another-scale", "ratio.csv", "scale of the training data"),
        ("one-value-flips-scale", "new999.csv", "is '999.0'"),
    ],
)
def test_predict_refuses_what_the_model_cannot_take(run, tmp_path, case, new, message):
    assert run(case, "train x.csv --samples s.csv --label er --method none -o OUT/model")[0] == 0
    code, said = run(case, f"predict OUT/model {new} -o OUT/calls.tsv")
    assert code == 1 and message in said and not (tmp_path / "calls.tsv").exists()


@pytest.mark.parametrize("method", ["ruv", "min-max", "combat", "limma", "nicg"])
def test_normalize_does_not_mix_linear_values_with_logs(run, method):
    code, said = run("normalize-across-scales", f"normalize lin.csv --method {method} --reference x.csv -o OUT/x.tsv")
    assert code == 1 and "linear values" in said


def test_combat_on_fpkm_names_the_remedies(run):
    command = "normalize fpkm.tsv --samples samples.tsv --method combat --batch batch -o OUT/x.tsv"
    code, said = run("combat-on-fpkm", command)
    assert code == 1 and "--method log" in said and "ComBat-seq" in said
    assert run("combat-on-fpkm", f"{command} --scale log")[0] == 0


def test_train_uses_the_scale_it_was_given(run):
    command = "train lin.csv --samples s.csv --label er --method cpm -o OUT/model --scale"
    assert run("stated-scale-ignored", f"{command} linear")[0] == 0
    assert run("stated-scale-ignored", f"{command} log")[0] == 1


def test_coded_groups_are_kept_as_groups(run, tmp_path):
    for column in ("subtype", "as_text"):
        command = f"normalize x.csv --samples s.csv --method limma --batch batch --keep {column} -o OUT/{column}.tsv"
        assert run("coded-covariate", command)[0] == 0
    coded, named = (pd.read_csv(tmp_path / f"{name}.tsv", sep="\t", index_col=0) for name in ("subtype", "as_text"))
    assert_close(coded, named)
    assert_close(coded.at["ESR1", "S1"] - coded.at["ESR1", "S0"], 5, 0.05)


@pytest.mark.parametrize(("cases_in_first_batch", "warned"), [(27, True), (15, False)])
def test_normalize_says_when_a_kept_group_is_uneven(tmp_path, capsys, cases_in_first_batch, warned):
    n = cases_in_first_batch
    table = pd.DataFrame({"batch": BATCH, "group": np.repeat([1, 0, 1, 0], [n, 30 - n, 30 - n, n])}, LOGS.index)
    table.assign(age=np.arange(20, 80) * 7 % 61).to_csv(tmp_path / "samples.csv")
    LOGS.T.to_csv(tmp_path / "expression.csv")
    options = ["--method", "combat", "--batch", "batch", "--keep", "group", "--keep", "age"]
    assert main(["normalize", str(tmp_path), *options, "-o", str(tmp_path / "out.tsv")]) == 0
    assert ("optimistic" in capsys.readouterr().err) == warned
