"""The compact form in which a sweep's predictions are kept."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

NO_CLASS = -1  # in place of a missing label or prediction
UNSEEN_CLASS_SCORE = np.finfo(np.float32).min  # ranks a class that a model never saw below all others


@dataclass
class Predictions:
    """The predictions of many configurations for the same samples.

    Attributes
    ----------
    configurations : DataFrame
        One row for each, with the reason in ``error`` if it failed.
    patients : Series
        By sample id.
    classes : array
        ``truth`` and ``predicted`` hold positions in it, or NO_CLASS.
    truth : array, samples
    predicted : array, configurations x samples
    scores : array, configurations x samples x classes
    class_sizes : array, optional
        Each class's number of training samples.
    """

    configurations: pd.DataFrame
    patients: pd.Series
    classes: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    class_sizes: np.ndarray | None = None

    @property
    def labelled(self) -> np.ndarray:
        """Whether each sample has a true label."""
        return self.truth != NO_CLASS

    @property
    def succeeded(self) -> np.ndarray:
        """Whether each configuration ran without an error."""
        return (self.configurations.error == "").to_numpy()

    def keep(self, mask: np.ndarray | pd.Series | list[bool]) -> Self:
        """Return the configurations that a mask marks."""
        mask = np.asarray(mask)
        return replace(
            self, configurations=self.configurations[mask], predicted=self.predicted[mask], scores=self.scores[mask]
        )
