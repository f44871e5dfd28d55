"""What a notebook calls to load its data, to run its long loops and to show its tables and figures."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from xnorm._engine.code_keys import fingerprint
from xnorm._engine.store import ObjectStore
from xnorm._engine.workers import Job, run_jobs
from xnorm.cohort import Cohort
from xnorm.evaluate.claims import RULE, Claims
from xnorm.io.named import load
from xnorm.io.write import write_table
from xnorm.paths import DATA
from xnorm.report import context
from xnorm.report.annotations import Source

__all__ = ["Claims", "Report", "Source"]


class Report:
    """Show a notebook's results, and save them when ``xnorm report`` is running it.

    In JupyterLab and under nbval nothing is written.

    Attributes
    ----------
    stamp : str
        A caption for every later figure, such as "Simulated data".
    """

    def __init__(self) -> None:
        self._run = context.current
        self.folder = Path(self._run.folder) if self._run else None
        self.stamp = ""
        self.record: dict[str, Any] = {"settings": {}, "data": {}}
        self._history: list[Any] = []  # the data loaded and the loops run so far

    def settings(self, profiles: Mapping[str, dict], profile: str, **overrides: Any) -> SimpleNamespace:
        """Return a profile's settings, replaced by any overrides that are not None."""
        if profile not in profiles:
            raise ValueError(f"profile must be one of {', '.join(profiles)}, not {profile!r}.")
        chosen = profiles[profile] | {name: value for name, value in overrides.items() if value is not None}
        self.record["settings"] = chosen
        self._save_record()
        print("\n".join(f"{name}: {value}" for name, value in {"profile": profile, **chosen}.items()))
        return SimpleNamespace(**chosen)

    def cohort(self, source: Any, **options: Any) -> Cohort:
        """Load a cohort by name or path, and record the checksum of its values and sample table."""
        cohort = source if isinstance(source, Cohort) else load(source, **options)
        digest = hashlib.sha256(np.ascontiguousarray(cohort.expression).data)
        digest.update(("\t".join(map(str, cohort.expression)) + cohort.samples.to_csv(lineterminator="\n")).encode())
        self.record["data"][cohort.name] = {"sha256": digest.hexdigest(), "shape": cohort.expression.shape}
        self._history.append((digest.hexdigest(), cohort.name, cohort.scale))
        self._save_record()
        for note in cohort.notes:
            print(f"{cohort.name}: {note}")
        return cohort

    def run_all(self, function: Callable, tasks: Mapping[Any, tuple], n_jobs: int = -1) -> dict[Any, Any]:
        """Call ``function`` on each task's arguments, and return the results under the tasks' names.

        Under ``xnorm report``, finished tasks are stored and ``--scheduler`` applies, as in `sweep`.
        A result is reused while the notebook's code, its parameters and the cohorts loaded through
        `cohort` are the same, so ``function`` must read no other input.
        """
        self._history.append(function.__name__)
        identity = None
        store = None
        if self._run:
            identity = self._run.identity
            if self._run.store:
                store = ObjectStore(self._run.store)
        keys = {name: fingerprint(identity, self._history, repr(name)) for name in tasks}
        jobs = (Job(keys[name], "task", 1, partial(_call, arguments), function) for name, arguments in tasks.items())
        found = run_jobs(jobs, {"task": len(tasks)}, n_jobs, store, uses=list(tasks.values()))
        return {name: found[key] for name, key in keys.items()}

    def published(self, name: str) -> pd.DataFrame:
        """Read a paper's printed numbers from ``data/published``."""
        return pd.read_csv(DATA / "published" / f"{name}.csv")

    def table(self, table: pd.DataFrame, name: str, digits: int = 2, rows: int = 80) -> None:
        """Save a table as ``tables/<name>.csv``, and show its first ``rows`` rows, rounded."""
        self._table(table, f"tables/{name}.csv", digits, rows)

    def figure(self, figure: Figure, name: str) -> None:
        """Save a figure as ``figures/<name>.png`` and ``.svg``, and show it."""
        if self.stamp:
            figure.suptitle(self.stamp, x=0.01, ha="left", fontsize=10, style="italic")
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110 if self.folder else 70)
        if self.folder:
            (self.folder / "figures").mkdir(exist_ok=True)
            (self.folder / "figures" / f"{name}.png").write_bytes(png.getvalue())
            figure.set_layout_engine("none")  # already laid out
            with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
                figure.savefig(self.folder / "figures" / f"{name}.svg", metadata={"Date": None})
        display(Image(png.getvalue(), alt=name), metadata={"figure": name})

    def claims(self, claims: Claims) -> None:
        """Save the claims as ``claims.csv``, and show them under the rule that judges them."""
        print(RULE)
        self._table(claims.table(), "claims.csv", 2, 200)

    def _table(self, table: pd.DataFrame, file: str, digits: int, rows: int) -> None:
        named = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)
        if self.folder:
            write_table(table, self.folder / file, index=named)
        if rows:
            # Rounding twice keeps a value on the edge between two digits the same on every processor.
            options = {"float_format": lambda v: f"{round(round(v, digits + 3), digits) + 0.0:.{digits}f}"}
            shown, options = table.head(rows), options | {"index": named, "na_rep": ""}  # type: ignore[assignment]
            with pd.option_context("display.max_colwidth", None):
                html = shown.to_html(border=0, **options)
                display({"text/plain": shown.to_string(**options), "text/html": html}, raw=True)
            if len(table) > rows:
                print(f"The first {rows} of {len(table):,} rows; a report has all of them in {file}.")

    def _save_record(self) -> None:
        if self.folder:
            (self.folder / "run.json").write_text(json.dumps(self.record, default=str), encoding="utf-8")


def _call(arguments: tuple, function: Callable) -> Any:
    return function(*arguments)
