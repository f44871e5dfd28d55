"""Linear classifiers for many more genes than samples."""

import numpy as np
from scipy.linalg.lapack import dposv
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from xnorm._kernels.moments import moments
from xnorm.models.base import MarginClassifier, two_columns

LARGEST_COVARIANCE = 8000  # genes; their covariance matrix takes 0.5 GB
RELATIVE_RIDGE = 1e-10  # of a gene's variance; keeps duplicated genes from making a covariance singular
ABSOLUTE_RIDGE = 1e-300  # the same for constant genes
AT_LIMIT = 1 - 1e-9  # a dual coefficient at this share of its limit has reached it, but for rounding


class LinearClassifier(MarginClassifier):
    """A classifier whose score for a sample x is ``coef_ @ x + intercept_``.

    Attributes
    ----------
    coef_ : array, classes x genes
        With two classes it has one row, whose score is positive for the second class.
    intercept_ : array
    """

    coef_: np.ndarray
    intercept_: np.ndarray

    def _margins(self, values: np.ndarray) -> np.ndarray:
        return values @ self.coef_.T + self.intercept_

    def _scores(self, values: np.ndarray) -> np.ndarray:
        margins = self._margins(values)
        if len(self.coef_) == 1:
            return two_columns(margins[:, 0])
        return margins


def class_signs(classes: np.ndarray) -> np.ndarray:
    """Set each class against the rest: return problems x samples, with +1 for that class and -1 for the rest.

    Two classes make only one problem, in which the second is positive.

    Examples
    --------
    >>> class_signs(np.array([0, 1, 1])).tolist()
    [[-1.0, 1.0, 1.0]]
    """
    positive_classes = np.arange(classes.max() + 1)
    if len(positive_classes) == 2:
        positive_classes = positive_classes[1:]
    return np.where(classes == positive_classes[:, np.newaxis], 1.0, -1.0)


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Turn scikit-learn's ``random_state`` into a whole-number seed."""
    return check_random_state(random_state).randint(2**31)


class SubspaceFLD(LinearClassifier):
    """An ensemble of Fisher linear discriminants in random subspaces (enRS-FLD).

    Each member sees a random subset of the genes. On those, with m[c] the mean of class c, m the
    mean of the class means and S the pooled within-class covariance, it scores a sample x as

        w[c] . (x - (m[c] + m) / 2),   where   w[c] = inverse(S) (m[c] - m)

    so that its boundaries lie midway between the class means. The members' scores are averaged,
    which folds them into one weight vector for each class.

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

    References
    ----------
    Fisher (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics 7, 179-188.

    Ho (1998). The random subspace method for constructing decision forests. IEEE TPAMI 20, 832-844.

    Examples
    --------
    The class means are 1 and 5, so the boundary is at 3.

    >>> SubspaceFLD().fit([[0], [2], [4], [6]], list("aabb")).predict([[2.9], [3.1]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self, n_members: int = 100, n_genes: int | None = None, random_state: int | np.random.RandomState | None = None
    ) -> None:
        self.n_members = n_members
        self.n_genes = n_genes
        self.random_state = random_state

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        n_samples, n_genes = values.shape
        self.subspaces_ = self._draw_subspaces(n_samples, n_genes)

        class_means = moments(values, classes).mean
        centre = class_means.mean(axis=0)
        degrees_of_freedom = max(n_samples - len(class_means), 1)
        # Genes are in rows, so that a member's can be taken quickly. S is residuals @ residuals.T.
        residuals = np.ascontiguousarray((values - class_means[classes]).T) / np.sqrt(degrees_of_freedom)

        weights = _mean_discriminant(residuals, class_means - centre, self.subspaces_)
        intercepts = -np.sum(weights * (class_means + centre), axis=1) / 2
        if len(class_means) == 2:
            weights = np.diff(weights, axis=0)
            intercepts = np.diff(intercepts)
        self.coef_ = weights
        self.intercept_ = intercepts

    def _draw_subspaces(self, n_samples: int, n_genes: int) -> np.ndarray:
        genes_per_member = self.n_genes
        if genes_per_member is None:
            genes_per_member = max((n_samples - 2) // 2, 1)
        if genes_per_member < 1 or self.n_members < 1:
            raise ValueError("n_members and n_genes must be at least 1.")

        rng = np.random.default_rng(draw_seed(self.random_state))
        if genes_per_member >= n_genes:
            return np.arange(n_genes)[np.newaxis]
        subspaces = [rng.choice(n_genes, genes_per_member, replace=False) for _ in range(self.n_members)]
        return np.sort(subspaces, axis=1)


def _mean_discriminant(residuals: np.ndarray, class_effects: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """Average the members' weights w (classes x genes). ``class_effects`` holds each m[c] - m."""
    n_genes = len(residuals)
    n_members, genes_per_member = subspaces.shape
    within_class_variance = np.einsum("ij,ij->i", residuals, residuals)
    ridge = RELATIVE_RIDGE * (within_class_variance + class_effects.var(axis=0)) + ABSOLUTE_RIDGE

    # If the members' blocks together outnumber the entries of S, it is quicker to compute S once.
    full_covariance = None
    if n_genes <= LARGEST_COVARIANCE and n_genes**2 <= n_members * genes_per_member**2:
        full_covariance = residuals @ residuals.T

    weights = np.zeros_like(class_effects)
    for genes in subspaces:
        if full_covariance is None:
            member_residuals = residuals[genes]
            covariance = member_residuals @ member_residuals.T
        else:
            covariance = full_covariance.take(genes, axis=0).take(genes, axis=1)
        covariance[np.diag_indices(genes_per_member)] += ridge[genes]

        # LAPACK's Cholesky solver. The transpose is the same matrix in Fortran's order, which spares a copy.
        _, member_weights, failed = dposv(covariance.T, class_effects[:, genes].T, lower=1, overwrite_a=1)
        if failed:
            raise ValueError("A subspace has a singular covariance matrix. Lower n_genes.")
        weights[:, genes] += member_weights.T / n_members
    return weights


