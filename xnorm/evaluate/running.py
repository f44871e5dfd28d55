"""Run jobs, each distinct one once: from the store, on this machine or on a Dask cluster."""

import itertools
import os
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs
from numba.core.event import install_timer
from tqdm import tqdm

from xnorm.evaluate.store import Store, code_version

LONG_SWEEP = 30  # seconds


class Job(NamedTuple):
    """The call ``work(shared[part])``, or ``work(shared)`` without a ``part``."""

    key: str  # identifies everything that the result depends on
    kind: str  # jobs of one kind, such as a classifier's, take about as long per cell
    cells: int
    work: Callable[[Any], Any]
    shared: Any  # consecutive jobs with the same object send it to each cluster worker once
    part: Any = None


class Progress:
    """A progress bar that first announces a long sweep's cells and estimated time."""

    def __init__(self, cells: dict[str, int]) -> None:
        self.left, self.workers, self.announced = Counter(cells), 1, False
        self.seconds: dict[str, float] = dict.fromkeys(cells, 0.0)
        self.timed: Counter[str] = Counter()
        self.bar = tqdm(total=self.left.total(), unit="cell", delay=2, leave=False)

    def update(self, kind: str, cells: int, seconds: float = 0) -> None:
        """Count finished cells. The estimate comes as soon as every kind has been timed once."""
        self.left[kind] -= cells
        if seconds:
            self.seconds[kind] += seconds
            self.timed[kind] += cells
        if not self.announced and all(self.timed[name] for name in +self.left):
            self.announced = True
            total = sum(n * self.seconds[name] / self.timed[name] for name, n in (+self.left).items()) / self.workers
            if total > LONG_SWEEP and not self.bar.disable:
                message = f"{self.bar.total:,} cells on {self.workers} worker(s): about {tqdm.format_interval(total)}"
                self.bar.write(message, sys.stderr)
        self.bar.update(cells)


def run_jobs(
    jobs: Iterable[Job], cells: dict[str, int], n_jobs: int, store: Store | None, scheduler: str | None = None
) -> dict[str, Any]:
    """Return every job's result by its key. ``cells`` counts the cells of each kind."""
    scheduler, progress = scheduler or os.environ.get("XNORM_SCHEDULER"), Progress(cells)
    finished: dict[str, Any] = {}

    def to_do() -> Iterator[Job]:
        for job in jobs:
            if job.key not in finished:
                finished[job.key] = store.get(job.key) if store else None
                if finished[job.key] is None:
                    yield job
                    continue
            progress.update(job.kind, job.cells)

    with progress.bar:
        results = _on_cluster(to_do(), scheduler, progress) if scheduler else _locally(to_do(), n_jobs, progress)
        for (key, kind, served), result, seconds in results:
            finished[key] = result
            if store:
                store.put(key, result)
            progress.update(kind, served, seconds)
    return finished


def _run(about: tuple, work: Callable, shared: Any, part: Any = None) -> tuple[tuple, Any, float]:
    """Do a job and time it. Compiling happens only once, so it must not count toward the estimate."""
    start, compiling = time.perf_counter(), list[float]()
    with install_timer("numba:compiler_lock", compiling.append):
        result = work(_cut(shared, part))
    return about, result, time.perf_counter() - start - sum(compiling)


def _cut(shared: Any, part: Any) -> Any:
    return shared if part is None else shared[part]


def _locally(jobs: Iterator[Job], n_jobs: int, progress: Progress) -> Iterator[tuple]:
    first = list(itertools.islice(jobs, 2))
    n_jobs = n_jobs if len(first) > 1 else 1  # a lone job is done sooner than a worker starts
    progress.workers = effective_n_jobs(n_jobs)
    workers = Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None, batch_size=1, pre_dispatch="3*n_jobs")
    return workers(delayed(_run)(job[:3], job.work, _cut(job.shared, job.part)) for job in itertools.chain(first, jobs))


def _on_cluster(jobs: Iterator[Job], address: str, progress: Progress) -> Iterator[tuple]:
    try:
        import distributed
    except ImportError:
        raise ValueError("A scheduler needs Dask. Install xnorm with its dask extra.") from None
    with distributed.Client(address, timeout=10, set_as_default=False) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if set(client.run(code_version).values()) - {code_version()}:
            raise ValueError(
                "The workers have other versions of xnorm, numpy, pandas, scipy or scikit-learn. Install the same."
            )
        progress.workers = max(1, sum(client.nthreads().values()))

        def futures() -> Iterator[Any]:
            for _, group in itertools.groupby(jobs, lambda job: id(job.shared)):
                sent = None
                for job in group:
                    # As a task, a matrix reaches each worker once, and is sent again if its workers die.
                    sent = sent or client.submit(_cut, job.shared, None, pure=False)
                    yield client.submit(partial(_run, job[:3], job.work), sent, job.part, pure=False)

        waiting, running, active = futures(), distributed.as_completed(loop=client.loop), 0
        while True:
            for future in itertools.islice(waiting, max(0, 4 * progress.workers - active)):
                running.add(future)
                active += 1
            if not active:
                return
            yield next(running).result()
            active -= 1
            progress.workers = max(1, sum(client.nthreads().values()))  # a cluster may grow
