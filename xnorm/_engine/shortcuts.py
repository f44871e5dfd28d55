"""Fit one classifier over nested gene sets, folds and settings, sharing what they have in common.

`Plain` fits every model from scratch. Each subclass gives the same predictions for one kind of
classifier, up to solver tolerance, and `shortcut_for` picks among them.
"""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.utils import assert_all_finite, check_array

from xnorm._engine import network
from xnorm._engine.inner_folds import fit_by_patient, makes_folds
from xnorm.models import lasso
from xnorm.models.linear import held_back_by_cost
from xnorm.models.logistic import cost_of

# Two solvers agree only if both reach the optimum. How far short of it one stops grows with tol * C.
RIDGE_PRECISION = 1e-6
LASSO_PRECISION = 1e-8
MIN_ITERATIONS = 1000
SVM_TOLERANCE = 1e-3

# Named, because importing XGBoost is slow. Its forests and other subclasses count their trees otherwise.
BOOSTERS = {"xgboost.sklearn.XGBClassifier", "xnorm.models.tuned.BalancedXGBClassifier"}

# The settings that each shortcut honours. Any other must be at its default, including those of future releases.
SVM_SETTINGS = "C kernel class_weight tol max_iter shrinking cache_size break_ties random_state verbose"
LOGISTIC_SETTINGS = "C alpha solver tol max_iter random_state n_jobs verbose"
RIDGE_SETTINGS = f"{LOGISTIC_SETTINGS} class_weight fit_intercept"
LIBLINEAR_SETTINGS = f"{LOGISTIC_SETTINGS} l1_ratio penalty"
FOREST_SETTINGS = """n_estimators criterion max_depth max_features max_leaf_nodes max_samples min_samples_leaf
    min_samples_split min_impurity_decrease min_weight_fraction_leaf bootstrap class_weight ccp_alpha random_state
    n_jobs verbose"""
BOOSTER_SETTINGS = """n_estimators learning_rate max_depth max_leaves max_bin grow_policy tree_method gamma
    min_child_weight max_delta_step subsample colsample_bytree colsample_bylevel colsample_bynode reg_alpha reg_lambda
    scale_pos_weight base_score eval_metric importance_type random_state n_jobs verbosity"""
NETWORK_SETTINGS = """hidden_layer_sizes alpha batch_size learning_rate_init max_iter tol n_iter_no_change
    random_state verbose"""

# Predicted positions among the fold's classes, and samples x classes scores if they were asked for.
Calls = tuple[np.ndarray, np.ndarray | None]


class Plain:
    """Fit each model from scratch on the first ``size`` columns.

    ``models`` are the settings to try. ``X`` holds ``n`` training rows and then the test rows.
    ``patients`` and ``seed`` serve a model that makes folds of its own.
    """

    solver = "plain"  # its name in a sweep's results
    shares_gene_sets = False

    def __init__(self, models: list[Any], X: np.ndarray, n: int, patients: Any = None, seed: int = 0) -> None:
        self.models = models
        self.X = X
        self.n = n
        self.patients = patients
        self.seed = seed
        self.size = 0

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Tell whether this way of fitting applies to a model whose ``varied`` parameters are tuned."""
        return True

    def grow(self, size: int) -> None:
        """Move on to a larger gene set."""
        self.size, self.features = size, self.X[:, :size]

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit the models numbered in ``which`` on the ``train`` rows, and predict the ``new`` rows."""
        known, unknown = self._rows(train, new)
        calls = []
        for i in which:
            if self.patients is None:
                fitted = clone(self.models[i]).fit(known, y)
            else:
                fitted = fit_by_patient(self.models[i], known, y, self.patients[train], self.seed)
            calls.append(_calls(fitted, unknown, scores))
        return calls

    def _rows(self, train: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.features[train], self.features[new]


def _calls(model: Any, X: np.ndarray, with_scores: bool) -> Calls:
    predicted = model.predict(X)
    if not with_scores:
        return predicted, None
    if hasattr(model, "predict_proba"):
        return predicted, model.predict_proba(X)
    if hasattr(model, "decision_function"):
        values = model.decision_function(X)
        if values.ndim > 1 and _scores_pairs(model):
            raise ValueError("A sweep needs one score per class. Use decision_function_shape='ovr'.")
        return predicted, np.column_stack([-values, values]) if values.ndim == 1 else values
    return predicted, np.eye(len(model.classes_))[predicted]


def _scores_pairs(model: Any) -> bool:
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        model = model[-1] if isinstance(model, Pipeline) else model.best_estimator_
    return getattr(model, "decision_function_shape", None) == "ovo"


def _sets_only(model: Any, honoured: str) -> bool:
    """Tell whether every setting of a model, apart from the honoured ones, is at its default."""
    defaults = type(model)().get_params()
    for name, value in model.get_params().items():
        if name in honoured.split():
            continue
        default = defaults.get(name)
        equal_number = isinstance(value, int | float) and value == default
        if not equal_number and repr(value) != repr(default):
            return False
    return True


def _converges(model: LogisticRegression, precision: float) -> bool:
    """Tell whether a logistic regression is asked to go all the way to its optimum."""
    return 0 < model.tol * cost_of(model) <= precision and model.max_iter >= MIN_ITERATIONS


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) > 0


