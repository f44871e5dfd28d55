"""Top-scoring gene pairs, the usual classifier for single samples."""

import itertools

import numpy as np

from xnorm._kernels.moments import moments
from xnorm._kernels.ranking import mean_ranks
from xnorm.models.base import ShareClassifier


class TopScoringPairs(ShareClassifier):
    """k-TSP (Tan et al., 2005): vote on which gene of each of k pairs is the higher within a sample.

    A pair scores the difference between two classes in how often its first gene is the higher.
    The best pairs that share no gene are kept, and ties go to the larger difference in mean
    rank. Only the order within a sample matters, so no normalization is needed. With more than
    two classes, every two of them get their own pairs.

    Parameters
    ----------
    k : int
        Pairs for every two classes; an odd number avoids tied votes.
    candidates : int
        Search among this many genes that rank higher in each of the two classes.

    Attributes
    ----------
    pairs_ : array
        Rows of (gene, other gene, class if the first is higher, class otherwise), as positions.

    Examples
    --------
    >>> TopScoringPairs(1).fit([[1, 2], [3, 5], [9, 4], [2, 1]], list("aabb")).predict([[70, 60]]).tolist()
    ['b']
    """

    def __init__(self, k: int = 25, candidates: int = 200) -> None:
        self.k = k
        self.candidates = candidates

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        if values.shape[1] < 2:
            raise ValueError("Gene pairs need two or more genes, but got 1 feature(s).")
        found, pairs = moments(mean_ranks(values).values, codes), []
        for a, b in itertools.combinations(range(len(found.mean)), 2):
            shift = found.mean[a] - found.mean[b]
            order = np.argsort(-shift / (found.sd[a] + found.sd[b] + 1e-9), kind="stable")
            count = min(self.candidates, len(order))
            ups, downs = order[:count], order[-count:]
            higher = [_share_higher(values[codes == c], ups, downs) for c in (a, b)]
            score, used = (higher[0] - higher[1]).round(9), set[int]()
            for place in np.lexsort((-(shift[ups, None] - shift[downs]).ravel(), -score.ravel())):
                up, down = ups[place // count], downs[place % count]
                if len(used) == 2 * self.k or (used and score.flat[place] <= 0):
                    break
                if up != down and up not in used and down not in used:
                    used |= {up, down}
                    pairs.append((up, down, a, b))
        self.pairs_ = np.array(pairs)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        up, down, a, b = self.pairs_.T
        k, wins = len(self.classes_), (np.sign(values[:, up] - values[:, down]) + 1) / 2
        weight = 1 / np.bincount(a * k + b)[a * k + b]
        return (wins * weight) @ np.eye(k)[a] + ((1 - wins) * weight) @ np.eye(k)[b]


def _share_higher(values: np.ndarray, ups: np.ndarray, downs: np.ndarray) -> np.ndarray:
    first, second = np.ascontiguousarray(values[:, ups].T), np.ascontiguousarray(values[:, downs].T)
    return np.array([np.count_nonzero(gene > second, axis=1) for gene in first]) / len(values)
