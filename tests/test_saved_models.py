"""A saved model comes back whole, from this format and from the earlier one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, cohort
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import xnorm
from xnorm.models.saving import FORMAT, archive, is_model_file, schema
from xnorm.normalize.base import Normalizer
from xnorm.normalize.catalog import METHODS

SAVED = Path(__file__).parent / "saved_models"

pytestmark = pytest.mark.filterwarnings("ignore:This model was saved without")


class MedianCentre(Normalizer):
    def _apply(self, values):
        return values - np.nanmedian(values, axis=1, keepdims=True)


class MedianMatcher(Normalizer):
    """Has a parameter, a fitted array, a frozen tuple, and a number in an attribute that the base class uses too."""

    def __init__(self, strength=1.0):
        self.strength = strength

    @property
    def needs(self):
        return "cohort"

    def _fit(self, values):
        self.medians_ = np.nanmedian(values, axis=0)
        self.scale_ = float(np.nanstd(values))

    def _measure(self, values):
        return np.nanmedian(values, axis=0), float(np.nanstd(values))

    def _apply(self, values):
        medians, sd = self._statistics(values)
        return (values - self.strength * medians) * self.scale_ / sd + self.strength * self.medians_


class SquaredRanks(xnorm.Ranks):
    def _table(self, k):
        return np.linspace(0, 1, 2 * k - 1) ** 2


class WrappedQuantiles(Normalizer):
    def _fit(self, values):
        self.inner_ = xnorm.QuantileNormalizer().fit(values)

    def _apply(self, values):
        return self.inner_.transform(values)


@pytest.fixture
def added_methods(monkeypatch):
    monkeypatch.setitem(METHODS, "median", MedianCentre)
    for added in (MedianMatcher, SquaredRanks, WrappedQuantiles):
        monkeypatch.setitem(METHODS, added.__name__.lower(), added)


def reloaded(model, folder):
    xnorm.save_model(model, folder / "model")
    return xnorm.load_model(folder / "model")


def counts(seed):
    data = cohort(n=12, genes=60, classes=3, effect=2, seed=seed)
    return (2**data.expression).round(), data.labels("y")


@pytest.mark.parametrize("name", ["transfer", "none", *METHODS])
def test_a_saved_model_predicts_as_before(name, tmp_path):
    model = xnorm.TransferClassifier() if name == "transfer" else xnorm.NormalizedLinear(name)
    model.fit(*counts(0))
    for step in ("plain", "frozen")[: 1 + hasattr(model, "adapt")]:
        xnorm.save_model(model.adapt(counts(2)[0]) if step == "frozen" else model, tmp_path / "model")
        assert np.array_equal(
            xnorm.load_model(tmp_path / "model").predict_proba(counts(1)[0]), model.predict_proba(counts(1)[0])
        )


@pytest.mark.usefixtures("added_methods")
@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("format*/*.xnorm")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_models_saved_by_earlier_releases_still_predict_the_same(path, tmp_path):
    expected = pd.read_csv(path.parent / "expected.tsv", sep="\t", index_col=0).loc[path.stem]
    new = xnorm.read_cohort(SAVED / "new.tsv")
    model = xnorm.load_model(path)
    assert_close(model.predict_proba(new), expected, 1e-7)
    assert np.array_equal(reloaded(model, tmp_path).predict_proba(new), model.predict_proba(new))


def test_damaged_and_newer_files_are_refused(tmp_path):
    whole, path = (SAVED / "format1" / "transfer.xnorm").read_bytes(), tmp_path / "model"
    for damaged in (b"", whole[:-40], whole[:500] + b"\0" * 20 + whole[520:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            xnorm.load_model(path)
    for header, message in (
        ({"format": FORMAT + 1}, "Upgrade xnorm"),
        ({"format": 1, "genes": [], "model": {"estimator": "os"}}, "damaged"),
    ):
        with zipfile.ZipFile(path, "w") as bundle:
            bundle.writestr("model.json", json.dumps(header))
        with pytest.raises(ValueError, match=message):
            xnorm.load_model(path)


@pytest.mark.usefixtures("added_methods")
@pytest.mark.parametrize(
    "normalizer",
    [
        xnorm.ComBat(mean_only=True, scale="log"),
        xnorm.QuantileNormalizer(target=np.arange(9.0), target_length=5),
        xnorm.ControlGeneNormalizer(pd.Index(["g30", "g31"])),
        make_pipeline(xnorm.TMM(), "passthrough", make_pipeline(xnorm.NormalScores(), xnorm.ZScore())),
        "median",
        MedianMatcher(strength=0.5),
        SquaredRanks(within="gene"),
        WrappedQuantiles(),
    ],
    ids=lambda normalizer: type(normalizer).__name__,
)
def test_objects_pipelines_and_added_normalizers_are_saved_with_their_parameters(normalizer, tmp_path):
    model = xnorm.NormalizedLinear(normalizer, n_genes=20, C=0.5).fit(*counts(0)).adapt(counts(2)[0])
    loaded = reloaded(model, tmp_path)
    one_sample = counts(1)[0].iloc[:1]
    assert vars(loaded).keys() == vars(model).keys()
    assert np.array_equal(loaded.predict_proba(one_sample), model.predict_proba(one_sample))

    new = counts(1)[0]
    assert np.array_equal(loaded.fit(*counts(3)).predict_proba(new), model.fit(*counts(3)).predict_proba(new))


def test_the_migration_sets_what_the_release_did_not_record():
    model = xnorm.load_model(SAVED / "format1" / "min-max.xnorm")
    assert [vars(model)[name] for name in ("library_size_", "landmarks_", "apparent_scale_")] == [None, None, ""]
    for name in ("scale", "scale_", "landmarks_", "calibration_scale_", "calibration_landmarks_"):
        assert vars(model.normalizer_)[name] is None


def test_the_migration_keeps_parameters_and_the_type_of_the_classes():
    folder = SAVED / "format1_variants"
    assert xnorm.load_model(folder / "transfer-integer-classes.xnorm").classes_.tolist() == [0, 10, 20]
    model = xnorm.load_model(folder / "reference-genes.xnorm")
    assert (model.n_genes, model.C) == (20, 0.1)
    assert model.normalizer.get_params() == {"reference_genes": [f"g{j}" for j in range(30, 45)], "target": "normal"}


def test_a_file_names_its_parts_and_is_written_as_before(tmp_path):
    earlier = SAVED / f"format{FORMAT}" / "combat-frozen.xnorm"
    xnorm.save_model(xnorm.load_model(earlier), tmp_path / "model")
    assert is_model_file(tmp_path / "model") and not is_model_file(SAVED / "new.tsv")
    with zipfile.ZipFile(tmp_path / "model") as written, zipfile.ZipFile(earlier) as fixture:
        assert {"coefficients.npy", "fitted_normalizer.frozen.slopes.npy"} <= set(written.namelist())
        header = json.loads(written.read("model.json"))
        assert header["model"] == json.loads(fixture.read("model.json"))["model"]
    assert (header["format"], header["scale"], header["classes"]) == (FORMAT, "counts", ["c0", "c1", "c2"])
    assert header["genes"] == [f"g{j}" for j in range(60)]


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_renaming_an_attribute_takes_one_line_of_the_schema(folder, monkeypatch):
    path = SAVED / folder / "none.xnorm"
    coefficients = xnorm.load_model(path).coef_
    linear = schema.MODELS["NormalizedLinear"]
    fields = [
        field._replace(attribute="weights_") if field.name == "coefficients" else field for field in linear.fitted
    ]
    monkeypatch.setattr(linear, "fitted", fields)
    assert np.array_equal(xnorm.load_model(path).weights_, coefficients)


def test_what_could_not_be_opened_again_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="Only a fitted"):
        xnorm.save_model(xnorm.TransferClassifier(), tmp_path / "model")
    for normalizer in (MinMaxScaler(), MedianCentre(), make_pipeline(xnorm.Ranks(), MinMaxScaler())):
        with pytest.raises(ValueError, match=r"cannot be saved: \w+ is not in xnorm.method_table"):
            xnorm.save_model(xnorm.NormalizedLinear(normalizer).fit(*counts(0)), tmp_path / "model")

    model = xnorm.NormalizedLinear("z").fit(*counts(0))
    model.sd_ = -model.sd_
    with pytest.raises(ValueError, match="cannot be saved: its gene_sds"):
        xnorm.save_model(model, tmp_path / "model")
    model.normalizer_.medians_ = np.zeros(60)
    with pytest.raises(ValueError, match=r"ZScore\.medians_ has no field"):
        xnorm.save_model(model, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["format1_variants/added-median-centre", "format2/added-median-matcher-frozen"])
def test_a_model_that_needs_an_added_normalizer_says_so(name):
    with pytest.raises(ValueError, match=r"xnorm needs the normalizer Median.*Add it to METHODS"):
        xnorm.load_model(SAVED / f"{name}.xnorm")


def test_an_added_normalizer_cannot_pass_for_one_of_the_same_name(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "mine", type("ZScore", (MedianCentre,), {}))
    with pytest.raises(ValueError, match="two classes of normalizer are called ZScore"):
        xnorm.save_model(xnorm.NormalizedLinear("mine").fit(*counts(0)), tmp_path / "model")


def test_a_file_that_unzips_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="too large"):
        xnorm.load_model(SAVED / "format2" / "transfer.xnorm")
