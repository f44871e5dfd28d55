"""What `TransferClassifier` remembers of its training data, and the gene weights drawn from it.

Weights turn a sample into *class coordinates*: class c sits at 1 - 1/k on axis c and at -1/k
on the others. They are cheap, so they are made afresh for whichever genes a new cohort has.
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from xnorm.moments import moments

FACTORS = 20  # gene programmes that vary within classes
GENES = 200  # given weight with two classes; with more, each class picks a share of twice this
CAUTION = 0.1  # a programme is discounted only as far as this share of the genes could fake it


class Profile(NamedTuple):
    """Arrays over genes. All but the first two are in units of ``unit``."""

    mean: np.ndarray
    unit: np.ndarray  # the within-class SD, kept away from zero
    within: np.ndarray  # the within-class SD
    classes: np.ndarray  # classes x genes: departures from the mean
    factors: np.ndarray  # programmes x genes

    def on(self, genes: np.ndarray) -> "Profile":
        """Keep some genes."""
        return Profile(*(array[..., genes] for array in self))

    @property
    def noise(self) -> np.ndarray:
        """Each gene's variance that the programmes leave unexplained."""
        return np.maximum(1 - (self.factors**2).sum(axis=0), 0.3)

    def total_sd(self, mix: np.ndarray) -> np.ndarray:
        """Return each gene's SD in the training cohort, whose class mix is ``mix``."""
        return np.sqrt(self.within**2 + mix @ self.classes**2)

    def importance(self) -> np.ndarray:
        """Give the genes that best mark some class a weight of up to 1, and the rest 0."""
        k, genes = self.classes.shape
        count = min(genes, GENES if k == 2 else max(GENES // 10, 2 * GENES // k))
        strength = (self.classes - self.classes.mean(axis=0)) ** 2
        cuts = -np.partition(-strength, [count // 10, count - 1], axis=1)[:, [count // 10, count - 1]]
        return np.where(strength >= cuts[:, 1:], np.minimum(strength / (cuts[:, :1] + 1e-12), 1), 0).max(axis=0)

    def weights(self, precision: np.ndarray, blind_to: np.ndarray | None = None) -> np.ndarray:
        """Return the classes x genes weights of generalized least squares.

        Genes count by ``precision``, the programmes are discounted, and any multiple of a row
        of ``blind_to`` has no effect at all.
        """
        used = np.flatnonzero(precision)
        contrasts, trust = (self.classes - self.classes.mean(axis=0))[:, used], precision[used]
        factors = self.factors[:, used] / np.sqrt(1 + CAUTION * trust.sum())
        inner = np.eye(len(factors)) + (factors * trust) @ factors.T

        def whiten(rows: np.ndarray) -> np.ndarray:  # by the Woodbury identity
            return (rows - (rows * trust) @ factors.T @ np.linalg.solve(inner, factors)) * trust

        found = whiten(contrasts)
        if blind_to is not None and len(used) > 2 * len(blind_to):
            trends = blind_to[:, used]
            found -= found @ trends.T @ np.linalg.pinv(whiten(trends) @ trends.T) @ whiten(trends)
        weights = np.zeros_like(self.classes)
        weights[:, used] = np.linalg.pinv(found @ contrasts.T, 1e-8, hermitian=True) @ found
        return weights


def make_profile(scores: np.ndarray, codes: np.ndarray) -> Profile:
    """Summarize samples x genes normal scores by class."""
    found, n = moments(scores, codes), len(codes)
    freedom, mean = max(n - len(found.mean), 1), scores.mean(axis=0)
    within = np.sqrt(found.squares.sum(axis=0) / freedom)
    unit = np.hypot(within, 0.3 * np.median(within)) + 1e-3
    residuals = scores - found.mean[codes]
    residuals /= unit
    count = min(FACTORS, n // 3, scores.shape[1])
    if min(scores.shape) > 1000:  # an exact decomposition would take far longer, for no better programmes
        _, sizes, axes = randomized_svd(residuals, count, n_iter=4, random_state=0)
        factors = sizes[:, None] * axes
    elif n <= scores.shape[1]:
        factors = np.linalg.eigh(residuals @ residuals.T)[1][:, n - count :].T @ residuals
    else:
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        factors = (axes * np.sqrt(np.maximum(variances, 0))).T[len(axes) - count :]
    return Profile(mean, unit, within / unit, (found.mean - mean) / unit, factors / np.sqrt(freedom))
