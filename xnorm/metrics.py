"""Classification metrics, computed for many models at once.

Classes are the codes 0 to k - 1. Confusion matrices have true classes in rows, and any
number of leading axes. With two classes, the second is the positive one.
"""

from typing import Any

import numpy as np
import pandas as pd

from xnorm._kernels.ranking import mean_ranks
from xnorm.labels import as_labels, respell
from xnorm.matrix import first_few, one_per_sample

AUC_METRICS = ("auc", "auc_micro")
MIN_SD = 0.001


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


def weighted_auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return one model's area under the ROC curve for each column of samples x draws ``weights``.

    It is the weighted share of positive-negative pairs in which the positive scores higher; a tie counts half.
    """
    if np.isnan(scores).any():
        return np.full(weights.shape[1], np.nan)
    order = np.argsort(scores)
    tie_starts = np.unique(scores[order], return_index=True)[1]
    sorted_weights = weights[order].astype(float)
    is_positive = positive[order, None]

    # Distinct scores x draws
    positives = np.add.reduceat(sorted_weights * is_positive, tie_starts)
    negatives = np.add.reduceat(sorted_weights * ~is_positive, tie_starts)
    negatives_below = negatives.cumsum(axis=0) - negatives / 2
    return _ratio((positives * negatives_below).sum(axis=0), positives.sum(axis=0) * negatives.sum(axis=0))


def resampled_auc(metric: str, truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute ``auc`` or ``auc_micro`` of `score_all` from samples x classes scores, for each column of weights."""
    n_classes = scores.shape[1]
    if metric == "auc_micro":
        positive = np.eye(n_classes, dtype=bool)[truth]
        return weighted_auc(positive.ravel(), scores.ravel(), weights.repeat(n_classes, axis=0))
    classes = np.unique(truth)
    areas = np.array([weighted_auc(truth == code, scores[:, code], weights) for code in classes])
    drawn = np.array([weights[truth == code].any(axis=0) for code in classes])
    return _ratio(np.where(drawn, areas, 0).sum(axis=0), drawn.sum(axis=0))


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
        Two Series match by sample name. Samples whose true label is missing, or a placeholder such
        as "Unknown", are left out. Labels match whatever their letter case, and 0.0 equals "0".

    Returns
    -------
    Series
        Accuracy, balanced accuracy, kappa, MCC, macro and weighted F1, sensitivity and specificity.

    Examples
    --------
    >>> float(score(list("aaab"), list("aabb")).kappa)
    0.5
    """
    truth, predicted = _labelled_pairs(truth, predicted)
    labels = as_labels(truth)
    calls = as_calls(predicted, labels)
    classes = pd.Index(sorted({*labels, *calls}))
    numbers = pd.to_numeric(classes, errors="coerce")
    if pd.api.types.is_numeric_dtype(truth) and numbers.notna().all():
        classes = classes[numbers.argsort()]  # 2 comes before 10
    counts = confusion(classes.get_indexer(labels), classes.get_indexer(calls), len(classes))
    return pd.Series(summarize(counts), dtype=float)


def _labelled_pairs(truth: Any, predicted: Any) -> tuple[pd.Series, pd.Series]:
    """Line up true and predicted labels, and keep the samples that have a true one."""
    truth_named = _has_sample_names(truth)
    predicted_named = _has_sample_names(predicted)
    if not (truth_named or predicted_named) and len(truth) != len(predicted):
        raise ValueError(f"There are {len(truth)} true labels but {len(predicted)} predictions.")
    if truth_named or not predicted_named:
        samples = pd.DataFrame(index=truth.index if truth_named else range(len(truth)))
    else:
        samples = pd.DataFrame(index=predicted.index)
    truth = one_per_sample(truth, samples, "truth")
    labelled = as_labels(truth).notna().to_numpy()
    if not labelled.any():
        raise ValueError("No sample has a true label: all are missing, or placeholders such as 'Unknown'.")
    if predicted_named and samples.index.is_unique:  # an unlabelled sample needs no prediction
        return truth[labelled], one_per_sample(predicted, samples[labelled], "predicted")
    return truth[labelled], one_per_sample(predicted, samples, "predicted")[labelled]


def _has_sample_names(labels: Any) -> bool:
    return isinstance(labels, pd.Series | pd.DataFrame) and not labels.index.equals(pd.RangeIndex(len(labels)))


def spelled_like(names: pd.Series, labels: pd.Series) -> pd.Series:
    """Write class names as text in the spelling of the true ``labels``, which come from `as_labels`."""
    classes = set(labels.dropna())
    names = respell(as_labels(names), sorted(classes))
    for spellings in ({"False": "0", "True": "1"}, {"0": "False", "1": "True"}):
        if classes and classes <= set(spellings.values()):
            names = names.map(lambda name, spellings=spellings: spellings.get(name, name))
    return names


def as_calls(predicted: pd.Series, labels: pd.Series) -> pd.Series:
    """Return predictions in the spelling of the true ``labels``, refusing any that are missing."""
    calls = spelled_like(predicted, labels)
    if calls.isna().any():
        raise ValueError(
            f"There is no prediction for sample(s) {first_few(calls.index[calls.isna()])}. "
            "Predict them, or leave them out of the true labels too."
        )
    return calls


def e_value(kappa: Any, balanced_accuracy: Any) -> float:
    """Combine the level and the steadiness of repeated scores into the E-value of Deng et al. (2025).

    E = -100 * mean(kappa) * mean(BA) * log10(SD(kappa) * SD(BA)), over repeats. The paper gives
    no base for the log and calls its sigma a variance; either choice only multiplies every E
    by the same number. Each SD counts as at least 0.001, so zero spread gives a finite
    600 * kappa * BA. Repeats that lack a score are left out, and one repeat gives NaN.

    Examples
    --------
    >>> round(e_value([0.4, 0.5, 0.6], [0.7, 0.8, 0.9]), 6)
    80.0
    """
    repeats = pd.DataFrame({"kappa": kappa, "balanced_accuracy": balanced_accuracy}).dropna().to_numpy(float)
    if len(repeats) < 2:
        return np.nan
    spread = np.maximum(repeats.std(axis=0, ddof=1), MIN_SD)
    return float(-100 * repeats.mean(axis=0).prod() * np.log10(spread.prod()))
