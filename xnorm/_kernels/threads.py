"""Compile loops with numba, and share them among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

VALUES_PER_BLOCK = 1_000_000  # less work than this does not repay starting a thread


def compiled(function: Callable, **options: Any) -> Callable:
    """Compile a loop, keeping the machine code on disk if there is anywhere to write it.

    Compiled loops release the GIL, so plain threads suffice, and unlike numba's own they survive a fork.
    They do not check indices, and division by zero gives inf or NaN as in NumPy.
    To step through one in a debugger, set the environment variable ``NUMBA_DISABLE_JIT=1``.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # the installation and the home folder are both read-only
        return numba.njit(function, **options)


def compiled_sum(function: Callable) -> Callable:
    """Compile a loop whose sums may be taken in any order, so that they can be vectorized."""
    return compiled(function, fastmath={"reassoc"})


def inlined(function: Callable) -> Callable:
    """Compile a step into the loops that call it, so that giving it a name costs no function call."""
    return numba.njit(function, inline="always")


def thread_limit() -> int:
    """Return how many threads this process may use. In a worker, that is its share of the cores."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_blocks(work: Callable[[slice], Result], lines: int, length: int, smallest: int = 8) -> list[Result]:
    """Split a job into consecutive blocks of lines, and return the result of ``work`` on each.

    The blocks depend only on the size of the job, so sums are the same on any number of
    threads. ``NUMBA_NUM_THREADS`` limits the threads; joblib sets it for its workers.

    Parameters
    ----------
    work : function of a slice
    lines : int
        The number of samples or genes to share out.
    length : int
        The number of values in a line, or a multiple of it if each value takes much work.
    smallest : int
        Roughly the fewest lines in a block.
    """
    n_blocks = min(lines * length // VALUES_PER_BLOCK, lines // smallest)
    if n_blocks <= 1:
        return [work(slice(0, lines))]
    if n_blocks % 2 == 1:
        n_blocks += 1  # so that two cores finish together

    blocks = [slice(lines * i // n_blocks, lines * (i + 1) // n_blocks) for i in range(n_blocks)]
    n_threads = min(n_blocks, thread_limit())
    if n_threads == 1:
        return [work(block) for block in blocks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, blocks))


def one_blas_thread() -> AbstractContextManager:
    """Return a context in which linear algebra uses one thread, for work that is already shared out."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (the controller only sees libraries that are loaded)

    return ThreadpoolController()