class StandardizedSVM(LinearClassifier):
    """A linear SVM on standardized genes with balanced class weights, like MATLAB's ``svmtrain``.

    With z[i] a sample's standardized genes and s[i] its sign (+1 or -1), it minimizes

        w.w / 2  +  C sum_i v[i] max(0, 1 - s[i] (w.z[i] + b))

    where v[i] = N / (2 n), for N samples of which n have that sign. With more than two classes,
    each is set against the rest.

    Parameters
    ----------
    C : float
        The cost of a training error.

    References
    ----------
    Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20, 273-297.

    Examples
    --------
    The nearest samples of the two classes are at 2 and 6, so the boundary is at 4.

    >>> StandardizedSVM(C=10).fit([[0], [2], [6], [9]], list("aabb")).predict([[3.9], [4.1]]).tolist()
    ['a', 'b']
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        gene_moments = moments(values)
        gene_means = gene_moments.mean[0]
        gene_sds = gene_moments.sd[0]
        gene_sds[gene_sds == 0] = 1
        standardized = (values - gene_means) / gene_sds

        # Fitting on the samples' inner products is much quicker than on thousands of genes.
        gram = standardized @ standardized.T
        weights = []
        intercepts = []
        for signs in class_signs(classes):
            svm = SVC(C=self.C, kernel="precomputed", class_weight="balanced").fit(gram, signs > 0)
            weights.append(svm.dual_coef_ @ standardized[svm.support_])
            intercepts.append(svm.intercept_)

        # Fold the standardization into the weights, so that they apply to the values as given.
        self.coef_ = np.vstack(weights) / gene_sds
        self.intercept_ = np.concatenate(intercepts) - self.coef_ @ gene_means


def held_back_by_cost(svm: SVC) -> bool:
    """Tell whether any support vector of a fitted SVM is at its limit. If none is, a larger C changes nothing."""
    limits = svm.C * np.repeat(svm.class_weight_, svm.n_support_)
    return bool((abs(svm.dual_coef_) >= AT_LIMIT * limits).any())
