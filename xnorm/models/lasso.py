"""Logistic regression with an L1 penalty, which gives most genes no weight."""

import numpy as np
from scipy.special import log_expit, softmax

from xnorm._kernels.lasso import solve
from xnorm.expression import ExpressionLike
from xnorm.models.linear import LinearClassifier, class_signs


class LassoLogistic(LinearClassifier):
    """Logistic regression with an L1 penalty. With more than two classes, each is set against the rest.

    With x[i] a sample and s[i] its sign (+1 or -1), it minimizes

        |b|  +  sum_j |w[j]|  +  C sum_i log(1 + exp(-s[i] (w.x[i] + b)))

    The intercept b is penalized like a gene, as in liblinear.

    Parameters
    ----------
    C : float
        The cost of a training error. A smaller C keeps fewer genes.

    References
    ----------
    Tibshirani (1996). Regression shrinkage and selection via the lasso. JRSS B 58, 267-288.

    Examples
    --------
    Only the first gene differs between the classes. Its weight solves 4 / (1 + exp(w)) = 1, so it is log 3.

    >>> model = LassoLogistic().fit([[-1, 1], [-1, -1], [1, 1], [1, -1]], list("aabb"))
    >>> abs(model.coef_).round(3).tolist()
    [[1.099, 0.0]]
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be a finite number above 0, not {self.C}.")
        genes = with_intercept(values)
        signs = class_signs(classes)
        costs = np.full(signs.shape, float(self.C))
        weights = np.zeros((len(signs), len(genes)))
        solve(genes, signs, costs, weights)
        self.intercept_ = weights[:, 0]
        self.coef_ = weights[:, 1:]

    def predict_proba(self, X: ExpressionLike) -> np.ndarray:
        """Return each class's probability."""
        return probabilities(self._margins(self._match(X)))


def with_intercept(values: np.ndarray) -> np.ndarray:
    """Turn samples x genes into genes x samples, under a first row of ones."""
    n_samples, n_genes = values.shape
    genes = np.ones((n_genes + 1, n_samples))
    genes[1:] = values.T
    return genes


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Turn each class's log odds against the rest (samples x problems) into probabilities that sum to 1."""
    if log_odds.shape[1] == 1:
        log_odds = np.hstack([-log_odds, log_odds])
    return softmax(log_expit(log_odds), axis=1)
