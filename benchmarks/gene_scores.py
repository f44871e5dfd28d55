"""Time the five gene scores beside WEKA's at 300 x 5,000, on simulated data."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import best_time

from xnorm.io.simulate import tissue_studies
from xnorm.models.weka.voting import SELECTORS

WEKA = Path("/usr/share/java/weka.jar")  # where Debian's weka package puts it

if __name__ == "__main__":
    (cohort,) = tissue_studies({"study": (300, [1, 2])}, genes=5000)
    X, y, theirs = cohort.expression, cohort.labels("tissue"), {}
    if WEKA.exists() and shutil.which("java"):
        with tempfile.TemporaryDirectory() as folder:
            X.assign(label=y).to_csv(file := f"{folder}/data.csv", index=False)
            printed = subprocess.check_output(
                ["java", "-cp", WEKA, Path(__file__).with_name("WekaScores.java"), file], text=True
            )
        theirs = dict(line.split() for line in printed.splitlines())
    else:
        print("WEKA skipped: install weka and a JDK.")
    for name, score in SELECTORS.items():
        score(X, y)
        ours, peer = best_time(lambda score=score: score(X, y)), float(theirs.get(name, "nan"))
        print(f"{name}: {ours:.3f} s against {peer:.2f} s, {peer / ours:.1f}x")