class Gram(Plain):
    """Keep the samples' inner products, adding only the new genes' share as the gene set grows."""

    shares_gene_sets = True

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        super().__init__(models, X, n)
        self.gram = np.zeros((len(X), n))

    def grow(self, size: int) -> None:
        """Add the next genes to the Gram matrix."""
        added = self.X[:, self.size : size].astype(float)
        self.gram[: self.n] += added[: self.n] @ added[: self.n].T
        self.gram[self.n :] += added[self.n :] @ added[: self.n].T
        super().grow(size)


class LinearSVM(Gram):
    """A linear SVM sees the data only through their inner products."""

    solver = "gram_matrix"

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        super().__init__([clone(model).set_params(kernel="precomputed") for model in models], X, n)

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take SVC with a linear kernel when only C is tuned."""
        if type(model) is not SVC or not _sets_only(model, SVM_SETTINGS):
            return False
        return model.kernel == "linear" and model.tol <= SVM_TOLERANCE and varied <= {"C"}

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit each setting, except a larger C after one that constrained nothing."""
        known, unknown = self.gram[train].take(train, axis=1), self.gram[new].take(train, axis=1)
        calls: list[Calls] = []
        settled_from = np.inf  # any C from here up has the last fit's solution
        for model in (self.models[i] for i in which):
            if settled_from <= model.C < np.inf:
                calls.append(calls[-1])
                continue
            model.fit(known, y)
            calls.append(_calls(model, unknown, scores))
            converged = model.fit_status_ == 0
            settled_from = model.C if converged and not held_back_by_cost(model) else np.inf
        return calls


class RidgeLogistic(Gram):
    """Ridge weights lie in the span of the training samples, so that span can stand in for the genes."""

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take logistic regression with a pure L2 penalty and L-BFGS, if it is run to convergence."""
        if type(model) is not LogisticRegression or not _sets_only(model, RIDGE_SETTINGS):
            return False
        return model.solver in ("lbfgs", "auto") and _converges(model, RIDGE_PRECISION)

    def grow(self, size: int) -> None:
        """Rotate the samples into that span, once there are more genes than samples."""
        super().grow(size)
        self.solver = Plain.solver
        if size > self.n:
            factor, pivots, rank, _ = dpstrf(self.gram[: self.n], lower=1)
            if rank:
                known = self.gram[:, pivots[:rank] - 1]
                self.features = solve_triangular(factor[:rank, :rank], known.T, lower=True).T
                self.solver = "sample_span"


class Lasso(Plain):
    """Start each L1 fit from the same fold's solution on the previous gene set, or for the previous C."""

    solver = "lasso_path"
    shares_gene_sets = True

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        super().__init__(models, X, n)
        self.genes = lasso.with_intercept(X[:n])
        self.costs = [model.C if type(model) is lasso.LassoLogistic else cost_of(model.estimator) for model in models]
        self.solutions: dict[bytes, dict[int, np.ndarray]] = {}

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take `LassoLogistic`, or the same model by liblinear if that is run to convergence."""
        if type(model) is lasso.LassoLogistic:
            return 0 < model.C < np.inf
        if type(model) is not OneVsRestClassifier or type(model.estimator) is not LogisticRegression:
            return False
        logistic = model.estimator
        if logistic.solver != "liblinear" or not _sets_only(logistic, LIBLINEAR_SETTINGS):
            return False
        penalty = getattr(logistic, "penalty", "deprecated")  # where it is given, it overrules l1_ratio
        is_l1 = penalty == "l1" or (penalty == "deprecated" and logistic.l1_ratio == 1)
        return is_l1 and _converges(logistic, LASSO_PRECISION)

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Solve for each C in turn."""
        # Rows outside the fold stay in the matrix, at a cost of 0.
        codes = np.zeros(self.n, int)
        codes[train] = y
        signs = lasso.class_signs(codes)
        in_fold = np.zeros(signs.shape)
        in_fold[:, train] = 1

        solutions = self.solutions.setdefault(train.tobytes(), {})
        calls: list[Calls] = []
        for i in which:
            weights = np.zeros((len(signs), self.size + 1))
            if solutions:
                start = solutions[min(solutions, key=lambda other: abs(other - i))]
                weights[:, : start.shape[1]] = start
            lasso.solve(self.genes[: self.size + 1], signs, in_fold * self.costs[i], weights)
            solutions[i] = weights

            used = np.flatnonzero(weights[:, 1:].any(axis=0))
            log_odds = self.X[np.ix_(new, used)] @ weights[:, used + 1].T + weights[:, 0]
            predicted = log_odds.argmax(axis=1) if len(signs) > 1 else (log_odds[:, 0] > 0).astype(int)
            calls.append((predicted, lasso.probabilities(log_odds)))
        return calls


