"""Time the five gene scores beside WEKA's at 300 x 5,000, on simulated data."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from timing import best_time

from xnorm.io.simulate import tissue_studies
from xnorm.models.weka.voting import SELECTORS

WEKA = Path("/usr/share/java/weka.jar")  # where Debian's weka package puts it
WEKA_TIMER = Path(__file__).with_name("WekaScores.java")


def weka_seconds(X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """Return WEKA's time for each score, or nothing if it is not installed."""
    if not (WEKA.exists() and shutil.which("java")):
        print("WEKA skipped: install weka and a JDK.")
        return {}
    with tempfile.TemporaryDirectory() as folder:
        data_file = Path(folder) / "data.csv"
        X.assign(label=y).to_csv(data_file, index=False)
        output = subprocess.check_output(["java", "-cp", WEKA, WEKA_TIMER, data_file], text=True)

    seconds_by_score = {}
    for line in output.splitlines():
        name, seconds = line.split()
        seconds_by_score[name] = float(seconds)
    return seconds_by_score


def main() -> None:
    """Print each score's time, WEKA's, and their ratio."""
    (cohort,) = tissue_studies({"study": (300, [1, 2])}, genes=5000)
    X = cohort.expression
    y = cohort.labels("tissue")
    weka_times = weka_seconds(X, y)
    for name, score in SELECTORS.items():
        score(X, y)  # compiles the loops
        xnorm_time = best_time(partial(score, X, y))
        weka_time = weka_times.get(name, float("nan"))
        print(f"{name}: {xnorm_time:.3f} s against {weka_time:.2f} s, {weka_time / xnorm_time:.1f}x")


if __name__ == "__main__":
    main()
