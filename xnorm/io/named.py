"""Find a cohort by its name."""

import os
from pathlib import Path

from xnorm.cohort import Cohort
from xnorm.io.read import read_cohort
from xnorm.paths import DATA


def load(name: str | Path) -> Cohort:
    """Load a cohort by name or path."""
    name = os.path.expandvars(name)
    folders = [Path(f) for f in os.environ.get("XNORM_DATA", "").split(os.pathsep) if f]
    for folder in (Path(), DATA / "cohorts", *folders):
        if (folder / name).exists():
            return read_cohort(folder / name)
    raise FileNotFoundError(f"There is no cohort {name}.")
