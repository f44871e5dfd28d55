"""Save a trained model as a zip of NumPy arrays and JSON. Opening one never runs code."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import xnorm
from xnorm._kernels.moments import Moments
from xnorm._kernels.ranking import Ranked
from xnorm.io.write import replacing
from xnorm.models.checking import check_model
from xnorm.models.normalized import NormalizedLinear
from xnorm.models.transfer import TransferClassifier
from xnorm.models.transfer.discriminant import TrainingSummary
from xnorm.normalize.catalog import METHODS

FORMAT = 1
HEADER = "model.json"
MAX_BYTES = 8_000_000_000
# The only classes that a file can name. Their attribute names are part of the format.
_KINDS: list[type] = [TransferClassifier, NormalizedLinear, *(type(make()) for make in METHODS.values())]
ESTIMATORS = {kind.__name__: kind for kind in _KINDS}
RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (TrainingSummary, Moments, Ranked)}
RECORDS["Profile"] = TrainingSummary
RENAMED = {"profile_": "summary_", "mix_": "class_shares_", "centres_": "class_centres_", "scatter_": "covariance_"}


def save_model(model: TransferClassifier | NormalizedLinear, path: str | Path) -> None:
    """Write a fitted `TransferClassifier` or `NormalizedLinear` to a file."""
    if not isinstance(model, TransferClassifier | NormalizedLinear) or not hasattr(model, "classes_"):
        raise ValueError("Only a fitted TransferClassifier or NormalizedLinear can be saved.")
    arrays: dict[str, Any] = {}
    header = {
        "format": FORMAT,
        "xnorm": xnorm.__version__,
        "scale": model.scale_,
        "classes": model.classes_.tolist(),
        "genes": model.genes_.tolist(),
        "model": _encode(model, arrays),
    }
    header["checksum"] = _checksum(header, arrays)
    with replacing(Path(path)) as temporary:
        with open(temporary, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        with zipfile.ZipFile(temporary, "a", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr(HEADER, json.dumps(header))


def load_model(path: str | Path) -> TransferClassifier | NormalizedLinear:
    """Read a model that `save_model` wrote. A damaged or edited file, or one in a newer format, is refused."""
    name = Path(path).name
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as bundle:
                if sum(entry.file_size for entry in bundle.infolist()) > MAX_BYTES:
                    raise ValueError("it is too large")
                header = json.loads(bundle.read(HEADER))
                if header["format"] <= FORMAT:
                    return _read_model(header, bundle)
        except MemoryError:
            raise
        except Exception as error:  # damage can surface as almost any error, in zipfile, json or NumPy
            cause = str(error)
            if isinstance(error, KeyError):
                cause = f"missing or unknown: {error}"
            raise ValueError(
                f"{name} is damaged, or is not an xnorm model ({cause}). Copy it again, or train it again."
            ) from None
    raise ValueError(f"{name} has model format {header['format']}, newer than this xnorm reads. Upgrade xnorm.")


def is_model_file(path: Path) -> bool:
    """Tell whether a file is a saved model of any format, without loading it."""
    try:
        with zipfile.ZipFile(path) as bundle:
            return json.loads(bundle.read(HEADER)).keys() >= {"format", "xnorm"}
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError, ValueError, AttributeError, RuntimeError):
        return False


def _read_model(header: dict[str, Any], bundle: zipfile.ZipFile) -> TransferClassifier | NormalizedLinear:
    arrays = {}
    for name in bundle.namelist():
        if name.endswith(".npy"):
            arrays[name.removesuffix(".npy")] = np.load(io.BytesIO(bundle.read(name)), allow_pickle=False)
    model = _decode(header["model"], arrays, pd.Index(header["genes"]))
    check_model(model)
    if model.classes_.tolist() != header["classes"] or model.scale_ != header["scale"]:
        raise ValueError("its classes or scale do not match its header")
    # xnorm 0.1.0 wrote no checksum.
    if "checksum" in header and header["checksum"] != _checksum(header, arrays):
        raise ValueError("it has been changed since it was saved")
    return model


def _checksum(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """Digest a model's content, so that even an edit that looks plausible is noticed."""
    content = {key: value for key, value in header.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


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


def _decode(value: Any, arrays: dict[str, np.ndarray], genes: pd.Index) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays, genes) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "record" in value:
        items = _decode(value["items"], arrays, genes)
        if value["record"] == "tuple":
            return tuple(items)
        return RECORDS[value["record"]](*items)
    estimator = ESTIMATORS[value["estimator"]]()
    for name, item in value["state"].items():
        if callable(getattr(type(estimator), name, None)):
            raise ValueError(f"{name} is no part of a model")
        vars(estimator)[RENAMED.get(name, name)] = _decode(item, arrays, genes)
    if hasattr(estimator, "n_features_in_") or hasattr(estimator, "named_"):  # it is fitted
        estimator.genes_ = genes
    return estimator
