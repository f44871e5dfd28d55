"""An L1 solution barely moves from one gene set or cost to the next, so each can start the next."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from xnorm._engine.shortcuts.plain import Calls, PlainSolver
from xnorm._engine.shortcuts.settings import LOGISTIC_SETTINGS, converges, sets_only
from xnorm._kernels.lasso import solve
from xnorm.models.lasso import LassoLogistic, probabilities, with_intercept
from xnorm.models.linear import class_signs
from xnorm.models.logistic import cost_of

HONOURED_SETTINGS = (*LOGISTIC_SETTINGS, "l1_ratio", "penalty")
PRECISION = 1e-8  # the largest tol * C at which liblinear agrees with `LassoLogistic`


class LassoPathSolver(PlainSolver):
    """Start each L1 fit from the same fold's solution on the previous gene set, or for the nearest setting.

    Weights are problems x (1 + genes), the intercept first. Each problem sets one class against the rest.
    """

    name = "lasso_path"
    shares_gene_sets = True

    def __init__(self, models: list[BaseEstimator], X: np.ndarray, n_train: int) -> None:
        super().__init__(models, X, n_train)
        self.genes = with_intercept(X[:n_train])
        self.costs = [_cost(model) for model in models]
        self.solutions: dict[bytes, dict[int, np.ndarray]] = {}  # the latest weights, by fold and setting

    @staticmethod
    def suits(model: BaseEstimator, tuned: set[str]) -> bool:
        """Take `LassoLogistic`, or the same model by liblinear if that is run to convergence."""
        if type(model) is LassoLogistic:
            return 0 < model.C < np.inf
        if type(model) is not OneVsRestClassifier or type(model.estimator) is not LogisticRegression:
            return False
        logistic = model.estimator
        if logistic.solver != "liblinear" or not sets_only(logistic, HONOURED_SETTINGS):
            return False
        penalty = getattr(logistic, "penalty", "deprecated")  # where it is given, it overrules l1_ratio
        is_l1 = penalty == "l1" or (penalty == "deprecated" and logistic.l1_ratio == 1)
        return is_l1 and converges(logistic, PRECISION)

    def fit_predict(
        self, train_rows: np.ndarray, y: np.ndarray, test_rows: np.ndarray, settings: list[int], with_scores: bool
    ) -> list[Calls]:
        """Solve for each C in turn."""
        # Rows outside the fold stay in the matrix at a cost of 0, which saves copying it.
        classes = np.zeros(self.n_train, int)
        classes[train_rows] = y
        signs = class_signs(classes)
        in_fold = np.zeros(signs.shape)
        in_fold[:, train_rows] = 1

        solutions = self.solutions.setdefault(train_rows.tobytes(), {})
        calls = []
        for setting in settings:
            weights = self._starting_weights(solutions, setting, n_problems=len(signs))
            solve(self.genes[: self.size + 1], signs, in_fold * self.costs[setting], weights)
            solutions[setting] = weights
            calls.append(self._predict(weights, test_rows))
        return calls

    def _starting_weights(self, solutions: dict[int, np.ndarray], setting: int, n_problems: int) -> np.ndarray:
        """Copy the solution of the nearest setting, with 0 for the genes that have been added since."""
        weights = np.zeros((n_problems, self.size + 1))
        if solutions:
            nearest = min(solutions, key=lambda solved: abs(solved - setting))
            n_solved = solutions[nearest].shape[1]
            weights[:, :n_solved] = solutions[nearest]
        return weights

    def _predict(self, weights: np.ndarray, rows: np.ndarray) -> Calls:
        intercepts = weights[:, 0]
        gene_weights = weights[:, 1:]
        used_genes = np.flatnonzero(gene_weights.any(axis=0))
        log_odds = self.X[np.ix_(rows, used_genes)] @ gene_weights[:, used_genes].T + intercepts
        has_two_classes = len(weights) == 1
        predicted = (log_odds[:, 0] > 0).astype(int) if has_two_classes else log_odds.argmax(axis=1)
        return Calls(predicted, probabilities(log_odds))


def _cost(model: BaseEstimator) -> float:
    if type(model) is LassoLogistic:
        return model.C
    return cost_of(model.estimator)
