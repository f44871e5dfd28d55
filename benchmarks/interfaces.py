"""Time everything that users call, on a small, the usual and a tenfold simulated input, and on one sample."""

import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from timing import best_time

import xnorm
from xnorm import plot
from xnorm.io.simulate import tissue_studies
from xnorm.io.write import write_table
from xnorm.models.weka.voting import SELECTORS
from xnorm.normalize.catalog import METHODS

SIZES = {"60 x 500": (60, 500), "500 x 20,000": (500, 20_000), "5,000 x 20,000": (5000, 20_000)}


def calls(cohort: xnorm.Cohort, folder: Path) -> Iterator[tuple]:
    """Yield each operation's name and call. Transformers and classifiers also yield a call on one sample."""
    X, y = cohort.expression, cohort.labels("tissue")
    new, counts = X * 1.1 + 1, (2**X).round()
    for name, make in METHODS.items():
        known, other = (counts, counts) if name in ("log", "cpm", "log-cpm", "tmm") else (X, new)
        method = make()
        yield name, lambda m=method, a=known, b=other: m.fit(a).transform(b)
        if len(X) <= 500:
            method.adapt(other)
            yield f"{name}|one", lambda m=method, b=other.iloc[:1]: m.transform(b)
    for name, score in {"anova": xnorm.anova, "kruskal": xnorm.kruskal, **SELECTORS}.items():
        yield name, lambda score=score: score(X, y)
    models = [
        xnorm.TransferClassifier(),
        xnorm.NormalizedLinear("qn"),
        xnorm.TopScoringPairs(),
        xnorm.StandardizedSVM(),
    ]
    for model in [*models, xnorm.SubspaceFLD(10), xnorm.PCASVM()]:
        yield type(model).__name__, lambda m=model: m.fit(X, y).predict(new)
        if len(X) <= 500:
            yield f"{type(model).__name__}|one", lambda m=model, b=new.iloc[:1]: m.predict(b)
    yield "inspect", lambda: xnorm.inspect(cohort, new)
    yield "density plot", lambda: plot.densities({"": {"a": X, "b": new}}).savefig(io.BytesIO())
    yield "PCA plot", lambda: plot.scatter(plot.embedding(X).assign(tissue=y), "tissue").savefig(io.BytesIO())
    for ending in ("parquet", "tsv"):
        yield f"write {ending}", lambda e=ending: write_table(X.T.rename_axis("gene"), folder / f"x.{e}")
        yield f"read {ending}", lambda e=ending: xnorm.read_cohort(folder / f"x.{e}")


def commands(folder: Path) -> None:
    """Time the commands on TSV files of 500 x 20,000."""
    for cohort in tissue_studies({"a": (500, [1, 2, 3]), "b": (500, [1, 1, 1])}, 20_000):
        write_table(cohort.expression.round(3).T.rename_axis("gene"), folder / cohort.name / "expression.tsv")
        write_table(cohort.samples, folder / cohort.name / "samples.tsv")
    write_table(cohort.expression.iloc[:1].T.rename_axis("gene"), folder / "one.tsv")
    for line in (
        "--help",
        "inspect a b",
        "normalize b --method qn --reference a -o out.tsv",
        "train a --label tissue -o model",
        "predict model b -o calls.tsv",
        "predict model one.tsv -o calls.tsv",
        "compare a b --label tissue --out report",
    ):
        command = [Path(sys.executable).with_name("xnorm"), *line.split()]
        seconds = best_time(lambda c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True), 3, 8)
        print(f"xnorm {line}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table: dict[str, dict] = {}
    with tempfile.TemporaryDirectory() as name:
        for size, (n, genes) in list(SIZES.items())[: 2 if "--skip-large" in sys.argv else 3]:
            for title, call in calls(tissue_studies({"a": (n, [1, 2, 3])}, genes)[0], Path(name)):
                if n < 100:
                    call()  # compile and import before timing
                title, _, one = title.partition("|")
                table.setdefault(title, {})["one sample" if one else size] = best_time(call, 3, 0.5)
        print(pd.DataFrame(table).T.round(3).to_string(na_rep=""), flush=True)
        commands(Path(name))
