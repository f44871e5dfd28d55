"""How much a patient's call depends on who else is in the cohort."""

import math
import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from xnorm.cohort import Cohort, convert_anndata
from xnorm.expression import Expression, ExpressionLike
from xnorm.labels import as_labels
from xnorm.matrix import Matrix, PerSample, one_per_sample
from xnorm.metrics import spelled_like
from xnorm.models.transfer import TransferWarning
from xnorm.normalize.base import MIN_COHORT

LOPSIDED_SHARE = 0.9  # of a lopsided cohort belongs to one class
MIN_LOPSIDED_SIZE = 5  # in a smaller cohort, a single sample of another class is already a quarter or more


class _Draw(NamedTuple):
    mix: str  # the name of its class mix
    rows: np.ndarray


def audit_cohort_effect(
    model: BaseEstimator,
    X: ExpressionLike,
    y: PerSample | str | None = None,
    sizes: Sequence[int] = (1, 5, 25),
    draws: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Predict small and lopsided parts of a cohort, and count the calls that differ from those on the whole.

    Parameters
    ----------
    model : fitted classifier
    X : Cohort, DataFrame or array, samples x genes
        The new cohort.
    y : one label per sample, or the name of a Cohort's column, optional
        Used to compose the lopsided parts and to score them. Without labels, the model's own
        calls on the whole cohort stand in.
    sizes : list of int
        Sizes that exceed the cohort, or that the model cannot take, are skipped.
    draws : int
        The number of parts of each size and mix.
    seed : int

    Returns
    -------
    DataFrame
        For each ``size`` and ``mix``: the ``flip_rate``, the number of ``calls`` and, given labels,
        their ``accuracy``. The mix is ``as found``, or lopsided towards each class in turn. In
        ``90% one class`` it has at least that share. Below size 10 that would leave no other sample,
        so the mix is named for the share it has: ``80% one class`` at size 5.

    Examples
    --------
    Ranks within a sample do not depend on the other samples, so no call flips.

    >>> import xnorm
    >>> model = xnorm.NormalizedLinear("ranks").fit(xnorm.load("brca_gse3143"), "er")
    >>> new = xnorm.load("brca_gse3143")
    >>> audit_cohort_effect(model, new, sizes=[10], draws=2)
       size            mix  flip_rate  calls
    0    10       as found        0.0     20
    1    10  90% one class        0.0     20
    """
    X = convert_anndata(X)
    matrix = Expression.matrix_of(X)
    if isinstance(y, str):
        y = Expression(X).labels(y)
    rng = np.random.default_rng(seed)

    outcomes = []
    # The parts are meant to be hard, so the model's doubts about them are no news.
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        full_calls = np.asarray(model.predict(X))
        labels = as_labels(one_per_sample(full_calls if y is None else y, matrix, "y"))
        for size in _possible_sizes(sizes, model, len(labels)):
            random_draws = _random_draws(len(labels), size, draws, rng)
            lopsided_draws = _lopsided_draws(labels, size, draws, rng)
            for mix, rows in random_draws + lopsided_draws:
                calls = np.asarray(model.predict(_take_samples(X, rows)))
                for call, row in zip(calls, rows):
                    flipped = call != full_calls[row]
                    outcomes.append((size, mix, call, flipped, labels.iloc[row]))

    table = _summarize(pd.DataFrame(outcomes, columns=["size", "mix", "call", "flipped", "label"]), labels)
    if y is None:
        return table.drop(columns="accuracy")
    return table


def lopsided_rows(
    labels: pd.Series, major_class: Hashable, n_major: int, n_others: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw the rows of a cohort that is mostly of one class.

    Parameters
    ----------
    labels : Series
        Unlabelled samples are never drawn.
    major_class
    n_major, n_others : int
        How many samples to draw from that class and from the rest. If there are fewer, all are taken.
    rng : Generator

    Returns
    -------
    array of int
        Row numbers, with those of the major class first.

    Examples
    --------
    >>> labels = pd.Series(["pos", "neg", "pos", "neg", "pos", None])
    >>> rows = lopsided_rows(labels, "pos", n_major=3, n_others=1, rng=np.random.default_rng(0))
    >>> labels[rows].tolist()
    ['pos', 'pos', 'pos', 'neg']
    """
    is_major = labels == major_class
    is_other = ~is_major & labels.notna()
    major_rows = rng.permutation(np.flatnonzero(is_major))[:n_major]
    other_rows = rng.permutation(np.flatnonzero(is_other))[:n_others]
    return np.append(major_rows, other_rows)


def _possible_sizes(sizes: Sequence[int], model: BaseEstimator, n_samples: int) -> list[int]:
    takes_one_sample = getattr(model, "needs", "sample") == "sample"
    smallest = 1 if takes_one_sample else MIN_COHORT
    return [size for size in sizes if smallest <= size <= n_samples]


def _random_draws(n_samples: int, size: int, n_draws: int, rng: np.random.Generator) -> list[_Draw]:
    return [_Draw("as found", rng.choice(n_samples, size, replace=False)) for _ in range(n_draws)]


def _lopsided_draws(labels: pd.Series, size: int, n_draws: int, rng: np.random.Generator) -> list[_Draw]:
    """Draw lopsided cohorts, favouring in turn each class for which there are enough samples."""
    if size < MIN_LOPSIDED_SIZE:
        return []
    n_major = math.ceil(round(LOPSIDED_SHARE * size, 9))  # rounded, so that a float error cannot add a sample
    n_major = min(n_major, size - 1)
    n_others = size - n_major

    class_sizes = labels.value_counts()
    other_sizes = class_sizes.sum() - class_sizes
    major_classes = class_sizes.index[(class_sizes >= n_major) & (other_sizes >= n_others)]
    if major_classes.empty:
        return []

    share = min(n_major / size, LOPSIDED_SHARE)
    draws = []
    for number in range(n_draws):
        major_class = major_classes[number % len(major_classes)]
        draws.append(_Draw(f"{share:.0%} one class", lopsided_rows(labels, major_class, n_major, n_others, rng)))
    return draws


def _take_samples(X: ExpressionLike, rows: np.ndarray) -> Cohort | Matrix:
    """Return some samples. A Cohort stays one, so that a small part keeps the scale of the whole."""
    if isinstance(X, Cohort):
        return X.subset(X.expression.index[rows])
    matrix = Expression.matrix_of(X)
    if isinstance(matrix, pd.DataFrame):
        return matrix.iloc[rows]
    return np.asarray(matrix)[rows]


def _summarize(outcomes: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """Turn one row per call into one row per size and mix."""
    correct = spelled_like(outcomes.call, labels) == outcomes.label
    # An unlabelled sample is neither right nor wrong.
    outcomes = outcomes.assign(correct=correct.astype(float).where(outcomes.label.notna()))
    groups = outcomes.groupby(["size", "mix"], sort=False)
    table = groups.agg(flip_rate=("flipped", "mean"), calls=("flipped", "size"), accuracy=("correct", "mean"))
    return table.reset_index()
