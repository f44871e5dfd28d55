"""WEKA's rule and interval classifiers, which no Python library offers."""

import numpy as np
from scipy.special import entr
from sklearn.utils import Tags

from xnorm._kernels.one_rule import make_rule
from xnorm.models.base import ShareClassifier

EMPTY_INTERVAL_COUNT = 1e-11  # of each class, so that an interval without samples still has class shares


class OneR(ShareClassifier):
    """Holte's OneR: the rule on the single gene that makes the fewest training errors.

    A gene's rule cuts its sorted values into buckets, and calls each bucket's majority class.

    Attributes
    ----------
    gene_ : int
        The chosen gene's position.
    cuts_, bucket_classes_ : array
        Each bucket's upper bound, and its class as a position in ``classes_``.

    References
    ----------
    Holte (1993). Very simple classification rules perform well on most commonly used datasets.
    Machine Learning 11, 63-90.
    """

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        orders = np.argsort(values.T, kind="stable")
        most_correct = -1
        for gene, order in enumerate(orders):
            sorted_values = values[order, gene].astype(float)
            cuts, bucket_classes, n_correct = make_rule(sorted_values, classes[order], len(self.classes_))
            if n_correct > most_correct:
                most_correct = n_correct
                self.gene_ = gene
                self.cuts_ = cuts
                self.bucket_classes_ = bucket_classes

    def _scores(self, values: np.ndarray) -> np.ndarray:
        buckets = np.searchsorted(self.cuts_, values[:, self.gene_], side="right")
        return np.eye(len(self.classes_))[self.bucket_classes_[buckets]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's test data, whose classes need two features
        return tags


class HyperPipes(ShareClassifier):
    """HyperPipes: call the class whose training ranges contain the most of a sample's genes.

    Attributes
    ----------
    low_, high_ : array, classes x genes

    References
    ----------
    Witten and Frank (2005). Data Mining: Practical Machine Learning Tools and Techniques, 2nd edition.
    """

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        self.low_, self.high_ = _class_ranges(values, classes)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        shares_in_range = []
        for low, high in zip(self.low_, self.high_):
            in_range = (values >= low) & (values <= high)
            shares_in_range.append(in_range.mean(axis=1))
        return np.column_stack(shares_in_range)


class VFI(ShareClassifier):
    """Voting feature intervals: each gene votes with the class shares of the interval that a value falls in.

    The classes' extremes bound the intervals, and a value on a bound counts half on each side.
    With v[g, c] the share of class c's samples that lie in the interval of gene g, scaled to sum to
    1 over the classes, and H[g] its entropy in bits,

        score[c] = sum_g v[g, c] max(H[g] ^ -bias, 1)

    Parameters
    ----------
    bias : float
        The higher it is, the more a confident gene counts.

    Attributes
    ----------
    bounds_ : array, bounds x genes
    shares_ : array, genes x intervals x classes

    References
    ----------
    Demiroz and Guvenir (1997). Classification by voting feature intervals. ECML 9, 85-92.
    """

    def __init__(self, bias: float = 0.6) -> None:
        self.bias = bias

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        bounds = np.sort(np.vstack(_class_ranges(values, classes)), axis=0)
        is_repeat = bounds[1:] == bounds[:-1]
        bounds[1:][is_repeat] = np.inf  # no value reaches it, so it makes no interval
        self.bounds_ = bounds

        class_sizes = np.bincount(classes)
        genes = np.arange(values.shape[1])
        self.shares_ = np.full((len(genes), len(bounds) + 1, len(class_sizes)), EMPTY_INTERVAL_COUNT) / class_sizes
        sample_classes = classes[:, np.newaxis]
        half_a_sample = 0.5 / class_sizes[sample_classes]
        for intervals in self._intervals(values):
            np.add.at(self.shares_, (genes, intervals, sample_classes), half_a_sample)

    def _intervals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper interval of each value (samples x genes). They differ only on a bound."""
        lower = (values[:, np.newaxis] > self.bounds_).sum(axis=1)
        upper = (values[:, np.newaxis] >= self.bounds_).sum(axis=1)
        return lower, upper

    def _scores(self, values: np.ndarray) -> np.ndarray:
        genes = np.arange(values.shape[1])
        lower, upper = self._intervals(values)
        votes = self.shares_[genes, lower] + self.shares_[genes, upper]  # samples x genes x classes
        votes /= votes.sum(axis=2, keepdims=True)
        entropy = entr(votes).sum(axis=2, keepdims=True) / np.log(2)
        confidence = np.maximum(entropy**-self.bias, 1)
        return (votes * confidence).sum(axis=1)


def _class_ranges(values: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's lowest and highest value in each class, both as classes x genes."""
    lows = []
    highs = []
    for c in range(classes.max() + 1):
        class_values = values[classes == c]
        lows.append(class_values.min(axis=0))
        highs.append(class_values.max(axis=0))
    return np.array(lows), np.array(highs)
