"""Run jobs, each distinct one once: from the store, on this machine or on a Dask cluster."""

import itertools
import os
import pickle
import sys
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cloudpickle
import numba
from joblib import delayed, effective_n_jobs
from numba.core.event import install_timer
from tqdm import tqdm

from xnorm._engine.code_keys import ImportedCode
from xnorm._engine.store import Store
from xnorm._kernels.processes import in_workers, restart_workers

LONG_SWEEP = 30  # seconds
QUEUED_PER_WORKER = 4  # jobs, on a cluster


class Job(NamedTuple):
    """The call ``work(shared[part])``, or ``work(shared)`` without a ``part``."""

    key: str  # identifies everything that the result depends on
    kind: str  # jobs of one kind, such as a classifier's, take about as long per cell
    cells: int
    work: Callable[[Any], Any]
    shared: Any  # consecutive jobs with the same object send it to each cluster worker once
    part: Any = None


class Finished(NamedTuple):
    """A job's result, and the time that it took."""

    key: str
    kind: str
    cells: int
    result: Any
    seconds: float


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
    jobs: Iterable[Job],
    cells: dict[str, int],
    n_jobs: int,
    store: Store | None,
    scheduler: str | None = None,
    uses: Any = None,
) -> dict[str, Any]:
    """Return every job's result by its key. ``cells`` counts the cells of each kind.

    Workers must have the same code as this process for the first job, and for the objects in ``uses``.
    """
    scheduler = scheduler or os.environ.get("XNORM_SCHEDULER")
    progress = Progress(cells)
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
        if scheduler:
            results = _on_cluster(to_do(), scheduler, uses, progress)
        else:
            results = _locally(to_do(), n_jobs, uses, progress)
        for job in results:
            finished[job.key] = job.result
            if store:
                store.put(job.key, job.result)
            progress.update(job.kind, job.cells, job.seconds)
    return finished


def _run(key: str, kind: str, cells: int, work: Callable, data: Any) -> Finished:
    """Do a job and time it. Compiling happens only once, so it must not count toward the estimate."""
    start = time.perf_counter()
    compiling: list[float] = []
    with install_timer("numba:compiler_lock", compiling.append):
        result = work(data)
    return Finished(key, kind, cells, result, time.perf_counter() - start - sum(compiling))


def _cut(shared: Any, part: Any) -> Any:
    return shared if part is None else shared[part]


def _packed(job: Job) -> bytes:
    """Pickle a job without its data. A worker with other code might be unable to unpack it, so it checks first."""
    return cloudpickle.dumps(partial(_run, job.key, job.kind, job.cells, job.work))


def _code_of(job: Job, uses: Any, same_machine: bool) -> ImportedCode:
    function = job.shared if callable(job.shared) else None  # a notebook's loop shares its function
    return ImportedCode.of([job.work, function, uses], same_machine)


@lru_cache(maxsize=8)
def _has_code(code: ImportedCode, run_id: str) -> bool:
    """Compare this worker's code with its parent's, once for each run."""
    return code.is_loaded()


def _locally(jobs: Iterator[Job], n_jobs: int, uses: Any, progress: Progress) -> Iterator[Finished]:
    first = list(itertools.islice(jobs, 2))
    jobs = itertools.chain(first, jobs)
    if len(first) > 1 and effective_n_jobs(n_jobs) > 1:  # a lone job is done sooner than a worker starts
        progress.workers = effective_n_jobs(n_jobs)
        code = _code_of(first[0], uses, same_machine=True)
        # Workers of an earlier run hold the code from before a reload. New ones import what is on disk.
        for _ in ("reused workers", "new workers"):
            refused = yield from _until_refused(jobs, n_jobs, code)
            if not refused:
                return
            jobs = itertools.chain(refused, jobs)
            restart_workers()
        progress.workers = 1
        warnings.warn(
            "The fits run on one core, since the loaded code is not what workers import from disk. "
            "Reload the modules that you changed, or restart Python.",
            stacklevel=4,
        )
    for job in jobs:
        yield _run(job.key, job.kind, job.cells, job.work, _cut(job.shared, job.part))


def _until_refused(jobs: Iterator[Job], n_jobs: int, code: ImportedCode) -> Generator[Finished, None, list[Job]]:
    """Send jobs to worker processes until one turns out to hold other code. Return the jobs sent in vain."""
    run_id = uuid.uuid4().hex
    unfinished: dict[str, Job] = {}
    refused = False

    def calls() -> Iterator[Any]:
        for job in jobs:
            unfinished[job.key] = job
            yield delayed(_in_worker)(code, run_id, _packed(job), _cut(job.shared, job.part))
            if refused:
                return

    for finished in in_workers(calls(), n_jobs, ordered=False):
        if finished is None:
            refused = True
        else:
            del unfinished[finished.key]
            yield finished
    return list(unfinished.values())


def _in_worker(code: ImportedCode, run_id: str, packed_job: bytes, data: Any) -> Finished | None:
    if not _has_code(code, run_id):
        return None
    return pickle.loads(packed_job)(data)


def _in_cluster_worker(code: ImportedCode, run_id: str, packed_job: bytes, shared: Any, part: Any) -> Finished:
    # Each task checks, because a queue can add a worker at any time.
    if not _has_code(code, run_id):
        raise ValueError(
            "A worker has other versions of xnorm, numpy, pandas, scipy, scikit-learn or your own modules. "
            "Install the same everywhere, and restart the workers."
        )
    # Unlike joblib, Dask lets each of a machine's workers start a thread for every core.
    if "NUMBA_NUM_THREADS" not in os.environ:
        numba.config.NUMBA_NUM_THREADS = 1  # type: ignore[attr-defined]
    return pickle.loads(packed_job)(_cut(shared, part))


def _on_cluster(jobs: Iterator[Job], address: str, uses: Any, progress: Progress) -> Iterator[Finished]:
    try:
        import distributed
    except ImportError:
        raise ValueError("A scheduler needs Dask. Install xnorm with its dask extra.") from None
    with distributed.Client(address, timeout=10, set_as_default=False) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        waiting = _submit(client, jobs, uses)
        running = distributed.as_completed(loop=client.loop)
        n_running = 0
        while True:
            progress.workers = max(1, sum(client.nthreads().values()))  # a cluster may grow
            room = max(0, QUEUED_PER_WORKER * progress.workers - n_running)
            for future in itertools.islice(waiting, room):
                running.add(future)
                n_running += 1
            if not n_running:
                return
            try:
                yield next(running).result()
            except distributed.KilledWorker:
                raise MemoryError(
                    "Several Dask workers died on the same fit, most likely for lack of memory. "
                    "Give each worker more, or use fewer genes."
                ) from None
            n_running -= 1


def _submit(client: Any, jobs: Iterator[Job], uses: Any) -> Iterator[Any]:
    """Submit one job to the cluster for each future that is asked for."""
    run_id = uuid.uuid4().hex
    code = None
    for _, group in itertools.groupby(jobs, lambda job: id(job.shared)):
        shared = None
        for job in group:
            code = code or _code_of(job, uses, same_machine=False)
            # As a task, a matrix reaches each worker once, and is sent again if its workers die.
            shared = shared or client.submit(_cut, job.shared, None, pure=False)
            task = partial(_in_cluster_worker, code, run_id, _packed(job))
            yield client.submit(task, shared, job.part, pure=False)
