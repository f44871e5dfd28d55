"""Share a loop over rows or genes among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

CELLS_PER_BLOCK = 1_000_000


def compiled(function: Callable, **options: Any) -> Any:
    """Compile a loop, keeping the machine code on disk if there is anywhere to write it.

    Compiled loops release the GIL, so plain threads suffice, and unlike numba's own they survive a fork.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # the installation and the home folder are both read-only
        return numba.njit(function, **options)


def compiled_sum(function: Callable) -> Any:
    """Compile a loop whose sums may be taken in any order, so that they can be vectorized."""
    return compiled(function, fastmath={"reassoc"})


def in_blocks(work: Callable[[slice], Result], lines: int, length: int, smallest: int = 8) -> list[Result]:
    """Call ``work`` on consecutive slices of ``lines`` lines of ``length`` cells each.

    The slices depend only on the size of the job, so sums are the same on any number of
    threads. ``NUMBA_NUM_THREADS`` limits the threads; joblib sets it for its workers.
    """
    count = max(1, min(lines * length // CELLS_PER_BLOCK, lines // smallest))
    count += count % 2 if count > 1 else 0
    blocks = [slice(lines * i // count, lines * (i + 1) // count) for i in range(count)]
    threads = min(count, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads == 1:
        return [work(block) for block in blocks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks))


def one_blas_thread() -> Any:
    """Return a context in which linear algebra uses one thread, for work that is already shared out."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (the controller only sees libraries that are loaded)

    return ThreadpoolController()
