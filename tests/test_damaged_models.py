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
from xnorm.models.saving.archive import Document, checksum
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
    """Return the fields of the model, and those of its fitted normalizer if it has one."""
    if header["format"] > 1:
        return [state for state in (header["model"], header["model"].get("fitted_normalizer")) if state]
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


@pytest.mark.parametrize("name", ["transfer", "tmm", "reference-qn", "min-max", "fsqn-frozen", "combat-frozen"])
def test_arrays_of_the_wrong_size_or_type_are_refused_by_name_even_with_a_right_checksum(tmp_path, name):
    header, arrays = read(RELEASED.parent / "format2" / f"{name}.xnorm")
    for file_name, array in arrays.items():
        spoilt = [array.astype("S8"), np.full(array.shape, np.inf), array[np.newaxis, np.newaxis]]
        if array.dtype.kind == "i":
            spoilt += [array + 1000, array - 1000]
        for replacement in spoilt:
            edited = arrays | {file_name: replacement}
            by_field = {key.removesuffix(".npy"): value for key, value in edited.items()}
            write(tmp_path / "model", header | {"checksum": checksum(Document(header, by_field))}, edited)
            with pytest.raises(ValueError, match=f"its {file_name.removesuffix('.npy')} has the wrong"):
                xnorm.load_model(tmp_path / "model")


def test_a_file_of_this_format_needs_its_checksum(tmp_path):
    header, arrays = read(RELEASED.parent / "format2" / "transfer.xnorm")
    del header["checksum"]
    write(tmp_path / "model", header, arrays)
    with pytest.raises(ValueError, match=r"is damaged.*checksum"):
        xnorm.load_model(tmp_path / "model")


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
