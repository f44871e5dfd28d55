"""Get one split of a sweep ready: choose its samples, rank its genes and normalize it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from xnorm._engine.code_keys import fingerprint
from xnorm._engine.tuning import describe
from xnorm.cohort import Cohort
from xnorm.expression import Expression
from xnorm.labels import respell
from xnorm.matrix import first_few
from xnorm.normalize.base import expecting_constant_genes
from xnorm.normalize.steps import apply_steps, fit_steps, output_of, steps_of
from xnorm.splits import holdout

NDEG = "ndeg"  # a normalizer asks for the sweep's reference genes with reference_genes="ndeg"


@dataclass
class Part:
    """Some rows of a cohort: the training samples, or one test set."""

    cohort: Cohort
    rows: np.ndarray
    labels: pd.Series
    patients: pd.Series


def make_parts(train: Cohort, tests: dict[str, Cohort], label: str, test_size: float, seed: int) -> dict[str, Part]:
    """Return the training part under ``validation``, then each test set without the training patients."""
    y, patients = train.labels(label), train.patients
    known, held = holdout(y, patients, test_size, seed)
    parts = {"validation": Part(train, known, y.iloc[known], patients.iloc[known])}
    if len(held):
        parts["holdout"] = Part(train, held, y.iloc[held], patients.iloc[held])
    for name, test in tests.items():
        rows = np.flatnonzero(~test.patients.isin(patients.iloc[known]))
        if len(rows) == 0:
            raise ValueError(
                f"Every patient of {name} is also a training patient ({first_few(test.patients, 3)}). Hold some "
                "out with test_size, or pass shared_ids='different' if the ids only look alike."
            )
        labels = test.labels(label) if test.has_column(label) else pd.Series(np.nan, test.samples.index, object)
        parts[name] = Part(test, rows, respell(labels, y.unique()).iloc[rows], test.patients.iloc[rows])
    return parts


def gene_table(selector: Callable, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """Call a selector like `anova`, or a scikit-learn score function, and tabulate its answer by gene."""
    found = selector(X, y)
    if isinstance(found, pd.DataFrame):
        return found.reindex(X.columns)
    statistic, p_value = found if isinstance(found, tuple) else (found, np.nan)
    return pd.DataFrame({"statistic": statistic, "p_value": p_value}, index=X.columns)


def wants_reference_genes(normalizer: Any) -> bool:
    """Tell whether any step asks for the sweep's reference genes."""
    return any(_slots(step) for step in steps_of(normalizer))


def with_reference_genes(normalizer: Any, genes: list) -> list[Any]:
    """Return the normalizer's steps, unfitted and with the reference genes filled in."""
    return [clone(step).set_params(**dict.fromkeys(_slots(step), genes)) for step in steps_of(normalizer)]


def _slots(step: Any) -> list[str]:
    named = {name: value for name, value in step.get_params().items() if name.endswith("reference_genes")}
    return [name for name, value in named.items() if isinstance(value, str) and value == NDEG]


def normalize_all(
    chains: list[list[Any]], parts: list[Part], before_split: bool
) -> Iterator[tuple[int, list[pd.DataFrame] | str]]:
    """Apply each chain of steps to the parts, and yield its number with the matrices or an error.

    Chains are taken in an order that lets those with the same first steps share them.
    """
    cohorts = list({id(part.cohort): part.cohort for part in parts}.values())
    if before_split:
        start = [Expression(cohort) for cohort in cohorts]
        y = None
    else:
        start = [_expression_of(part) for part in parts]
        y = parts[0].labels
    keys = [[fingerprint(step) for step in chain] for chain in chains]
    done: dict[tuple, list[Expression]] = {(): start}
    for number in sorted(range(len(chains)), key=keys.__getitem__):
        prefixes = [tuple(keys[number][:i]) for i in range(len(keys[number]) + 1)]
        done = {prefix: done[prefix] for prefix in prefixes if prefix in done}
        try:
            for step, before, after in zip(chains[number], prefixes, prefixes[1:]):
                if after not in done:
                    done[after] = _apply(step, done[before], y)
        except MemoryError:
            raise
        except Exception as error:
            yield number, describe(error)
            continue
        matrices = [pd.DataFrame(dataset.matrix) for dataset in done[prefixes[-1]]]
        if before_split:
            matrices = [matrices[cohorts.index(part.cohort)].iloc[part.rows] for part in parts]
        yield number, matrices


def _expression_of(part: Part) -> Expression:
    """Return a part's rows, under the scale of its whole cohort."""
    rows = part.cohort.expression.iloc[part.rows]
    return Expression(part.cohort).with_values(rows, rows.to_numpy())


def _apply(step: Any, datasets: list[Expression], y: pd.Series | None) -> list[Expression]:
    """Fit a step on the first dataset, and apply it to all of them."""
    with expecting_constant_genes():
        if hasattr(step, "pool"):
            return [output_of(step, given, pooled) for given, pooled in zip(datasets, step.pool(datasets))]
        step = clone(step)
        training = fit_steps(step, datasets[0], y)
        return [training, *(apply_steps(step, test) for test in datasets[1:])]
