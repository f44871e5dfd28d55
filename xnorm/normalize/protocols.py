"""Wrappers that fit a normalizer the way some papers do: on each dataset alone, or on all pooled."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from xnorm._kernels.moments import moments, rescale, same_cohort
from xnorm.expression import Expression, ExpressionLike
from xnorm.genes import match_features
from xnorm.labels import as_labels, without_placeholders
from xnorm.matrix import Matrix, PerSample, one_per_sample, with_names_of
from xnorm.normalize.base import Needs, Normalizer, with_genes
from xnorm.normalize.genewise import line_between
from xnorm.normalize.steps import adapt_steps, apply_steps, fit_steps


class Separately(Normalizer):
    """Fit a normalizer anew on each dataset that it transforms, so that no two share a target.

    Parameters
    ----------
    normalizer : transformer
        Any scikit-learn transformer that keeps the genes.

    Examples
    --------
    The new cohort is scaled by its own range, not by the training range.

    >>> from xnorm import MinMax
    >>> Separately(MinMax()).fit([[1], [2], [3]]).transform([[10], [12], [18]]).ravel()
    array([0.  , 0.25, 1.  ])
    """

    def __init__(self, normalizer: BaseEstimator) -> None:
        self.normalizer = normalizer

    @property
    def needs(self) -> Needs:
        """A whole cohort, to fit on."""
        return "cohort"

    def _freeze(self, calibration: Expression) -> BaseEstimator:
        normalizer = clone(self.normalizer)
        fit_steps(normalizer, calibration)
        adapt_steps(normalizer, calibration)
        return normalizer

    def _normalize(self, new_data: Expression) -> np.ndarray:
        if self.frozen_ is None:
            return fit_steps(clone(self.normalizer), new_data).values
        return apply_steps(self.frozen_, new_data).values


class Pooled(Normalizer):
    """Normalize training and test data together. This exists to reproduce papers.

    The test data then change the training data, so the classifier must be retrained for each
    new cohort. `sweep` does that through `pool`. In a Pipeline, where the classifier is
    already fitted, the pooled result is carried back onto the training data gene by gene.

    Parameters
    ----------
    method : transformer or function
        A transformer, or a function of the matrix and each sample's batch, such as `combat`.

    Examples
    --------
    The two datasets, with means of 2 and 12, meet at 7.

    >>> from xnorm import remove_batch_effect
    >>> train, test = Pooled(remove_batch_effect).pool([[[1], [3]], [[10], [14]]])
    >>> train.ravel().round(9), test.ravel().round(9)
    (array([6., 8.]), array([5., 9.]))
    """

    passes_training_through = True

    def __init__(self, method: BaseEstimator | Callable[..., Matrix]) -> None:
        self.method = method

    @property
    def needs(self) -> Needs:
        """The training and test data together."""
        return "pooled"

    def pool(
        self, datasets: Sequence[ExpressionLike], batches: Sequence[PerSample | str] | str | None = None
    ) -> list[Matrix]:
        """Normalize datasets together, and return them apart again.

        Parameters
        ----------
        datasets : list of Cohort, DataFrame or array
            All must have the genes of the first.
        batches : list with one entry per dataset, or the name of a column of every Cohort, optional
            The samples' batches, for a ``method`` that is a function. A batch may span datasets.
            Samples without a batch take no part, and come back unchanged. By default, each
            dataset is one batch.

        Returns
        -------
        list of DataFrame or array
            Each dataset's samples, with the genes of the first in its order.
        """
        checked = [Expression(dataset) for dataset in datasets]
        scale = _pooled_scale(checked)
        aligned = [self._with_genes_of(checked[0], dataset) for dataset in checked]
        sizes = [len(dataset.values) for dataset in aligned]

        if batches is None:
            batch = np.repeat(np.arange(len(aligned)), sizes)
        elif hasattr(self.method, "fit_transform"):
            raise ValueError(f"{type(self.method).__name__} takes no batches. Pool with a function such as combat.")
        else:
            batch = _pooled_batches(aligned, batches)
        has_batch = np.asarray(pd.notna(batch))
        masks = _split(has_batch, sizes)

        # The stacked matrix is not given a name, so that it is freed before the results are built.
        normalized = self._run_method(_stack(aligned, masks), batch, has_batch, scale)
        pieces = _split(normalized, [int(mask.sum()) for mask in masks])
        return [_with_rows_replaced(dataset, mask, piece) for dataset, mask, piece in zip(aligned, masks, pieces)]

    def _with_genes_of(self, first: Expression, dataset: Expression) -> Expression:
        match = match_features(self, first.genes, isinstance(first.matrix, pd.DataFrame), dataset.matrix)
        match.require_all()
        if match.in_same_order:
            return dataset
        return with_genes(dataset, first.genes, match.take(dataset.values))

    def _run_method(
        self, together: pd.DataFrame, batch: np.ndarray | pd.Series, has_batch: np.ndarray, scale: str | None
    ) -> np.ndarray:
        if hasattr(self.method, "fit_transform"):
            return fit_steps(clone(self.method), Expression(together, scale)).values
        if isinstance(batch, pd.Series):
            batch = batch[has_batch].reset_index(drop=True)
        if "scale" in inspect.signature(self.method).parameters:
            return np.asarray(self.method(together, batch, scale=scale))
        return np.asarray(self.method(together, batch))

    def _fit(self, values: np.ndarray) -> None:
        self.training_ = values.copy()

    def _normalize(self, new_data: Expression) -> np.ndarray:
        training_moments = moments(self.training_)
        if same_cohort(moments(new_data.values), training_moments):  # so that transform agrees with fit_transform
            return new_data.values.copy()
        training = Expression(pd.DataFrame(self.training_, columns=self.genes_), self.scale_)
        pooled_training, pooled_new = self.pool([training, with_genes(new_data, self.genes_, new_data.values)])

        # The classifier saw the training data as they were, so undo the shift and stretch that pooling gave them.
        pooled_moments = moments(np.asarray(pooled_training))
        slope, offset = line_between(pooled_moments, training_moments, stretch=pooled_moments.sd > 0)
        return rescale(np.asarray(pooled_new, dtype=new_data.values.dtype), slope, offset)


def _pooled_scale(datasets: list[Expression]) -> str | None:
    """Return the first dataset's scale, unless another is linear: one is enough to rule out a method for logs."""
    deciding_dataset = datasets[0]
    for dataset in datasets:
        if dataset.is_linear:
            deciding_dataset = dataset
            break
    return deciding_dataset.scale if deciding_dataset.scale_is_known else None


