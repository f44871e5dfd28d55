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
    versions = [sys.modules[name].__version__ for name in ("numpy", "pandas", "scipy", "sklearn")]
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
    """A folder with one file of arrays for each finished job of a sweep.

    Files appear whole or not at all, so several runs can share the folder. A damaged file
    fails its checksum and counts as absent.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def get(self, key: str) -> Any:
        """Return a job's result, or None if it must be computed."""
        try:
            with zipfile.ZipFile(self._path(key)) as bundle:
                return self._decode(bundle.read(key))
        except Exception:  # absent or damaged in any way
            return None

    def put(self, key: str, result: Any) -> None:
        """Save a job's result."""
        if (content := self._encode(result)) is None:
            return
        try:
            with replacing(self._path(key)) as temporary, zipfile.ZipFile(temporary, "w") as bundle:
                bundle.writestr(key, content)
        except OSError as error:
            raise OSError(
                f"Cannot save a finished cell in {self.folder}: {error.strerror}. "
                "Earlier cells are kept, so the same command resumes once that is fixed."
            ) from None

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.zip"

    def _encode(self, outcomes: Any) -> bytes | None:
        if any(outcome.error for outcome in outcomes):
            return None  # the cause may pass, so the job is tried again
        np.savez(buffer := io.BytesIO(), *list(zip(*outcomes))[:3])
        return buffer.getvalue()

    def _decode(self, content: bytes) -> Any:
        predicted, scores, params = np.load(io.BytesIO(content)).values()
        return list(map(Outcome, predicted, scores, params.tolist()))


class ObjectStore(Store):
    """A store for a notebook's own steps. Their results can be any object, so they are pickled."""

    def _encode(self, result: Any) -> bytes:
        return cloudpickle.dumps(result)

    def _decode(self, content: bytes) -> Any:
        return pickle.loads(content)
