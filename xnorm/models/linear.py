"""Linear classifiers for many more genes than samples."""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from xnorm._kernels.moments import moments
from xnorm.models.base import MarginClassifier, two_columns

LARGEST_COVARIANCE = 8000  # genes; their covariance matrix takes 0.5 GB


class LinearClassifier(MarginClassifier):
    """A classifier that ends as ``coef_`` and ``intercept_``, with one row if there are two classes."""

    coef_: np.ndarray
    intercept_: np.ndarray

    def _scores(self, values: np.ndarray) -> np.ndarray:
        scores = values @ self.coef_.T + self.intercept_
        return two_columns(scores[:, 0]) if len(self.coef_) == 1 else scores


def against_the_rest(codes: np.ndarray) -> range:
    """Return the classes that need a model of their own: all of them, or the second of two."""
    return range(1, 2) if codes.max() == 1 else range(codes.max() + 1)


class SubspaceFLD(LinearClassifier):
    """An ensemble of Fisher linear discriminants in random subspaces (enRS-FLD).

    Each member is fitted on a random subset of genes, with its boundary midway between the
    class means. Their decision values are averaged, which folds them into one weight vector.

    Parameters
    ----------
    n_members : int
    n_genes : int, optional
        The genes per member; by default (N - 2) / 2 for N training samples. If that reaches
        the number of genes, every member would be the same, so one plain discriminant is fitted.
    random_state : int, optional

    Attributes
    ----------
    subspaces_ : array, members x genes per member

    Examples
    --------
    >>> SubspaceFLD().fit([[0], [2], [4], [6]], list("aabb")).predict([[2.9], [3.1]]).tolist()
    ['a', 'b']
    """

    def __init__(self, n_members: int = 100, n_genes: int | None = None, random_state: Any = None) -> None:
        self.n_members = n_members
        self.n_genes = n_genes
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        n, genes = values.shape
        size = min(max((n - 2) // 2, 1) if self.n_genes is None else self.n_genes, genes)
        if size < 1 or self.n_members < 1:
            raise ValueError("n_members and n_genes must be at least 1.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        members = self.n_members if size < genes else 1
        self.subspaces_ = np.sort([rng.choice(genes, size, replace=False) for _ in range(members)])
        means = moments(values, codes).mean
        residuals = np.ascontiguousarray((values - means[codes]).T) / np.sqrt(max(n - len(means), 1))
        centre = means.mean(axis=0)
        # A trace of ridge keeps constant and duplicated genes from making a member singular.
        ridge = 1e-10 * (np.einsum("ij,ij->i", residuals, residuals) + (means - centre).var(axis=0)) + 1e-300
        shared = genes <= LARGEST_COVARIANCE and genes**2 <= members * size**2
        covariance, weights = residuals @ residuals.T if shared else None, np.zeros_like(means)
        for subspace in self.subspaces_:
            if covariance is None:
                block = (rows := residuals[subspace]) @ rows.T
            else:
                block = covariance.take(subspace, axis=0).take(subspace, axis=1)
            block.flat[:: size + 1] += ridge[subspace]
            _, solution, failed = dposv(block.T, (means - centre)[:, subspace].T, lower=1, overwrite_a=1)
            if failed:
                raise ValueError("A subspace has a singular covariance matrix. Lower n_genes.")
            weights[:, subspace] += solution.T / members
        intercepts = -np.sum(weights * (means + centre), axis=1) / 2
        binary = len(means) == 2
        self.coef_, self.intercept_ = (np.diff(a, axis=0) if binary else a for a in (weights, intercepts))


class StandardizedSVM(LinearClassifier):
    """A linear SVM on standardized genes with balanced class weights, like MATLAB's ``svmtrain``.

    It is fitted on the samples' inner products, which is much quicker than on thousands of
    genes. With more than two classes, each is set against the rest.

    Parameters
    ----------
    C : float
        The cost of a training error.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        found = moments(values)
        scale = np.where(found.sd > 0, found.sd, 1)
        standard = (values - found.mean) / scale
        gram, targets = standard @ standard.T, against_the_rest(codes)
        fits = [SVC(C=self.C, kernel="precomputed", class_weight="balanced").fit(gram, codes == c) for c in targets]
        self.coef_ = np.vstack([svm.dual_coef_ @ standard[svm.support_] for svm in fits]) / scale
        self.intercept_ = np.concatenate([svm.intercept_ for svm in fits]) - self.coef_ @ found.mean[0]


def held_back_by_cost(svm: SVC) -> bool:
    """Tell whether any support vector of a fitted SVM is at its limit. If none is, a larger C changes nothing."""
    limits = svm.C * np.repeat(svm.class_weight_, svm.n_support_)
    return bool((abs(svm.dual_coef_) >= limits * (1 - 1e-9)).any())
