"""Splits that never put one patient, or one dataset, on both sides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut

Split = tuple[np.ndarray, np.ndarray]


def holdout(y: Any, patients: Any, test_size: float, seed: int) -> Split:
    """Split rows into training and held-out ones, by patient and keeping the class shares.

    Every class keeps at least one training patient. A ``test_size`` of 0 holds nothing out.
    """
    if not 0 <= test_size < 1:
        raise ValueError(f"test_size must be at least 0 and below 1, not {test_size}.")
    codes, groups = _patients_by_class(y, patients, seed)
    held = [group[: min(round(test_size * len(group)), len(group) - 1)] for group in groups]
    is_held = np.isin(codes, np.concatenate(held))
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def patient_folds(y: Any, patients: Any, folds: int, seed: int) -> list[Split]:
    """Make cross-validation folds by patient, dealing each class out evenly."""
    codes, groups = _patients_by_class(y, patients, seed)
    dealt = np.concatenate(groups)
    if not 2 <= folds <= len(dealt):
        raise ValueError(f"Cannot make {folds} folds from {len(dealt)} patient(s).")
    fold = (np.argsort(dealt) % folds)[codes]
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(folds)]


def _patients_by_class(y: Any, patients: Any, seed: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Give patients numbers, and shuffle them within the class of their first sample."""
    codes = pd.factorize(np.asarray(patients), sort=True)[0]
    classes = np.asarray(y)[np.unique(codes, return_index=True)[1]]
    rng = np.random.default_rng(seed)
    return codes, [rng.permutation(np.flatnonzero(classes == name)) for name in np.unique(classes)]


class LeaveDatasetOut(LeaveOneGroupOut):
    """Leave-dataset-out validation: each dataset in turn is the test set.

    Pass each sample's dataset as ``groups``. Datasets come in sorted order.

    Parameters
    ----------
    patients : one entry per sample, optional
        Patients who are in the test dataset are also removed from training.

    Examples
    --------
    >>> splitter = LeaveDatasetOut(patients=["p1", "p2", "p2", "p3"])
    >>> [(a.tolist(), b.tolist()) for a, b in splitter.split(range(4), groups=list("aabb"))]
    [([3], [0, 1]), ([0], [2, 3])]
    """

    def __init__(self, patients: Any = None) -> None:
        self.patients = patients

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test row numbers for each dataset."""
        for train, test in super().split(X, y, groups):
            if self.patients is not None:
                patients = np.asarray(self.patients)
                train = train[~np.isin(patients[train], patients[test])]
            yield train, test
