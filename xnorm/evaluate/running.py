"""Run a sweep's jobs, each distinct one once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from xnorm.evaluate.tuning import Outcome, Plan, run_job


class Job(NamedTuple):
    """The arguments of `run_job`, a key that identifies them, and how many cells they serve."""

    key: str
    cells: int
    plan: Plan
    X: np.ndarray
    y: np.ndarray
    sizes: list[int]


def run_jobs(jobs: Iterable[Job], cells: int, n_jobs: int) -> dict[str, list[Outcome]]:
    """Run the jobs with a progress bar, and return their outcomes by key."""
    finished: dict[str, list[Outcome]] = {}
    seen: set[str] = set()

    def distinct() -> Iterator[Job]:
        for job in jobs:
            if job.key in seen:
                bar.update(job.cells)
            else:
                seen.add(job.key)
                yield job._replace(X=job.X[:, : job.sizes[-1]])

    with tqdm(total=cells, unit="cell", delay=2, leave=False) as bar:
        workers = Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None)
        for key, served, outcomes in workers(map(delayed(_run), distinct())):
            finished[key] = outcomes
            bar.update(served)
    return finished


def _run(job: Job) -> tuple[str, int, list[Outcome]]:
    return job.key, job.cells, run_job(job.plan, job.X, job.y, job.sizes)
