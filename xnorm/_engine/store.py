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
        content = self._encode(result)
        if content is None:
            return
        try:
            with replacing(self._path(key)) as temporary, zipfile.ZipFile(temporary, "w") as bundle:
                bundle.writestr(key, content)
        except OSError as error:
            raise OSError(
                f"Cannot save a finished fit in {self.folder}: {error.strerror}. "
                "Earlier fits are kept, so the same command resumes once that is fixed."
            ) from None

    def _path(self, key: str) -> Path:
        # Subfolders keep each folder small enough to list quickly.
        return self.folder / key[:2] / f"{key}.zip"

    def _encode(self, outcomes: list[Outcome]) -> bytes | None:
        if any(outcome.error for outcome in outcomes):
            return None  # the cause may pass, so the job is tried again
        predicted, scores, params, solvers, _errors = zip(*outcomes)
        buffer = io.BytesIO()
        np.savez(buffer, predicted=predicted, scores=scores, params=params, solvers=solvers)
        return buffer.getvalue()

    def _decode(self, content: bytes) -> Any:
        arrays = np.load(io.BytesIO(content))
        rows = zip(arrays["predicted"], arrays["scores"], arrays["params"].tolist(), arrays["solvers"].tolist())
        return [Outcome(*row) for row in rows]


class ObjectStore(Store):
    """A store for a notebook's own steps. Their results can be any object, so they are pickled."""

    def _encode(self, result: Any) -> bytes:
        return cloudpickle.dumps(result)

    def _decode(self, content: bytes) -> Any:
        return pickle.loads(content)
