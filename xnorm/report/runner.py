"""Execute notebooks with papermill, and publish each report only once it is whole."""

import hashlib
import json
import logging
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from xnorm.io.download import cache_folder
from xnorm.report import pages
from xnorm.report.parameters import OUTPUT_VARIABLE, RUN_VARIABLE, Run, declared

PACKAGES = [
    "xnorm",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "numba",
    "statsmodels",
    "matplotlib",
    "papermill",
]


def run_reports(
    runs: Sequence[Run], out: Path, store: str | None = None, scheduler: str | None = None
) -> tuple[Path, list[str]]:
    """Run each notebook into its own folder under ``out``. ``store`` and ``scheduler`` go to its sweeps.

    Returns
    -------
    index : Path
        The HTML page that lists every report in ``out``.
    failures : list of str
        One message for each notebook that failed. Its earlier report, if any, stays as it was.
    """
    pages.check_folder(out)
    out.mkdir(parents=True, exist_ok=True)
    failures = []
    settings = {"XNORM_STORE": store or os.environ.get("XNORM_STORE") or str(cache_folder() / "cells")}
    settings |= {"XNORM_SCHEDULER": scheduler} if scheduler else {}
    for run in runs:
        work = Path(tempfile.mkdtemp(prefix=".running-", dir=out))
        try:
            _execute(run, work / "new", settings)
            if (out / run.name).exists():
                (out / run.name).rename(work / "old")
            (work / "new").rename(out / run.name)
        except papermill.PapermillExecutionError as error:
            source = "\n".join(f"    {line}" for line in error.source.splitlines()[:8])
            failures.append(f"{run.name} failed in cell [{error.exec_count}]:\n{source}\n{error.ename}: {error.evalue}")
        except DeadKernelError:
            failures.append(f"{run.name} failed: its kernel died, which usually means that memory ran out.")
        finally:
            if (work / "old").exists() and not (out / run.name).exists():
                (work / "old").rename(out / run.name)
            shutil.rmtree(work)
    return pages.write_index(out), failures


def _execute(run: Run, folder: Path, settings: dict[str, str]) -> None:
    import xgboost

    folder.mkdir()
    logging.getLogger("papermill").setLevel(logging.ERROR)
    start = time.monotonic()
    code = [cell.source for cell in nbformat.read(run.notebook, 4).cells if cell.cell_type == "code"]
    identity = hashlib.sha256(json.dumps([code, run.parameters], default=str).encode()).hexdigest()
    settings = settings | {OUTPUT_VARIABLE: str(folder.resolve()), RUN_VARIABLE: identity}
    with patch.dict(os.environ, settings):  # the kernel inherits these
        executed = papermill.execute_notebook(
            str(run.notebook),
            None,
            parameters=run.parameters,
            kernel_name="python3",
            progress_bar={"desc": run.name},
            stderr_file=sys.stderr,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
    if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
        raise KeyboardInterrupt  # papermill returns as usual after Ctrl-C
    saved = folder / "run.json"
    record = {
        "notebook": run.notebook.stem,
        "title": executed.cells[0].source.splitlines()[0].lstrip("# "),
        "parameters": {name: default for name, (_, default) in declared(run.notebook).items()} | run.parameters,
        **(json.loads(saved.read_text(encoding="utf-8")) if saved.exists() else {}),
        "versions": {name: version(name) for name in PACKAGES}
        | {"xgboost": xgboost.__version__, "python": platform.python_version()},
        "seconds": round(time.monotonic() - start),
    }
    saved.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    for cell in executed.cells:  # progress bars and warnings have been shown in the terminal
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    pages.write_report(nbformat.from_dict(executed), record["title"], folder)
