"""Sweeps that are interrupted, share a store or run on a cluster."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import numba
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from helpers import cohort
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tqdm import tqdm

import xnorm
from xnorm._engine import repeat
from xnorm._engine.progress import Progress
from xnorm._engine.tuning import run_job
from xnorm.report.notebook import Report

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
N_CONFIGURATIONS = 16


class SlowBayes(GaussianNB):
    """Takes long enough to be interrupted, and leaves a mark for each fit where $MARKS says."""

    def fit(self, X, y):
        if "MARKS" in os.environ:
            Path(os.environ["MARKS"], f"{os.getpid()}-{time.time_ns()}").touch()
            time.sleep(0.15)
        return super().fit(X, y)


class Greedy(GaussianNB):
    """Ends as a process does when the system runs out of memory."""

    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


def sweep(**options):
    defaults = {"classifiers": {"nb": SlowBayes()}, "deg": range(2, 10), "repeats": 2, "n_jobs": 1}
    test = options.pop("test", cohort("b", seed=1))
    return xnorm.sweep(cohort(), test, label="y", **(defaults | options)).predictions


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def fits(monkeypatch):
    calls = []
    monkeypatch.setattr(repeat, "run_job", lambda *job, **more: calls.append(1) or run_job(*job, **more))
    return calls


def test_a_killed_sweep_resumes_while_another_shares_its_store(tmp_path, fits):
    expected = sweep()
    store = tmp_path / "store"
    command = [sys.executable, "-c", f"import test_long_runs as t; t.sweep(store={str(store)!r})"]
    runs = [subprocess.Popen(command, env=ENVIRONMENT | {"MARKS": str(tmp_path)}) for _ in range(2)]
    wait_for(lambda: len(list(store.glob("*/[!.]*.zip"))) >= 3)
    for run in runs:
        run.kill()
        assert run.wait() != 0
    saved = len(list(store.glob("*/[!.]*.zip")))
    fits.clear()
    pd.testing.assert_frame_equal(sweep(store=store), expected)
    assert 0 < len(fits) == N_CONFIGURATIONS - saved


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("work", "ending"),
    [
        ("t.sweep(n_jobs=2)", "kill"),
        (
            "t.xnorm.VotingEnsemble(['NaiveBayes'], [2]).set_params(n_jobs=2).fit(c.expression, c.labels('y'))",
            "terminate",
        ),
    ],
    ids=["sweep", "vote"],
)
def test_workers_end_with_their_parent(work, ending):
    script = f"import test_long_runs as t; c = t.cohort(); {work}; print(flush=True); t.time.sleep(600)"
    with subprocess.Popen([sys.executable, "-c", script], env=ENVIRONMENT, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        workers = psutil.Process(run.pid).children()
        getattr(run, ending)()
        try:
            assert len(workers) >= 2
            wait_for(lambda: not any(map(is_alive, workers)))
        finally:
            for worker in filter(is_alive, workers):
                worker.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_killed_worker_is_reported_as_lack_of_memory():
    with pytest.raises(MemoryError, match="n_jobs=2"):
        sweep(classifiers={"greedy": Greedy()}, n_jobs=2)


def test_damaged_entries_are_recomputed(tmp_path, fits):
    expected = sweep(store=tmp_path)
    first, second, third, other = sorted(tmp_path.glob("*/*.zip"))[:4]
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes()[:700] + b"\7" * 8 + second.read_bytes()[708:])
    third.write_bytes(other.read_bytes())
    pd.testing.assert_frame_equal(sweep(store=tmp_path), expected)
    assert len(fits) == N_CONFIGURATIONS + 3


def test_changed_data_settings_or_code_never_reuse_a_fit(tmp_path, fits):
    variants = [{}, {"test": cohort("b", seed=2)}, {"classifiers": {"nb": SlowBayes(var_smoothing=1)}}, {"seed": 5}]
    for function in (lambda X: X + 1, lambda X: X**2):
        variants.append({"classifiers": {"nb": make_pipeline(FunctionTransformer(function), GaussianNB())}})
    for options in variants:
        sweep(store=tmp_path, **options)
    assert len(fits) == N_CONFIGURATIONS * len(variants)


def test_a_full_disk_stops_the_sweep_and_keeps_what_was_saved(tmp_path, fits, monkeypatch):
    save = ZipFile.writestr

    def fill_up(*arguments):
        save(*arguments)
        if len(fits) > 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*resumes"):
        patch.setattr(ZipFile, "writestr", fill_up)
        sweep(store=tmp_path)
    assert len(list(tmp_path.glob("*/*"))) == 5
    pd.testing.assert_frame_equal(sweep(store=tmp_path), sweep())


def test_a_long_sweep_announces_its_size_and_time(capsys):
    progress = Progress({"quick": 600, "slow": 61})
    progress.bar = tqdm(total=661, disable=False, delay=99)
    progress.update("quick", 600, seconds=1)
    assert capsys.readouterr().err == ""
    progress.update("slow", 1, seconds=2)
    assert "661 configurations on 1 worker(s): about 02:00" in capsys.readouterr().err


def test_a_cluster_worker_uses_one_thread_and_is_checked_however_late_it_joins(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ENVIRONMENT["PYTHONPATH"])
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=0, **options) as cluster, ThreadPoolExecutor() as pool:
        with monkeypatch.context() as patch:
            patch.setattr(pd, "__version__", "0.1")
            result = pool.submit(sweep, scheduler=cluster.scheduler_address)
            wait_for(lambda: cluster.scheduler.tasks)
        cluster.scale(1)
        with pytest.raises(ValueError, match="other versions"):
            result.result(timeout=120)

        monkeypatch.setenv("XNORM_SCHEDULER", cluster.scheduler_address)
        assert Report().run_all(lambda: numba.config.NUMBA_NUM_THREADS, {"threads": ()}) == {"threads": 1}


def test_a_dask_cluster_gives_the_local_results_even_when_a_worker_dies(tmp_path, monkeypatch):
    dask = [sys.executable, "-m", "dask"]
    file = tmp_path / "scheduler.json"
    marks = tmp_path / "marks"
    marks.mkdir()
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [[*dask, "scheduler", "--port", "0", *shared]] + [
        [*dask, "worker", "--nthreads", "1", "--no-nanny", *shared]
    ] * 2
    environment = ENVIRONMENT | {"MARKS": str(marks)}
    processes = [subprocess.Popen(c, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL) for c in commands]
    try:
        with Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        address = json.loads(file.read_text())["address"]
        victim = processes[1]
        pd.testing.assert_frame_equal(sweep(scheduler=address), sweep())
        with monkeypatch.context() as patch:
            patch.setenv("XNORM_SCHEDULER", address)
            found = Report().run_all(lambda word: (word * 2, os.getpid()), {"first": ("a",), "second": ("b",)})
        assert [word for word, pid in found.values() if pid != os.getpid()] == ["aa", "bb"]
        before = len(list(marks.glob(f"{victim.pid}-*")))
        assert 0 < before < len(list(marks.iterdir())) == N_CONFIGURATIONS
        with ThreadPoolExecutor() as pool:
            result = pool.submit(sweep, scheduler=address)
            wait_for(lambda: len(list(marks.glob(f"{victim.pid}-*"))) > before + 1)
            victim.kill()
            pd.testing.assert_frame_equal(result.result(timeout=120), sweep())
    finally:
        for process in processes:
            process.kill()
            process.wait()
