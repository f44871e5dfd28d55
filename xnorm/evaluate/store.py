"""Keep finished jobs on disk, so that an interrupted sweep resumes."""

import hashlib
import io
import pickle
import sys
import zipfile
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from xnorm.evaluate.tuning import Outcome
from xnorm.io.write import replacing


@cache
def code_version() -> str:
    """Identify xnorm's own source, and the versions of the libraries that do its arithmetic."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    versions = [sys.modules[name].__version__ for name in ("numpy", "scipy", "sklearn")]
    return hashlib.sha256(sources + str(versions).encode()).hexdigest()


class _CodeAwarePickler(pickle.Pickler):
    """Writes classes and functions as their name and what identifies their code."""

    def persistent_id(self, thing: Any) -> str | None:
        if not isinstance(thing, type | FunctionType):
            return None
        module, name = thing.__module__ or "__main__", thing.__qualname__
        package = module.partition(".")[0]
        if module == "__main__" or "<" in name:  # written in a notebook, or inside a function
            return hashlib.sha256(cloudpickle.dumps(thing)).hexdigest()
        file = getattr(sys.modules[module], "__file__", None)
        if package in ("xnorm", *sys.stdlib_module_names) or not file:
            return f"{module}.{name}"
        if "site-packages" in file and hasattr(sys.modules[package], "__version__"):
            return f"{module}.{name} {sys.modules[package].__version__}"
        return f"{module}.{name} {hashlib.sha256(Path(file).read_bytes()).hexdigest()}"


def fingerprint(*things: Any) -> str:
    """Return a key that changes whenever the objects' settings or their code change."""
    pickler = _CodeAwarePickler(buffer := io.BytesIO())
    pickler.fast = True  # no back-references, so equal objects give equal bytes
    pickler.dump((code_version(), things))
    return hashlib.sha256(buffer.getvalue()).hexdigest()


class Store:
    """A folder with one file of arrays for each finished job.

    Files appear whole or not at all, so several runs can share the folder. A damaged file
    fails its checksum and counts as absent.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npz"

    def get(self, key: str) -> list[Outcome] | None:
        """Return a job's outcomes, or None if they must be computed."""
        try:
            with zipfile.ZipFile(self._path(key)) as bundle:
                saved = [
                    np.load(io.BytesIO(bundle.read(f"{name}.npy"))) for name in ("key", "predicted", "scores", "params")
                ]
        except Exception:  # absent or damaged in any way
            return None
        return list(map(Outcome, saved[1], saved[2], saved[3].tolist())) if saved[0] == key else None

    def put(self, key: str, outcomes: list[Outcome]) -> None:
        """Save a job's outcomes. A failed job is not saved, since its cause may pass."""
        if any(outcome.error for outcome in outcomes):
            return
        predicted, scores, params, _ = map(np.array, zip(*outcomes))
        try:
            with replacing(self._path(key)) as temporary:
                np.savez(temporary, key=key, predicted=predicted, scores=scores, params=params)
        except OSError as error:
            raise OSError(
                f"Cannot save a finished cell in {self.folder}: {error.strerror}. "
                "Earlier cells are kept, so the same command resumes once that is fixed."
            ) from None
