"""Keep finished jobs on disk, so that an interrupted sweep resumes."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from xnorm._engine.tuning import Outcome
from xnorm.io.write import replacing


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
        predicted, scores, params, solvers, _ = zip(*outcomes)
        buffer = io.BytesIO()
        np.savez(buffer, predicted, scores, params, solvers)
        return buffer.getvalue()

    def _decode(self, content: bytes) -> Any:
        predicted, scores, params, solvers = np.load(io.BytesIO(content)).values()
        return list(map(Outcome, predicted, scores, params.tolist(), solvers.tolist()))


class ObjectStore(Store):
    """A store for a notebook's own steps. Their results can be any object, so they are pickled."""

    def _encode(self, result: Any) -> bytes:
        return cloudpickle.dumps(result)

    def _decode(self, content: bytes) -> Any:
        return pickle.loads(content)
