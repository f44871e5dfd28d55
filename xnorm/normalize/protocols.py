"""Wrappers that fit a normalizer the way some papers do: on each dataset alone, or on all pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from xnorm.matrix import Matrix, like
from xnorm.moments import moments, rescale, same_cohort
from xnorm.normalize.base import Normalizer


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

    def _frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=self.genes_, copy=False)

    def _measure(self, values: np.ndarray) -> Any:
        frame = self._frame(values)
        fitted = clone(self.normalizer).fit(frame)
        for _, step in getattr(fitted, "steps", [("", fitted)]):
            frame = (step.adapt(frame) if hasattr(step, "adapt") else step).transform(frame)
        return fitted

    def _apply(self, values: np.ndarray) -> np.ndarray:
        if self.frozen_ is None:
            return np.asarray(clone(self.normalizer).fit_transform(self._frame(values)))
        return np.asarray(self.frozen_.transform(self._frame(values)))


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

    def pool(self, datasets: Sequence[Matrix]) -> list[Matrix]:
        """Normalize datasets with the same genes together, and return them apart again."""
        if isinstance(datasets[0], pd.DataFrame):
            datasets = [pd.DataFrame(X)[datasets[0].columns] for X in datasets]
        sizes = [len(X) for X in datasets]
        together = pd.concat([pd.DataFrame(X) for X in datasets], ignore_index=True)
        if hasattr(self.method, "fit_transform"):
            result = clone(self.method).fit_transform(together)
        else:
            result = self.method(together, np.repeat(np.arange(len(sizes)), sizes))
        return [like(part, X) for part, X in zip(np.split(np.asarray(result), np.cumsum(sizes)[:-1]), datasets)]

    def _fit(self, values: np.ndarray) -> None:
        self.training_ = values.copy()

    def _fit_apply(self, values: np.ndarray) -> np.ndarray:
        self._fit(values)
        return values.copy()

    def _apply(self, values: np.ndarray) -> np.ndarray:
        if same_cohort(moments(values), moments(self.training_)):
            return values.copy()
        frames = [pd.DataFrame(part, columns=self.genes_) for part in (self.training_, values)]
        training, new = self.pool(frames)
        before, after = moments(self.training_), moments(np.asarray(training))
        slope = np.divide(before.sd, after.sd, out=np.ones_like(before.mean), where=after.sd > 0)
        return rescale(np.asarray(new, dtype=values.dtype), slope, before.mean - slope * after.mean)
