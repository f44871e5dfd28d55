"""Wrappers that fit a normalizer the way some papers do: on each dataset alone, or on all pooled."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from xnorm._kernels.moments import moments, rescale, same_cohort
from xnorm.expression import Expression, ExpressionLike
from xnorm.matrix import Matrix, with_names_of
from xnorm.normalize.base import Normalizer
from xnorm.normalize.steps import adapt_steps, apply_steps, fit_steps


class Separately(Normalizer):
    """Fit a normalizer anew on each dataset that it transforms, so that no two share a target.

    Parameters
    ----------
    normalizer : transformer
        Any scikit-learn transformer that keeps the genes.
    """

    def __init__(self, normalizer: Any) -> None:
        self.normalizer = normalizer

    @property
    def needs(self) -> str:
        """A whole cohort, to fit on."""
        return "cohort"

    def _freeze(self, calibration: Expression) -> Any:
        fitted = clone(self.normalizer)
        fit_steps(fitted, calibration)
        adapt_steps(fitted, calibration)
        return fitted

    def _normalize(self, new: Expression) -> np.ndarray:
        if self.frozen_ is None:
            return fit_steps(clone(self.normalizer), new).values
        return apply_steps(self.frozen_, new).values


class Pooled(Normalizer):
    """Normalize training and test data together. This exists to reproduce papers.

    The test data then change the training data, so the classifier must be retrained for each
    new cohort. `sweep` does that through `pool`. In a Pipeline, where the classifier is
    already fitted, the pooled result is carried back onto the training data gene by gene.

    Parameters
    ----------
    method : transformer or function
        A transformer, or a function of the matrix and each sample's dataset, such as `combat`.
    """

    def __init__(self, method: Any) -> None:
        self.method = method

    @property
    def needs(self) -> str:
        """The training and test data together."""
        return "pooled"

    def pool(self, datasets: Sequence[ExpressionLike]) -> list[Matrix]:
        """Normalize datasets with the same genes together, and return them apart again."""
        checked = [Expression(dataset) for dataset in datasets]
        matrices = [dataset.matrix for dataset in checked]
        if isinstance(matrices[0], pd.DataFrame):
            matrices = [pd.DataFrame(X)[matrices[0].columns] for X in matrices]
        sizes = [len(X) for X in matrices]
        together = pd.concat([pd.DataFrame(X) for X in matrices], ignore_index=True)

        # One linear dataset is enough to rule out a method for logs.
        leading = next((dataset for dataset in checked if dataset.is_linear), checked[0])
        scale = leading.scale if leading.scale_is_known else None
        if hasattr(self.method, "fit_transform"):
            result = fit_steps(clone(self.method), Expression(together, scale)).values
        else:
            options = {"scale": scale} if "scale" in inspect.signature(self.method).parameters else {}
            result = self.method(together, np.repeat(np.arange(len(sizes)), sizes), **options)
        parts = np.split(np.asarray(result), np.cumsum(sizes)[:-1])
        return [with_names_of(part, X) for part, X in zip(parts, matrices)]

    def _fit(self, values: np.ndarray) -> None:
        self.training_ = values.copy()

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        self._fit(training.values)
        return training.values.copy(order="K")

    def _normalize(self, new: Expression) -> np.ndarray:
        values = new.values
        if same_cohort(moments(values), moments(self.training_)):
            return values.copy()
        training = Expression(pd.DataFrame(self.training_, columns=self.genes_), self.scale_)
        new_frame = pd.DataFrame(values, columns=self.genes_)
        pooled_training, pooled_new = self.pool([training, new.with_values(new_frame, values)])
        before, after = moments(self.training_), moments(np.asarray(pooled_training))
        slope = np.divide(before.sd, after.sd, out=np.ones_like(before.mean), where=after.sd > 0)
        return rescale(np.asarray(pooled_new, dtype=values.dtype), slope, before.mean - slope * after.mean)
