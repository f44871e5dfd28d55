"""Rule and interval classifiers from WEKA that no Python library offers."""

import heapq

import numpy as np
from scipy.special import entr

from xnorm.models.base import ShareClassifier
from xnorm.select.information import MDLDiscretizer
from xnorm.select.one_rule import make_rule


class OneR(ShareClassifier):
    """Holte's OneR: the bucket rule on the single gene that makes the fewest training errors."""

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        orders = np.argsort(values.T, kind="stable")
        rules = [
            make_rule(gene[order].astype(float), codes[order], codes.max() + 1) for gene, order in zip(values.T, orders)
        ]
        self.gene_ = int(np.argmax([right for _, _, right in rules]))
        self.cuts_, self.calls_, _ = rules[self.gene_]

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes_))[self.calls_[np.searchsorted(self.cuts_, values[:, self.gene_], side="right")]]


class HyperPipes(ShareClassifier):
    """HyperPipes: call the class whose training ranges contain the most of a sample's genes."""

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        self.low_, self.high_ = _class_ranges(values, codes)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        inside = [((values >= low) & (values <= high)).mean(axis=1) for low, high in zip(self.low_, self.high_)]
        return np.column_stack(inside)


class VFI(ShareClassifier):
    """Voting feature intervals: each gene votes with the class shares of the interval that a value falls in.

    The classes' extremes bound the intervals, and a value on a bound counts half on each side.
    A vote is weighted by its entropy to the power ``-bias``, so confident genes count for more.
    """

    def __init__(self, bias: float = 0.6) -> None:
        self.bias = bias

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        bounds = np.sort(np.vstack(_class_ranges(values, codes)), axis=0)
        bounds[1:][bounds[1:] == bounds[:-1]] = np.inf
        self.bounds_, sizes = bounds, np.bincount(codes)
        self.shares_ = np.full((values.shape[1], len(bounds) + 1, len(sizes)), 1e-11) / sizes  # no interval is empty
        for interval in self._intervals(values):
            np.add.at(self.shares_, (np.arange(values.shape[1]), interval, codes[:, None]), 0.5 / sizes[codes, None])

    def _intervals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (values[:, None] > self.bounds_).sum(axis=1), (values[:, None] >= self.bounds_).sum(axis=1)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        votes = np.add(*(self.shares_[np.arange(values.shape[1]), interval] for interval in self._intervals(values)))
        votes /= votes.sum(axis=2, keepdims=True)
        entropy = entr(votes).sum(axis=2, keepdims=True) / np.log(2)
        return (votes * np.maximum(entropy**-self.bias, 1)).sum(axis=1)


class DecisionTable(ShareClassifier):
    """Kohavi's decision table: the majority class of the training samples that match on a few discretized genes.

    Best-first search picks the genes by leave-one-out accuracy, and stops after ``patience``
    steps without a gain. A sample that matches no row gets the overall majority.
    """

    def __init__(self, patience: int = 5) -> None:
        self.patience = patience

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        self.discretizer_ = MDLDiscretizer(better_encoding=True).fit(values, codes)
        bins, self.prior_ = self.discretizer_.transform(values), np.bincount(codes) / len(codes)
        useful = np.flatnonzero(bins.max(axis=0) > 0)
        best: tuple[float, tuple] = self.prior_.max(), ()
        stale, seen = 0, set()
        queue: list[tuple[float, int, tuple]] = [(0, 0, ())]
        while queue and stale < self.patience:
            genes, stale = heapq.heappop(queue)[2], stale + 1
            for gene, accuracy in zip(useful, self._accuracies(bins[:, list(genes)], bins[:, useful], codes)):
                if gene not in genes and (larger := tuple(sorted((*genes, gene)))) not in seen:
                    seen.add(larger)
                    heapq.heappush(queue, (-accuracy, len(seen), larger))
                    if accuracy > best[0] + 1e-9:
                        best, stale = (accuracy, larger), 0
        self.columns_ = np.array(best[1], int)
        self.table_: dict[tuple, np.ndarray] = {}
        for row, code in zip(map(tuple, bins[:, self.columns_]), codes):
            self.table_.setdefault(row, np.ones(len(self.prior_)))[code] += 1

    def _accuracies(self, chosen: np.ndarray, candidates: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return the leave-one-out accuracy of the table after adding each candidate gene."""
        k, width, rows = len(self.prior_), candidates.max(initial=0) + 1, np.zeros(len(codes), int)
        for column in chosen.T:
            rows = np.unique(rows * width + column, return_inverse=True)[1]
        cells = (np.arange(candidates.shape[1]) * (rows.max() + 1) + rows[:, None]) * width + candidates
        counts = np.bincount((cells * k + codes[:, None]).ravel(), minlength=(cells.max(initial=0) + 1) * k)
        others = counts.reshape(-1, k)[cells] - np.eye(k, dtype=int)[codes][:, None]
        return (np.where(others.any(axis=2), others.argmax(axis=2), self.prior_.argmax()) == codes[:, None]).mean(
            axis=0
        )

    def _scores(self, values: np.ndarray) -> np.ndarray:
        rows = self.discretizer_.transform(values)[:, self.columns_]
        return np.array([self.table_.get(tuple(row), self.prior_) for row in rows])


def _class_ranges(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts = [values[codes == c] for c in range(codes.max() + 1)]
    return np.array([part.min(axis=0) for part in parts]), np.array([part.max(axis=0) for part in parts])
