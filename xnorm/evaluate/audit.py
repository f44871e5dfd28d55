"""How much a patient's call depends on who else is in the cohort."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.matrix import per_sample
from xnorm.models.transfer import TransferWarning
from xnorm.normalize.base import MIN_COHORT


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
        For each ``size`` and ``mix`` (``as found``, or ``90% one class``, each class in turn):
        the ``flip_rate``, the number of ``calls`` and, given labels, their ``accuracy``.
    """
    frame, rng, rows = X.expression if isinstance(X, Cohort) else X, np.random.default_rng(seed), []
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        whole = np.asarray(model.predict(X))
        truth = whole if y is None else per_sample(y, frame, "y").to_numpy()[:, 0]
        classes = pd.Series(truth).value_counts().index
        smallest = 1 if getattr(model, "needs", "sample") == "sample" else MIN_COHORT
        for size in (size for size in sizes if smallest <= size <= len(frame)):
            major = round(0.9 * size) - (size < 10)
            large = [name for name in classes if np.sum(truth == name) >= major and np.any(truth != name)]
            parts = [("as found", rng.choice(len(frame), size, replace=False)) for _ in range(draws)]
            for draw in range(draws if large and size >= 5 else 0):
                same = truth == large[draw % len(large)]
                most, rest = (rng.permutation(np.flatnonzero(mask)) for mask in (same, ~same))
                parts.append(("90% one class", np.append(most[: max(major, int(0.8 * size))], rest)[:size]))
            for mix, part in parts:
                calls = model.predict(X.subset(frame.index[part]) if isinstance(X, Cohort) else frame.iloc[part])
                right = np.where(pd.isna(truth[part]), np.nan, calls == truth[part])
                rows += [(size, mix, flip, hit) for flip, hit in zip(calls != whole[part], right)]
    calls = pd.DataFrame(rows, columns=["size", "mix", "flipped", "right"]).groupby(["size", "mix"], sort=False)
    table = calls.agg(
        flip_rate=("flipped", "mean"), calls=("flipped", "size"), accuracy=("right", "mean")
    ).reset_index()
    return table.drop(columns="accuracy") if y is None else table
