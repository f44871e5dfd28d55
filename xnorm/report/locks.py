"""Keep two runs from writing one report at once, and clear up after runs that were killed."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

RUNNING = ".running-"  # starts the names of a running report's work folder and lock


def taking_turns(out: Path) -> AbstractContextManager[None]:
    """Wait for other runs to finish a short change to ``out``, such as writing its index."""
    return _locked(out / ".index.lock", timeout=-1)


@contextmanager
def claim(out: Path, name: str) -> Iterator[Path]:
    """Reserve the report ``name`` in ``out``, and give an empty folder to make it in."""
    work = out / f"{RUNNING}{name}"
    try:
        with _locked(out / f"{work.name}.lock", timeout=0):
            work.mkdir()
            try:
                (work / "new").mkdir()
                yield work / "new"
            finally:
                shutil.rmtree(work, ignore_errors=True)
    except Timeout:
        raise FileExistsError(f"Another run is writing {out / name}. Wait for it, or choose another --out.") from None


def clear_killed_runs(out: Path) -> None:
    """Remove the work folders and locks that no living run holds."""
    names = {path.name.removesuffix(".lock") for path in out.glob(f"{RUNNING}*")}
    for name in names:
        work = out / name
        with suppress(Timeout), _locked(out / f"{name}.lock", timeout=0):
            # A folder that holds anything else is not a run's.
            if work.is_dir() and all(path.name == "new" for path in work.iterdir()):
                shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _locked(path: Path, timeout: float) -> Iterator[None]:
    """Hold a lock that ends with the process, and leave no file behind."""
    with FileLock(path, timeout=timeout):
        try:
            yield
        finally:
            # filelock starts again if the file it locked has been removed. On Windows, it removes the file itself.
            with suppress(OSError):
                path.unlink()
