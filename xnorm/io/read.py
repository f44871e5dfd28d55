"""Read a cohort from a folder or a table."""

from pathlib import Path

import pandas as pd

from xnorm.cohort import Cohort


def read_cohort(path: str | Path, samples: str | Path | None = None) -> Cohort:
    """Read a cohort folder, or a table with genes in rows."""
    path = Path(path)
    name = path.name.split(".")[0]
    if path.is_dir():
        samples, path = samples or path / "samples.tsv", next(path.glob("expression.*"))
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, sep="\t", index_col=0)
    sheet = None if samples is None else pd.read_csv(samples, sep="\t", index_col=0)
    return Cohort(table.T, sheet, name=name)
