"""Save a trained model as a zip of NumPy arrays and JSON. Opening one never runs code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import xnorm
from xnorm.io.write import replacing
from xnorm.models.normalized import NormalizedLinear
from xnorm.models.profile import Profile
from xnorm.models.transfer import TransferClassifier
from xnorm.moments import Moments
from xnorm.normalize.catalog import METHODS
from xnorm.ranking import Ranked

FORMAT = 1
MAX_BYTES = 8_000_000_000
# The only classes that a file can name. Their attribute names are part of the format.
_KINDS: list[type] = [TransferClassifier, NormalizedLinear, *(type(make()) for make in METHODS.values())]
ESTIMATORS = {kind.__name__: kind for kind in _KINDS}
RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Profile, Moments, Ranked)}


def save_model(model: TransferClassifier | NormalizedLinear, path: str | Path) -> None:
    """Write a fitted `TransferClassifier` or `NormalizedLinear` to a file."""
    if not isinstance(model, TransferClassifier | NormalizedLinear) or not hasattr(model, "classes_"):
        raise ValueError("Only a fitted TransferClassifier or NormalizedLinear can be saved.")
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "xnorm": xnorm.__version__, "scale": model.scale_, "classes": model.classes_.tolist()}
    header |= {"genes": model.genes_.tolist(), "model": _encode(model, arrays)}
    with replacing(Path(path)) as temporary:
        with open(temporary, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        with zipfile.ZipFile(temporary, "a", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("model.json", json.dumps(header))


def load_model(path: str | Path) -> TransferClassifier | NormalizedLinear:
    """Read a model that `save_model` wrote. A damaged file, or one in a newer format, is refused."""
    try:
        with open(path, "rb") as file, zipfile.ZipFile(file) as bundle:
            if sum(entry.file_size for entry in bundle.infolist()) > MAX_BYTES:
                raise ValueError("it is too large")
            header = json.loads(bundle.read("model.json"))
            if header["format"] <= FORMAT:
                model = _decode(header["model"], bundle, pd.Index(header["genes"]))
                _try_out(model, header)
                return model
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{Path(path).name} is damaged, or is not an xnorm model ({error}).") from None
    raise ValueError(
        f"{Path(path).name} has model format {header['format']}, newer than this xnorm reads. Upgrade xnorm."
    )


def _try_out(model: Any, header: dict) -> None:
    """Check that a file's parts fit together, since the compiled loops trust their sizes."""
    normalizer = getattr(model, "normalizer_", None)
    arrays = list(model.profile_) if isinstance(model, TransferClassifier) else []
    for part in vars(normalizer).values() if normalizer is not None else ():
        if isinstance(part, Ranked):
            arrays += [part.values.T, part.observed]
            if not (0 <= part.observed.min() <= part.observed.max() <= part.values.shape[1]):
                raise ValueError("its counts are out of range")
        elif isinstance(part, tuple):
            arrays += [array for array in part if isinstance(array, np.ndarray)]
    if model.classes_.tolist() != header["classes"] or any(array.shape[-1] != len(header["genes"]) for array in arrays):
        raise ValueError("its parts do not match")


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    name = type(value).__name__
    if isinstance(value, np.ndarray):
        key = f"array{len(arrays)}"
        arrays[key] = np.array(value.tolist()) if value.dtype == object else value
        return {"array": key}
    if type(value) in ESTIMATORS.values():
        return {
            "estimator": name,
            "state": {key: _encode(v, arrays) for key, v in vars(value).items() if key != "genes_"},
        }
    if isinstance(value, tuple | list | pd.Index | pd.Series):
        items = [_encode(item, arrays) for item in value]
        return {"record": name if name in RECORDS else "tuple", "items": items} if isinstance(value, tuple) else items
    if isinstance(value, np.generic | str | int | float | None):
        return value.item() if isinstance(value, np.generic) else value
    raise ValueError(f"A {name} cannot be saved. Use one of the normalizers in xnorm.method_table().")


def _decode(value: Any, bundle: zipfile.ZipFile, genes: pd.Index) -> Any:
    if isinstance(value, list):
        return [_decode(item, bundle, genes) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.load(io.BytesIO(bundle.read(f"{value['array']}.npy")), allow_pickle=False)
    if "record" in value:
        items = _decode(value["items"], bundle, genes)
        return tuple(items) if value["record"] == "tuple" else RECORDS[value["record"]](*items)
    estimator = ESTIMATORS[value["estimator"]]()
    vars(estimator).update({key: _decode(item, bundle, genes) for key, item in value["state"].items()})
    if hasattr(estimator, "named_"):
        estimator.genes_ = genes
    return estimator
