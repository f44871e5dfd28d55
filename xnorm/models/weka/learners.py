"""Other WEKA learners that no Python library offers."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from xnorm._kernels.threads import compiled
from xnorm.models.base import ShareClassifier
from xnorm.models.linear import LinearClassifier, against_the_rest
from xnorm.splits import holdout


class REPTree(ShareClassifier):
    """An information-gain tree grown on two thirds of the data, with reduced-error pruning on the rest."""

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        seed = check_random_state(self.random_state).randint(2**31)
        grow, prune = holdout(codes, np.arange(len(codes)), 1 / 3, seed)
        tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed)
        self.tree_ = tree.fit(values[grow], codes[grow]).tree_
        left, right = self.tree_.children_left, self.tree_.children_right
        paths, classes = self.tree_.decision_path(values.astype(np.float32)).T, np.eye(codes.max() + 1)[codes]
        everyone, held = paths @ classes, paths @ (classes * np.isin(np.arange(len(codes)), prune)[:, None])
        errors = held.sum(axis=1) - held[np.arange(len(held)), (everyone - held).argmax(axis=1)]
        is_leaf = left < 0
        for node in np.flatnonzero(left >= 0)[::-1]:  # children come after their parents
            below = errors[left[node]] + errors[right[node]]
            is_leaf[node], errors[node] = errors[node] <= below, min(errors[node], below)
        for node in np.flatnonzero(left >= 0):
            if is_leaf[node]:  # everything below a pruned node answers as it does
                everyone[[left[node], right[node]]], is_leaf[[left[node], right[node]]] = everyone[node], True
        self.counts_ = everyone

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return self.counts_[self.tree_.apply(values.astype(np.float32))]


class SPegasos(LinearClassifier):
    """The stochastic Pegasos solver for a linear SVM. Scale the genes first. Classes are set against the rest."""

    def __init__(self, penalty: float = 1e-4, epochs: int = 500) -> None:
        self.penalty = penalty
        self.epochs = epochs

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        values, targets = np.ascontiguousarray(values, dtype=float), against_the_rest(codes)
        fits = [_pegasos(values, np.where(codes == c, 1.0, -1.0), self.penalty, self.epochs) for c in targets]
        self.coef_, self.intercept_ = map(np.array, zip(*fits))


@compiled
def _pegasos(values: np.ndarray, signs: np.ndarray, penalty: float, epochs: int) -> tuple[np.ndarray, float]:
    weights, bias, step = np.zeros(values.shape[1]), 0.0, 2.0
    for _ in range(epochs):
        for i in range(len(values)):
            push = signs[i] / (penalty * step) if signs[i] * (values[i] @ weights + bias) < 1 else 0.0
            for j in range(len(weights)):
                weights[j] = weights[j] * (1 - 1 / step) + push * values[i, j]
            bias += push
            if push != 0:
                weights /= np.maximum(np.sqrt(penalty * (weights @ weights)), 1.0)
            step += 1
    return weights, bias


class ClassificationViaClustering(ShareClassifier):
    """k-means with one cluster per class, each given the class that makes the fewest errors overall."""

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        one_hot = np.eye(codes.max() + 1)
        self.clusters_ = KMeans(len(one_hot), random_state=self.random_state).fit(values.astype(float))
        overlap = one_hot[self.clusters_.labels_].T @ one_hot[codes]
        self.calls_ = one_hot[linear_sum_assignment(overlap, maximize=True)[1]]

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return self.calls_[self.clusters_.predict(values.astype(float))]
