"""Time everything that users call, on a small, the usual and a tenfold simulated input, and on one sample."""

import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn.base import BaseEstimator
from timing import best_time

import xnorm
from xnorm import plot
from xnorm.io.simulate import tissue_studies
from xnorm.io.write import write_table
from xnorm.models.weka.voting import SELECTORS
from xnorm.normalize.catalog import METHODS

SMALL = (60, 500)  # samples x genes
USUAL = (500, 20_000)
LARGE = (5000, 20_000)
COUNT_METHODS = ("log", "cpm", "log-cpm", "tmm")


class Operation(NamedTuple):
    """A call to time. One on a single sample needs the fit before it, so they are timed in order."""

    name: str
    call: Callable[[], object]
    on_one_sample: bool = False


def normalizers(X: pd.DataFrame, X_new: pd.DataFrame, one_sample_too: bool) -> Iterator[Operation]:
    """Yield each normalizer's fit and transform."""

    def fit_and_transform(method: BaseEstimator, train: pd.DataFrame, test: pd.DataFrame) -> None:
        method.fit(train).transform(test)

    counts = (2**X).round()
    for name, make in METHODS.items():
        train = counts if name in COUNT_METHODS else X
        test = counts if name in COUNT_METHODS else X_new
        method = make()
        yield Operation(name, partial(fit_and_transform, method, train, test))
        if one_sample_too:
            method.adapt(test)
            yield Operation(name, partial(method.transform, test.iloc[:1]), on_one_sample=True)


def classifiers(X: pd.DataFrame, y: pd.Series, X_new: pd.DataFrame, one_sample_too: bool) -> Iterator[Operation]:
    """Yield each classifier's fit and prediction."""

    def fit_and_predict(model: BaseEstimator) -> None:
        model.fit(X, y).predict(X_new)

    for model in (
        xnorm.TransferClassifier(),
        xnorm.NormalizedLinear("qn"),
        xnorm.TopScoringPairs(),
        xnorm.StandardizedSVM(),
        xnorm.SubspaceFLD(10),
        xnorm.PCASVM(),
    ):
        name = type(model).__name__
        yield Operation(name, partial(fit_and_predict, model))
        if one_sample_too:
            yield Operation(name, partial(model.predict, X_new.iloc[:1]), on_one_sample=True)


def operations(cohort: xnorm.Cohort, folder: Path, one_sample_too: bool) -> Iterator[Operation]:
    """Yield everything that users call from Python."""
    X = cohort.expression
    y = cohort.labels("tissue")
    X_new = X * 1.1 + 1

    def density_plot() -> None:
        plot.densities({"": {"a": X, "b": X_new}}).savefig(io.BytesIO())

    def pca_plot() -> None:
        points = plot.embedding(X).assign(tissue=y)
        plot.scatter(points, "tissue").savefig(io.BytesIO())

    def write(path: Path) -> None:
        write_table(X.T.rename_axis("gene"), path)

    yield from normalizers(X, X_new, one_sample_too)
    for name, score in {"anova": xnorm.anova, "kruskal": xnorm.kruskal, **SELECTORS}.items():
        yield Operation(name, partial(score, X, y))
    yield from classifiers(X, y, X_new, one_sample_too)
    yield Operation("inspect", partial(xnorm.inspect, cohort, X_new))
    yield Operation("density plot", density_plot)
    yield Operation("PCA plot", pca_plot)
    for ending in ("parquet", "tsv"):
        path = folder / f"x.{ending}"
        yield Operation(f"write {ending}", partial(write, path))
        yield Operation(f"read {ending}", partial(xnorm.read_cohort, path))


def time_operations(sizes: list[tuple[int, int]], folder: Path) -> pd.DataFrame:
    """Return seconds by operation and size. The times on one sample are from the last size below `LARGE`."""
    seconds: dict[str, dict[str, float]] = {}
    for size in sizes:
        n_samples, n_genes = size
        (cohort,) = tissue_studies({"a": (n_samples, [1, 2, 3])}, n_genes)
        for operation in operations(cohort, folder, one_sample_too=size != LARGE):
            if size == SMALL:
                operation.call()  # compile and import before timing
            column = "one sample" if operation.on_one_sample else f"{n_samples:,} x {n_genes:,}"
            row = seconds.setdefault(operation.name, {})
            row[column] = best_time(operation.call, runs=3, budget=0.5)
    return pd.DataFrame(seconds).T


def time_commands(folder: Path) -> None:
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
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        print(f"xnorm {line}: {best_time(run, runs=3, budget=8):.2f} s", flush=True)


def main() -> None:
    """Print the table of operations, then the commands' times."""
    warnings.simplefilter("ignore")
    sizes = [SMALL, USUAL]
    if "--skip-large" not in sys.argv:
        sizes.append(LARGE)
    with tempfile.TemporaryDirectory() as folder:
        table = time_operations(sizes, Path(folder))
        print(table.round(3).to_string(na_rep=""), flush=True)
        time_commands(Path(folder))


if __name__ == "__main__":
    main()
