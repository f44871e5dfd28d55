"""A linear SVM sees the data only through their inner products, which all its folds and costs can share."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.svm import SVC

from xnorm._engine.shortcuts.gram import GramSolver
from xnorm._engine.shortcuts.plain import Calls, calls_of
from xnorm._engine.shortcuts.settings import sets_only
from xnorm.models.linear import held_back_by_cost

HONOURED_SETTINGS = (
    *("C", "kernel", "class_weight", "break_ties"),
    *("tol", "max_iter", "shrinking", "cache_size", "random_state", "verbose"),
)
MAX_TOLERANCE = 1e-3  # scikit-learn's default; with more, the answer depends on where the solver stops


class LinearSVMSolver(GramSolver):
    """Fit SVC on the Gram matrix, as a precomputed kernel."""

    name = "gram_matrix"

    def __init__(self, models: list[BaseEstimator], X: np.ndarray, n_train: int) -> None:
        precomputed = [clone(model).set_params(kernel="precomputed") for model in models]
        super().__init__(precomputed, X, n_train)

    @staticmethod
    def suits(model: BaseEstimator, tuned: set[str]) -> bool:
        """Take SVC with a linear kernel when only C is tuned."""
        if type(model) is not SVC or not sets_only(model, HONOURED_SETTINGS):
            return False
        return model.kernel == "linear" and model.tol <= MAX_TOLERANCE and tuned <= {"C"}

    def fit_predict(
        self, train_rows: np.ndarray, y: np.ndarray, test_rows: np.ndarray, settings: list[int], with_scores: bool
    ) -> list[Calls]:
        """Fit each setting, except a larger C after one that constrained nothing."""
        train_kernel = self.gram[train_rows].take(train_rows, axis=1)
        test_kernel = self.gram[test_rows].take(train_rows, axis=1)
        calls: list[Calls] = []
        settled_cost = np.inf  # any C from here up has the last fit's solution
        for setting in settings:
            model = self.models[setting]
            if settled_cost <= model.C < np.inf:
                calls.append(calls[-1])
                continue
            model.fit(train_kernel, y)
            calls.append(calls_of(model, test_kernel, with_scores))
            converged = model.fit_status_ == 0
            settled_cost = model.C if converged and not held_back_by_cost(model) else np.inf
        return calls
