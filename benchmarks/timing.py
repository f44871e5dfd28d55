"""Timing helpers that the benchmarks share."""

import time
import tracemalloc
from collections.abc import Callable


def best_time(work: Callable[[], object], runs: int = 7, budget: float = 3.0) -> float:
    """Return the shortest of several runs, stopping early once ``budget`` seconds are spent."""
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    """Return the most memory that ``work`` allocates at once, its result included."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
