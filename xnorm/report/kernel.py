"""The kernel that runs a report's notebook: ``python -m xnorm.report.kernel CONTEXT.json RUNNER_PID [OPTION ...]``."""

import json
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import psutil
from ipykernel.kernelapp import IPKernelApp

from xnorm.report import context

POLL_SECONDS = 0.5  # between looks at the runner


def main(context_file: str, runner_pid: str, *options: str) -> None:
    """Take on a run's settings, then serve the notebook's cells."""
    scratch = Path(context_file).parent
    threading.Thread(target=_exit_with, args=(int(runner_pid), scratch), daemon=True).start()
    run = context.RunContext(**json.loads(Path(context_file).read_bytes()))
    context.current = run

    # A notebook calls `xnorm.sweep` itself, and these are the defaults of its store and scheduler.
    os.environ["XNORM_STORE"] = run.store or ""
    os.environ["XNORM_SCHEDULER"] = run.scheduler or ""

    # A report must not depend on the user's IPython profile, or on a home that can be written to.
    # The option --ipython-dir is not enough: IPython would still make ~/.ipython.
    os.environ["IPYTHONDIR"] = str(scratch)
    sys.path += [run.notebook_folder, os.getcwd()]
    IPKernelApp.launch_instance([*options, "--IPKernelApp.parent_handle=0"])  # `_exit_with` watches instead


def _exit_with(runner_pid: int, scratch: Path) -> None:
    """End this process once the runner is gone. IPython's own watch misses a runner killed during its start."""
    try:
        runner = psutil.Process(runner_pid)
        while runner.is_running() and runner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    except psutil.NoSuchProcess:
        pass
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
