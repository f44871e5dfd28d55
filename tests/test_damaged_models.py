"""A model file that was edited by hand is refused, with the cause."""

import copy
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import cohort

import xnorm
from xnorm.normalize.catalog import METHODS

RELEASED = Path(__file__).parent / "saved_models" / "format1"


def read(path):
    with zipfile.ZipFile(path) as bundle:
        arrays = {name: np.load(io.BytesIO(bundle.read(name))) for name in bundle.namelist() if name != "model.json"}
        return json.loads(bundle.read("model.json")), arrays


def write(path, header, arrays):
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.writestr("model.json", json.dumps(header, indent=1))
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            bundle.writestr(name, buffer.getvalue())


def states(header):
    state = header["model"]["state"]
    if state.get("normalizer_"):
        return [state, state["normalizer_"]["state"]]
    return [state]


def edits(header, arrays):
    """Remove and retype each attribute, and resize, retype and spoil each array."""
    for level, state in enumerate(states(header)):
        for name in state:
            removed = copy.deepcopy(header)
            del states(removed)[level][name]
            yield f"{name} removed", removed, arrays
            for value in ("text", float("nan"), [1], None):
                retyped = copy.deepcopy(header)
                states(retyped)[level][name] = value
                if state[name] != value:
                    yield f"{name} = {value}", retyped, arrays
    for name, array in arrays.items():
        yield f"{name} cut", header, arrays | {name: array[..., :-1]}
        yield f"{name} as bytes", header, arrays | {name: array.astype("S8")}
        yield f"{name} infinite", header, arrays | {name: np.full(array.shape, np.inf)}


@pytest.mark.parametrize("method", ["transfer", "fsqn", "combat"])
def test_any_edit_is_refused(tmp_path, method):
    model = xnorm.TransferClassifier() if method == "transfer" else xnorm.NormalizedLinear(method)
    path = tmp_path / "model"
    xnorm.save_model(model.fit(cohort(), "y"), path)
    header, arrays = read(path)
    write(path, header, arrays)
    xnorm.load_model(path)  # zipping it again is no edit
    for _, edited_header, edited_arrays in edits(header, arrays):
        write(path, edited_header, edited_arrays)
        with pytest.raises(ValueError, match=r"is damaged.*\(.+\)"):
            xnorm.load_model(path)


@pytest.mark.filterwarnings("ignore:This model was saved without")
@pytest.mark.parametrize("released", sorted(RELEASED.glob("*.xnorm")), ids=lambda path: path.stem)
def test_without_a_checksum_an_edit_is_refused_or_changes_nothing(tmp_path, released):
    new = xnorm.read_cohort(RELEASED.parent / "new.tsv")
    expected = xnorm.load_model(released).predict_proba(new)
    wrong = []
    for edit, header, arrays in edits(*read(released)):
        write(tmp_path / "model", header, arrays)
        try:
            probabilities = xnorm.load_model(tmp_path / "model").predict_proba(new)
        except ValueError:
            continue
        except Exception as error:
            wrong.append(f"{edit}: {error!r}")
            continue
        if not np.allclose(probabilities, expected):
            wrong.append(edit)
    # Such a file does not say how many samples its target was drawn from.
    unknowable = {"qn-gene": ["array1.npy cut"]}
    assert wrong == unknowable.get(released.stem, [])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["transfer", "none", *METHODS])
def test_a_sound_model_of_awkward_data_is_not_taken_for_damaged(tmp_path, method):
    def awkward(seed):
        data = cohort(n=30, classes=3, seed=seed)
        counts = (2**data.expression).round().astype("float32")
        counts["g20"] = 0
        if method not in ("cpm", "log-cpm", "tmm"):
            counts["g21"] = np.nan
            counts.iloc[:3, 22:30] = np.nan
        return xnorm.Cohort(counts.astype("float32"), data.samples)

    model = xnorm.TransferClassifier() if method == "transfer" else xnorm.NormalizedLinear(method)
    model.fit(awkward(0), "y")
    if method != "transfer":
        model.adapt(awkward(1))
    xnorm.save_model(model, tmp_path / "model")
    assert np.array_equal(
        xnorm.load_model(tmp_path / "model").predict_proba(awkward(2)), model.predict_proba(awkward(2))
    )
