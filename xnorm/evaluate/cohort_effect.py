"""How much a patient's call depends on who else is in the cohort."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.labels import as_labels
from xnorm.matrix import one_per_sample
from xnorm.metrics import spelled_like
from xnorm.models.transfer import TransferWarning
from xnorm.normalize.base import MIN_COHORT

LOPSIDED_SHARE = 0.9
MIN_LOPSIDED_SIZE = 5


def audit_cohort_effect(
    model: Any,
    X: pd.DataFrame | Cohort,
    y: Any = None,
    sizes: Sequence[int] = (1, 5, 25),
    draws: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Predict small and lopsided parts of a cohort, and count the calls that differ from those on the whole.

    Parameters
    ----------
    model : fitted classifier
    X : DataFrame or Cohort
        The new cohort.
    y : one label per sample, optional
        Used to compose the lopsided parts and to score them. Without labels, the model's own
        calls on the whole cohort stand in.
    sizes : list of int
        Sizes that exceed the cohort, or that the model cannot take, are skipped.
    draws, seed : int

    Returns
    -------
    DataFrame
        For each ``size`` and ``mix``: the ``flip_rate``, the number of ``calls`` and, given labels,
        their ``accuracy``. The mix is ``as found``, or lopsided towards each class in turn. In
        ``90% one class`` it has at least that share. Below size 10 that would leave no other sample,
        so the mix is named for the share it has: ``80% one class`` at size 5.
    """
    expression = X.expression if isinstance(X, Cohort) else X
    rng = np.random.default_rng(seed)
    smallest = 1 if getattr(model, "needs", "sample") == "sample" else MIN_COHORT
    rows = []
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        full_calls = np.asarray(model.predict(X))
        labels = as_labels(one_per_sample(full_calls if y is None else y, expression, "y"))
        for size in sizes:
            if not smallest <= size <= len(expression):
                continue
            parts = [("as found", rng.choice(len(expression), size, replace=False)) for _ in range(draws)]
            parts += _lopsided_parts(labels, size, draws, rng)
            for mix, part in parts:
                subset = X.subset(expression.index[part]) if isinstance(X, Cohort) else X.iloc[part]
                calls = np.asarray(model.predict(subset))
                for call, row in zip(calls, part):
                    rows.append((size, mix, call, call != full_calls[row], labels.iloc[row]))

    outcomes = pd.DataFrame(rows, columns=["size", "mix", "call", "flipped", "label"])
    correct = spelled_like(outcomes.call, labels) == outcomes.label
    outcomes["correct"] = correct.astype(float).where(outcomes.label.notna())  # unlabelled is neither right nor wrong
    table = outcomes.groupby(["size", "mix"], sort=False).agg(
        flip_rate=("flipped", "mean"), calls=("flipped", "size"), accuracy=("correct", "mean")
    )
    if y is None:
        table = table.drop(columns="accuracy")
    return table.reset_index()


def _lopsided_parts(labels: pd.Series, size: int, draws: int, rng: np.random.Generator) -> list[tuple[str, np.ndarray]]:
    """Draw rows that are mostly of one class, taking in turn each class that has enough samples, and others."""
    n_major = min(math.ceil(round(LOPSIDED_SHARE * size, 9)), size - 1)
    n_others = size - n_major
    counts = labels.value_counts()
    classes = counts.index[(counts >= n_major) & (counts.sum() - counts >= n_others)]
    if size < MIN_LOPSIDED_SIZE or classes.empty:
        return []
    mix = f"{min(n_major / size, LOPSIDED_SHARE):.0%} one class"
    parts = []
    for draw in range(draws):
        in_class = labels == classes[draw % len(classes)]
        major = rng.permutation(np.flatnonzero(in_class))[:n_major]
        others = rng.permutation(np.flatnonzero(~in_class & labels.notna()))[:n_others]
        parts.append((mix, np.append(major, others)))
    return parts
