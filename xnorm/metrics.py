"""Classification metrics, computed for many models at once.

Classes are the codes 0 to k - 1. Confusion matrices have true classes in rows, and any
number of leading axes. With two classes, the second is the positive one.
"""

from typing import Any

import numpy as np
import pandas as pd

from xnorm.ranking import mean_ranks


def confusion(truth: np.ndarray, predicted: np.ndarray, k: int) -> np.ndarray:
    """Count a confusion matrix for each row of ``predicted``."""
    cells = truth.astype(np.int64) * k + predicted.reshape(-1, len(truth))
    cells += np.arange(len(cells))[:, None] * k * k
    return np.bincount(cells.ravel(), minlength=len(cells) * k * k).reshape(*predicted.shape[:-1], k, k)


def _ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def by_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Score each class against the rest."""
    hit = np.diagonal(counts, axis1=-2, axis2=-1)
    actual, called, n = counts.sum(axis=-1), counts.sum(axis=-2), counts.sum(axis=(-2, -1))[..., None]
    rejected = n - actual - called + hit
    sensitivity, specificity = _ratio(hit, actual), _ratio(rejected, n - actual)
    return {
        "prevalence": _ratio(actual, n),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": _ratio(hit, called),
        "npv": _ratio(rejected, n - called),
        "false_positive_rate": 1 - specificity,
        "false_negative_rate": 1 - sensitivity,
        "accuracy": _ratio(hit + rejected, n),
        "f1": _ratio(2 * hit, actual + called),
    }


def summarize(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Compute every overall metric that a confusion matrix determines.

    With more than two classes, sensitivity and specificity are means over the classes
    present. Kappa and MCC are 0 where they are undefined, as for a model that calls one class.
    """
    counts = counts.astype(float)
    actual, called, n = counts.sum(axis=-1), counts.sum(axis=-2), counts.sum(axis=(-2, -1))
    right, each = np.trace(counts, axis1=-2, axis2=-1), by_class(counts)
    chance = (actual * called).sum(axis=-1)

    def mean(name: str, weights: np.ndarray) -> np.ndarray:
        return _ratio(np.nansum(each[name] * weights, axis=-1), weights.sum(axis=-1))

    spread = (n**2 - (actual**2).sum(axis=-1)) * (n**2 - (called**2).sum(axis=-1))
    binary = counts.shape[-1] == 2
    return {
        "accuracy": _ratio(right, n),
        "balanced_accuracy": mean("sensitivity", actual > 0),
        "kappa": _ratio(n * right - chance, n**2 - chance, 0),
        "mcc": _ratio(n * right - chance, np.sqrt(np.maximum(spread, 0)), 0),
        "f1_macro": mean("f1", actual + called > 0),
        "f1_weighted": mean("f1", actual),
        "sensitivity": each["sensitivity"][..., 1] if binary else mean("sensitivity", actual > 0),
        "specificity": each["specificity"][..., 1] if binary else mean("specificity", actual > 0),
    }


def auc(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the area under the ROC curve for each row of ``scores``."""
    n, total = positive.sum(), len(positive)
    if n in (0, total):
        return np.full(len(scores), np.nan)
    ranks = mean_ranks(scores).values
    return (ranks[:, positive].sum(axis=1, dtype=float) - n * (n - 1) / 2) / (n * (total - n))


def score_all(truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """Score models on the same samples, from models x samples calls and models x samples x classes scores.

    ``auc`` is the mean one-against-rest area over the classes present; ``auc_micro`` pools
    every sample and class into one curve.
    """
    k = scores.shape[-1]
    table = pd.DataFrame(summarize(confusion(truth, predicted, k)))
    table["auc"] = np.mean([auc(truth == c, scores[:, :, c]) for c in np.unique(truth)], axis=0)
    table["auc_micro"] = auc(np.eye(k, dtype=bool)[truth].ravel(), scores.reshape(len(scores), -1))
    return table


def score(truth: Any, predicted: Any) -> pd.Series:
    """Score one set of predictions.

    Parameters
    ----------
    truth, predicted : one label per sample

    Returns
    -------
    Series
        Accuracy, balanced accuracy, kappa, MCC, macro and weighted F1, sensitivity and specificity.

    Examples
    --------
    >>> float(score(list("aaab"), list("aabb")).kappa)
    0.5
    """
    if len(truth) != len(predicted):
        raise ValueError(f"There are {len(truth)} true labels but {len(predicted)} predictions.")
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    actual, called = codes.reshape(2, -1)
    return pd.Series(summarize(confusion(actual, called, len(classes))), dtype=float)


def e_value(kappa: Any, balanced_accuracy: Any) -> float:
    """Combine the level and the steadiness of repeated scores into the E-value of Deng et al. (2025).

    E = -100 * mean(kappa) * mean(BA) * log10(SD(kappa) * SD(BA)), over repeats. The paper gives
    no base for the log and calls its sigma a variance; either choice only multiplies every E
    by the same number. Each SD counts as at least 0.001, so zero spread gives a finite
    600 * kappa * BA. One repeat gives NaN.

    Examples
    --------
    >>> round(e_value([0.4, 0.5, 0.6], [0.7, 0.8, 0.9]), 6)
    80.0
    """
    if len(kappa) < 2:
        return np.nan
    spread = np.maximum([np.std(kappa, ddof=1), np.std(balanced_accuracy, ddof=1)], 0.001)
    return float(-100 * np.mean(kappa) * np.mean(balanced_accuracy) * np.log10(spread.prod()))