class Ensemble(Plain):
    """The largest forest or boosted ensemble contains every smaller one."""

    solver = "first_trees"

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take a random forest or XGBoost's boosted trees when only the number of trees is tuned."""
        kind = type(model)
        if kind is RandomForestClassifier:
            honoured = FOREST_SETTINGS
        elif f"{kind.__module__}.{kind.__name__}" in BOOSTERS:
            honoured = BOOSTER_SETTINGS
        else:
            return False
        return varied == {"n_estimators"} and _is_count(model.n_estimators) and _sets_only(model, honoured)

    def grow(self, size: int) -> None:
        """Lay the data out as trees read them: in single precision, one gene after another."""
        super().grow(size)
        self.genes = np.ascontiguousarray(self.features.T, np.float32)

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit once, and predict with the first trees only."""
        known, unknown = self.genes.take(train, axis=1).T, self.genes.take(new, axis=1).T
        counts = [self.models[i].n_estimators for i in which]
        model = clone(self.models[which[np.argmax(counts)]]).fit(known, y)
        if isinstance(model, RandomForestClassifier):
            totals = np.cumsum([tree.predict_proba(unknown, check_input=False) for tree in model.estimators_], 0)
            chances = [totals[count - 1] / count for count in counts]
        else:
            chances = [model.predict_proba(unknown, iteration_range=(0, count)) for count in counts]
        return [(chance.argmax(axis=1), chance) for chance in chances]


class Network(Plain):
    """A neural network, alone or at the end of a Pipeline whose earlier steps are not tuned."""

    solver = "fused_adam"

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take MLPClassifier with its default activation and solver."""
        if type(model) is Pipeline:
            last = f"{model.steps[-1][0]}__"
            if len(model) == 1 or not all(name.startswith(last) for name in varied):
                return False
            model = model[-1]
        if type(model) is not MLPClassifier or not _sets_only(model, NETWORK_SETTINGS):
            return False

        # Settings out of range are left for scikit-learn to refuse.
        counts = [*np.atleast_1d(model.hidden_layer_sizes), model.max_iter, model.n_iter_no_change]
        if model.batch_size != "auto":
            counts.append(model.batch_size)
        in_range = model.alpha >= 0 and model.tol >= 0 and model.learning_rate_init > 0
        return in_range and all(map(_is_count, counts)) and isinstance(model.random_state, Integral)

    def grow(self, size: int) -> None:
        """Lay the data out as batches read them, one sample after another."""
        super().grow(size)
        self.features = np.ascontiguousarray(self.features)

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit the earlier steps once, and then each network."""
        known, unknown = self._rows(train, new)
        nets = [self.models[i] for i in which]
        if type(nets[0]) is Pipeline:
            steps = clone(nets[0][:-1])
            nets = [net[-1] for net in nets]
            known = check_array(steps.fit_transform(known, y))
            unknown = check_array(steps.transform(unknown))
        if known.dtype != np.float32:
            known = known.astype(float, copy=False)

        calls: list[Calls] = []
        for net in nets:
            probabilities = network.fit_predict(net, known, y, unknown)
            assert_all_finite(probabilities)
            calls.append((probabilities.argmax(axis=1), probabilities))
        return calls


def shortcut_for(models: list[Any], varied: set[str]) -> type[Plain]:
    """Choose the quickest way that suits every setting to be tried."""
    if makes_folds(models):
        return Plain
    for way in (LinearSVM, RidgeLogistic, Lasso, Ensemble, Network):
        try:
            if all(way.suits(model, varied) for model in models):
                return way
        except TypeError:  # a setting of the wrong type, which the classifier itself explains best
            break
    return Plain
