"""WEKA's pruned tree, stochastic SVM and clustering classifier, which no Python library offers."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeClassifier

from xnorm._kernels.pegasos import pegasos
from xnorm.models.base import ShareClassifier
from xnorm.models.linear import LinearClassifier, class_signs, draw_seed
from xnorm.splits import holdout

PRUNING_SHARE = 1 / 3  # of the samples, which REPTree holds back from growing the tree; WEKA's default
SMALLEST_LEAF = 2  # samples; WEKA's default


class REPTree(ShareClassifier):
    """An information-gain tree grown on two thirds of the data, with reduced-error pruning on the rest.

    From the leaves up, a node becomes a leaf unless its branches make fewer errors on the pruning
    samples than it does. A leaf's scores are its class counts over all the training samples.

    Parameters
    ----------
    random_state : int, optional

    Attributes
    ----------
    tree_ : scikit-learn's Tree
        The tree before pruning.
    counts_ : array, nodes x classes
        Below a pruned node, every node repeats that one's counts.

    References
    ----------
    Quinlan (1987). Simplifying decision trees. International Journal of Man-Machine Studies 27, 221-234.
    """

    def __init__(self, random_state: int | np.random.RandomState | None = None) -> None:
        self.random_state = random_state

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        seed = draw_seed(self.random_state)
        growing_rows, pruning_rows = holdout(classes, np.arange(len(classes)), PRUNING_SHARE, seed)
        tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=SMALLEST_LEAF, random_state=seed)
        self.tree_ = tree.fit(values[growing_rows], classes[growing_rows]).tree_

        # Count the samples of each class that pass through each node.
        paths = self.tree_.decision_path(values.astype(np.float32))
        one_hot = np.eye(len(self.classes_))[classes]
        counts = paths.T @ one_hot
        pruning_counts = paths[pruning_rows].T @ one_hot[pruning_rows]

        # As a leaf, a node would call the majority class of its growing samples.
        majority = (counts - pruning_counts).argmax(axis=1)
        n_correct = pruning_counts[np.arange(len(counts)), majority]
        errors_as_leaf = pruning_counts.sum(axis=1) - n_correct
        self.counts_ = _prune(self.tree_.children_left, self.tree_.children_right, errors_as_leaf, counts)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        leaves = self.tree_.apply(values.astype(np.float32))
        return self.counts_[leaves]


def _prune(left: np.ndarray, right: np.ndarray, errors_as_leaf: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the class counts (nodes x classes) with which each node answers after pruning.

    ``left`` and ``right`` give each node's children, or -1 for a leaf. Children come after their parents.
    """
    parents = np.flatnonzero(left >= 0)
    errors = errors_as_leaf.copy()
    is_pruned = np.zeros(len(left), bool)
    for node in parents[::-1]:
        errors_of_branches = errors[left[node]] + errors[right[node]]
        if errors[node] <= errors_of_branches:
            is_pruned[node] = True
        else:
            errors[node] = errors_of_branches

    # scikit-learn's tree cannot be cut, so everything below a pruned node is made to answer as it does.
    counts = counts.copy()
    for node in parents:
        if is_pruned[node]:
            children = [left[node], right[node]]
            counts[children] = counts[node]
            is_pruned[children] = True
    return counts


class SPegasos(LinearClassifier):
    """The stochastic Pegasos solver for a linear SVM. Scale the genes first. Classes are set against the rest.

    With x[i] a sample and s[i] its sign (+1 or -1), it approaches the minimum of

        lambda w.w / 2  +  mean_i max(0, 1 - s[i] (w.x[i] + b))

    by a gradient step of size 1 / (lambda t) on each sample in turn, where t counts the steps.

    Parameters
    ----------
    penalty : float
        lambda.
    epochs : int
        Passes over the samples.

    References
    ----------
    Shalev-Shwartz, Singer and Srebro (2007). Pegasos: primal estimated sub-gradient solver for SVM. ICML 24.
    """

    def __init__(self, penalty: float = 1e-4, epochs: int = 500) -> None:
        self.penalty = penalty
        self.epochs = epochs

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        values = np.ascontiguousarray(values, dtype=float)
        problems = class_signs(classes)
        self.coef_ = np.empty((len(problems), values.shape[1]))
        self.intercept_ = np.empty(len(problems))
        for i, signs in enumerate(problems):
            self.coef_[i], self.intercept_[i] = pegasos(values, signs, self.penalty, self.epochs)


class ClassificationViaClustering(ShareClassifier):
    """k-means with one cluster per class, each given the class that makes the fewest errors overall.

    Parameters
    ----------
    random_state : int, optional

    Attributes
    ----------
    clusters_ : KMeans
    cluster_classes_ : array
        Each cluster's class, as a position in ``classes_``.

    References
    ----------
    Hall et al. (2009). The WEKA data mining software: an update. SIGKDD Explorations 11, 10-18.
    """

    def __init__(self, random_state: int | np.random.RandomState | None = None) -> None:
        self.random_state = random_state

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        n_classes = len(self.classes_)
        self.clusters_ = KMeans(n_classes, random_state=self.random_state).fit(values.astype(float))
        one_hot = np.eye(n_classes)
        overlap = one_hot[self.clusters_.labels_].T @ one_hot[classes]  # clusters x classes
        _, self.cluster_classes_ = linear_sum_assignment(overlap, maximize=True)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        clusters = self.clusters_.predict(values.astype(float))
        return np.eye(len(self.classes_))[self.cluster_classes_[clusters]]
