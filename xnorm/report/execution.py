"""Execute one notebook with papermill, on the interpreter that runs xnorm."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from traitlets.config import Config

from xnorm.report.context import RunContext
from xnorm.report.parameters import read_notebook
from xnorm.report.plan import Run


class OwnKernelManager(AsyncKernelManager):
    """Starts `xnorm.report.kernel`, whichever kernels are installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        """The kernel's command. With -P, a file such as random.py in the current folder cannot break it."""
        return KernelSpec(argv=[sys.executable, "-P", "-m", "xnorm.report.kernel"], language="python")


def execute(run: Run, context: RunContext) -> nbformat.NotebookNode:
    """Run a notebook in the current folder, and return it with its outputs."""
    with _quiet_papermill(), tempfile.TemporaryDirectory(prefix="xnorm-kernel-", ignore_cleanup_errors=True) as scratch:
        context_file = Path(scratch) / "context.json"
        context_file.write_text(json.dumps(context._asdict()), encoding="utf-8")
        executed = papermill.execute_notebook(
            read_notebook(run.notebook),
            None,
            parameters=run.parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=OwnKernelManager,
            config=Config({"KernelManager": {"connection_file": str(Path(scratch) / "connection.json")}}),
            extra_arguments=[
                str(context_file),
                str(os.getpid()),
                "--f={connection_file}",
                "--IPKernelApp.log_level=CRITICAL",
            ],
            progress_bar={"desc": run.name},
            stderr_file=sys.stderr,
        )
    if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
        raise KeyboardInterrupt  # papermill returns as usual after Ctrl-C
    for cell in executed.cells:  # progress bars and warnings have been shown in the terminal
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return nbformat.from_dict(executed)


@contextmanager
def _quiet_papermill() -> Iterator[None]:
    """Hold back papermill's warnings during a run. It calls a parameter unknown if it cannot parse its line."""
    logger = logging.getLogger("papermill")
    earlier_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(earlier_level)
