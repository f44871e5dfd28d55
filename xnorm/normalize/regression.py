"""Batch correction by linear regression: limma's removeBatchEffect and RUV."""

from typing import Any, Self

import numpy as np
import pandas as pd

from xnorm._kernels.moments import Moments, moments, rescale
from xnorm.expression import Expression, ExpressionLike
from xnorm.labels import without_placeholders
from xnorm.matrix import Matrix, first_few, per_sample, with_names_of
from xnorm.normalize.base import Normalizer
from xnorm.normalize.design import batch_codes, covariate_columns, least_squares
from xnorm.normalize.genewise import MomentMatcher


def remove_batch_effect(X: ExpressionLike, batch: Any, covariates: Any = None, scale: str | None = None) -> Matrix:
    """Subtract batch effects estimated by least squares, as limma's ``removeBatchEffect`` does.

    Each gene is fitted as intercept + covariates + batches, with each factor's batch effects
    summing to zero, and the batch terms are subtracted. Gaps stay gaps.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Values on a log scale. Counts and linear values are refused.
    batch : one entry per sample, or a DataFrame of several factors
    covariates : one entry per sample, or a DataFrame, optional
        Effects to keep, such as the class. This is limma's ``design``.
    scale : str, optional
        The scale of the values, if `infer_scale` would get it wrong.

    Returns
    -------
    DataFrame or array, like ``X``

    Examples
    --------
    >>> remove_batch_effect([[1], [3], [11], [13]], ["a", "a", "b", "b"]).ravel().round(9)
    array([6., 8., 6., 8.])
    """
    data = Expression(X, scale)
    data.require_logs("limma's batch removal")
    X = data.matrix
    values = data.values
    batches = per_sample(batch, X, "batch")
    coded = [batch_codes(batches.iloc[:, i], X)[0] for i in range(batches.shape[1])]
    contrasts = np.hstack([np.eye(c.max() + 1)[c, :-1] - (c == c.max())[:, None] for c in coded])
    ones = np.ones((len(values), 1))
    kept = covariate_columns(covariates, X, batches, np.hstack([ones, contrasts]))
    effects = least_squares(np.hstack([ones, kept, contrasts]), values)[1 + kept.shape[1] :]
    _, first, cells = np.unique(np.column_stack(coded), axis=0, return_index=True, return_inverse=True)
    return with_names_of(_subtract(values, contrasts[first] @ effects, cells.ravel()), X)


def ruv(X: ExpressionLike, batch: Any, status: Any, scale: str | None = None) -> Matrix:
    """Remove unwanted variation by regression on known factors (RUV).

    Each gene is fitted as Y = X beta + W alpha, where W marks each sample's dataset and X is
    +1 or -1 for the two classes and 0 where the class is unknown. The result is Y - W alpha.
    A dataset with no known class is therefore simply centred. With more than two classes,
    X has one column for each class but the last, which is coded -1 in all of them.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Values on a log scale. Counts and linear values are refused.
    batch : one entry per sample
    status : one entry per sample
        The class, or None or NaN where it is unknown. Test samples must be unknown.
    scale : str, optional
        The scale of the values, if `infer_scale` would get it wrong.

    Returns
    -------
    DataFrame or array, like ``X``

    Examples
    --------
    >>> ruv([[0], [2], [2], [10], [14]], list("aaabb"), ["-", "+", "+", None, None]).ravel().round(9)
    array([-1.,  1.,  1., -2.,  2.])
    """
    data = Expression(X, scale)
    data.require_logs("RUV")
    X = data.matrix
    values = data.values
    codes, names = batch_codes(batch, X, smallest=1)
    classes, found = pd.factorize(without_placeholders(per_sample(status, X, "status").iloc[:, 0]), sort=True)
    if len(found) < 2:
        raise ValueError(f"RUV needs at least two known classes, but got one class or none: {first_few(found)}.")
    signs = (classes[:, None] == np.arange(len(found) - 1)) * 1.0 - (classes == len(found) - 1)[:, None]
    datasets = np.eye(len(names))[codes]
    wanted = covariate_columns(signs, X, pd.DataFrame({"batch": names[codes]}), datasets)
    return with_names_of(
        _subtract(values, least_squares(np.hstack([datasets, wanted]), values)[: len(names)], codes), X
    )


def _subtract(values: np.ndarray, shifts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return rescale(values, np.ones_like(shifts), -shifts, codes)


class BatchMeanRemover(MomentMatcher):
    """limma's batch removal with the training data as the reference: give each gene its training mean.

    A value becomes x - new mean + training mean. It assumes that both cohorts have the same
    class mix. For several batches at once, use `remove_batch_effect`.

    Parameters
    ----------
    scale : str, optional
        The scale of the values, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> BatchMeanRemover().fit([[1], [2], [3]]).transform([[10], [12], [14]]).ravel()
    array([0., 2., 4.])
    """

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def _check(self, data: Expression) -> None:
        data.require_logs("limma's batch removal")

    def _line(self, new: Moments) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(new.mean), np.nan_to_num(self.reference_.mean - new.mean)


class RUV(Normalizer):
    """RUV regression for a pipeline: centre the training data between its classes, and new data on their mean.

    ``fit_transform(X, y, batch=...)`` is `ruv` on the training data. ``transform`` treats its
    input as one new dataset of unknown status, which assumes that its classes are balanced.

    Parameters
    ----------
    scale : str, optional
        The scale of the values, if `infer_scale` would get it wrong.

    Examples
    --------
    >>> RUV().fit_transform([[0], [2], [2]], ["-", "+", "+"]).ravel().round(9)
    array([-1.,  1.,  1.])
    """

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def _check(self, data: Expression) -> None:
        data.require_logs("RUV")

    def output_scale(self, scale: str) -> str:
        """Return ``log-ratio``, since every gene is centred."""
        return "log-ratio"

    @property
    def needs(self) -> str:
        """A whole cohort, to estimate its mean from."""
        return "cohort"

    def fit(self, X: ExpressionLike, y: Any = None, batch: Any = None) -> Self:
        """Note the training genes. New data are corrected on their own, so nothing else is kept."""
        return super().fit(X)

    def fit_transform(self, X: ExpressionLike, y: Any = None, batch: Any = None) -> Matrix:
        """Correct the training data, given its classes ``y`` and optionally each sample's dataset."""
        if y is None:
            return super().fit_transform(X)
        training = self._start(X)
        if batch is None:
            batch = np.zeros(len(training.values))
        return ruv(training, batch, y)

    def _measure(self, values: np.ndarray) -> np.ndarray:
        return moments(values).mean

    def _apply(self, values: np.ndarray) -> np.ndarray:
        return _subtract(values, self._statistics(values), np.zeros(len(values), int))
