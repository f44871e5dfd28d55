"""Worker processes that end with their parent, and say so plainly when memory runs out."""

import os
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import psutil
from joblib import Parallel, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError

PARENT_CHECK_SECONDS = 0.5  # how long a worker may outlive its parent
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGILL", "SIGFPE")  # these mean a bug, and not a lack of memory


def in_workers(calls: Iterable[tuple], n_jobs: int | None, ordered: bool = True) -> Iterator[Any]:
    """Yield the results of ``joblib.delayed`` calls, in their order or as they finish."""
    workers = Parallel(
        n_jobs,
        return_as="generator" if ordered else "generator_unordered",
        max_nbytes=None,  # send arrays as copies, and not through temporary files
        batch_size=1,
        pre_dispatch="3*n_jobs",  # the calls that wait at any time, each with its data in memory
        initializer=_start_worker,
        initargs=(os.getpid(), _pool_id()),
    )
    advice = (
        f"Each of the {effective_n_jobs(n_jobs)} workers of n_jobs={n_jobs} holds a copy of the data: "
        "lower n_jobs, or use fewer genes."
    )
    try:
        yield from workers(calls)
    except TerminatedWorkerError as error:
        if any(signal in str(error) for signal in CRASH_SIGNALS):
            raise
        raise MemoryError(f"A worker was killed, most likely for lack of memory. {advice}") from None
    except MemoryError:
        if effective_n_jobs(n_jobs) == 1:
            raise
        raise MemoryError(f"Memory ran out. {advice}") from None


def restart_workers() -> None:
    """Make the next `in_workers` start new processes, which import every module afresh."""
    _pool_id.cache_clear()


@cache
def _pool_id() -> str:
    """Name the workers. joblib reuses them for as long as the arguments of their initializer stay the same."""
    return uuid.uuid4().hex


def _start_worker(parent_id: int, pool_id: str) -> None:
    """Set up a new worker. ``pool_id`` is only there for joblib to compare."""
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()


def _exit_with_parent(parent_id: int) -> None:
    """Wait for the parent to end. A killed one has no chance to stop its workers."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_CHECK_SECONDS)
    os._exit(1)
