"""Run a sweep's jobs, each distinct one once: from the store, on this machine or on a Dask cluster."""

import itertools
import os
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from xnorm.evaluate.store import Store, code_version
from xnorm.evaluate.tuning import Outcome, Plan, run_job

LONG_SWEEP = 30  # seconds


class Job(NamedTuple):
    """The arguments of `run_job`, a key that identifies them, and the cells of a classifier that they serve."""

    key: str
    classifier: str
    cells: int
    plan: Plan
    X: Any
    y: np.ndarray
    sizes: list[int]


class Progress:
    """A progress bar that first announces a long sweep's cells and estimated time."""

    def __init__(self, cells: dict[str, int]) -> None:
        self.left, self.workers, self.announced = Counter(cells), 1, False
        self.seconds: dict[str, float] = dict.fromkeys(cells, 0.0)
        self.timed: Counter[str] = Counter()
        self.bar = tqdm(total=self.left.total(), unit="cell", delay=2, leave=False)

    def update(self, classifier: str, cells: int, seconds: float = 0) -> None:
        """Count finished cells. The estimate comes as soon as every classifier has been timed once."""
        self.left[classifier] -= cells
        if seconds:
            self.seconds[classifier] += seconds
            self.timed[classifier] += cells
        if not self.announced and all(self.timed[name] for name in +self.left):
            self.announced = True
            total = sum(n * self.seconds[name] / self.timed[name] for name, n in (+self.left).items()) / self.workers
            if total > LONG_SWEEP and not self.bar.disable:
                message = f"{self.bar.total:,} cells on {self.workers} worker(s): about {tqdm.format_interval(total)}"
                self.bar.write(message, sys.stderr)
        self.bar.update(cells)


def run_jobs(
    jobs: Iterable[Job], cells: dict[str, int], n_jobs: int, folder: str | Path | None, scheduler: str | None
) -> dict[str, list[Outcome]]:
    """Return every job's outcomes by its key. ``cells`` counts the cells of each classifier."""
    folder, scheduler = folder or os.environ.get("XNORM_STORE"), scheduler or os.environ.get("XNORM_SCHEDULER")
    store, progress = Store(folder) if folder else None, Progress(cells)
    finished: dict[str, list[Outcome]] = {}

    def to_do() -> Iterator[Job]:
        for job in jobs:
            if job.key not in finished:
                finished[job.key] = (store and store.get(job.key)) or []
                if not finished[job.key]:
                    yield job
                    continue
            progress.update(job.classifier, job.cells)

    with progress.bar:
        results = _on_cluster(to_do(), scheduler, progress) if scheduler else _locally(to_do(), n_jobs, progress)
        for (key, classifier, served), outcomes, seconds in results:
            finished[key] = outcomes
            if store:
                store.put(key, outcomes)
            progress.update(classifier, served, seconds)
    return finished


def _run(job: Job, X: np.ndarray) -> tuple[tuple, list[Outcome], float]:
    start = time.perf_counter()
    return job[:3], run_job(job.plan, X[:, : job.sizes[-1]], job.y, job.sizes), time.perf_counter() - start


def _locally(jobs: Iterator[Job], n_jobs: int, progress: Progress) -> Iterator[tuple]:
    progress.workers = effective_n_jobs(n_jobs)
    workers = Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None, batch_size=1, pre_dispatch="3*n_jobs")
    return workers(delayed(_run)(job._replace(X=None), job.X[:, : job.sizes[-1]]) for job in jobs)


def _on_cluster(jobs: Iterator[Job], address: str, progress: Progress) -> Iterator[tuple]:
    try:
        import distributed
    except ImportError:
        raise ValueError("A scheduler needs Dask. Install xnorm with its dask extra.") from None
    with distributed.Client(address, timeout=10, set_as_default=False) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if set(client.run(code_version).values()) - {code_version()}:
            raise ValueError(
                "The workers have other versions of xnorm, numpy, scipy or scikit-learn. Install the same."
            )
        progress.workers = max(1, sum(client.nthreads().values()))

        def futures() -> Iterator[Any]:
            for _, group in itertools.groupby(jobs, lambda job: id(job.X)):
                matrix = None
                for job in group:
                    # As a task, a matrix reaches each worker once, and is sent again if its workers die.
                    matrix = matrix or client.submit(np.asarray, job.X, pure=False)
                    yield client.submit(_run, job._replace(X=None), matrix, pure=False)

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