def _pooled_batches(datasets: list[Expression], batches: Sequence[PerSample | str] | str) -> pd.Series:
    """Join the datasets' batches into one column, with NaN for a sample that has none."""
    if isinstance(batches, str):
        batches = [batches] * len(datasets)
    if len(batches) != len(datasets):
        raise ValueError(f"batches needs one entry for each of the {len(datasets)} datasets, but has {len(batches)}.")

    labels = []
    for dataset, batch in zip(datasets, batches):
        labels.extend(one_per_sample(dataset.labels(batch), dataset.matrix, "batch"))
    column = without_placeholders(pd.Series(labels, name="batch"))
    if column.isna().all():
        raise ValueError("No sample has a batch: all are missing, or placeholders such as 'Unknown'.")
    if any(isinstance(batch, str) for batch in batches):
        return as_labels(column)  # two cohorts may spell one batch differently
    return column


def _stack(datasets: list[Expression], masks: list[np.ndarray]) -> pd.DataFrame:
    """Join the samples that each dataset's mask marks into one matrix, with rows numbered from 0."""
    matrices = [dataset.rows(mask).values for dataset, mask in zip(datasets, masks)]
    return pd.DataFrame(np.concatenate(matrices), columns=datasets[0].genes, copy=False)


def _split(rows: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Cut an array into consecutive pieces with these numbers of rows."""
    return np.split(rows, np.cumsum(sizes)[:-1])


def _with_rows_replaced(dataset: Expression, mask: np.ndarray, rows: np.ndarray) -> Matrix:
    """Return a dataset's matrix with other values for the samples that ``mask`` marks."""
    if mask.all():
        return with_names_of(rows, dataset.matrix)
    values = dataset.values.copy(order="K")
    values[mask] = rows
    return with_names_of(values, dataset.matrix)
