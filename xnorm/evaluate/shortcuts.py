"""Fit one classifier over nested gene sets, folds and settings, sharing what they have in common.

`Plain` fits every model from scratch. Each subclass gives the same predictions for one kind of
classifier, up to solver tolerance, and `shortcut_for` picks among them.
"""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from xnorm.models import lasso, network
from xnorm.models.linear import held_back_by_cost

# Predicted positions among the fold's classes, and samples x classes scores if they were asked for.
Calls = tuple[np.ndarray, np.ndarray | None]


class Plain:
    """Fit each model from scratch on the first ``size`` columns.

    ``models`` are the settings to try. ``X`` holds ``n`` training rows and then the test rows.
    """

    shares_gene_sets = False

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        self.models, self.X, self.n, self.size = models, X, n, 0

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
        return [_calls(clone(self.models[i]).fit(known, y), unknown, scores) for i in which]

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
        return predicted, np.column_stack([-values, values]) if values.ndim == 1 else values
    return predicted, np.eye(len(model.classes_))[predicted]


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

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        super().__init__([clone(model).set_params(kernel="precomputed") for model in models], X, n)

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take SVC with a linear kernel when only C is tuned."""
        return type(model) is SVC and model.kernel == "linear" and varied <= {"C"}

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit each setting, except a larger C after one that constrained nothing."""
        known, unknown = self.gram[train].take(train, axis=1), self.gram[new].take(train, axis=1)
        calls: list[Calls] = []
        fitted = None
        for model in (self.models[i] for i in which):
            if fitted is not None and model.C >= fitted.C and not held_back_by_cost(fitted):
                calls.append(calls[-1])
            else:
                fitted = model.fit(known, y)
                calls.append(_calls(fitted, unknown, scores))
        return calls


class RidgeLogistic(Gram):
    """Ridge weights lie in the span of the training samples, so that span can stand in for the genes."""

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take logistic regression with a pure L2 penalty and the default solver."""
        return type(model) is LogisticRegression and model.solver == "lbfgs" and not model.l1_ratio

    def grow(self, size: int) -> None:
        """Rotate the samples into that span, once there are more genes than samples."""
        super().grow(size)
        if size > self.n:
            factor, pivots, rank, _ = dpstrf(self.gram[: self.n], lower=1)
            if rank:
                known = self.gram[:, pivots[:rank] - 1]
                self.features = solve_triangular(factor[:rank, :rank], known.T, lower=True).T


class Lasso(Plain):
    """Start each L1 fit from the same fold's solution on the previous gene set, or for the previous C."""

    shares_gene_sets = True

    def __init__(self, models: list[Any], X: np.ndarray, n: int) -> None:
        super().__init__(models, X, n)
        self.genes = np.ones((X.shape[1] + 1, n))  # row 0 is the intercept, which liblinear penalizes too
        self.genes[1:] = X[:n].T
        self.solutions: dict[bytes, dict[int, np.ndarray]] = {}

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take unweighted L1 logistic regression by liblinear, one class against the rest."""
        if type(model) is not OneVsRestClassifier or type(model.estimator) is not LogisticRegression:
            return False
        needed = {"l1_ratio": 1, "solver": "liblinear", "class_weight": None, "fit_intercept": True}
        return (needed | {"intercept_scaling": 1}).items() <= model.estimator.get_params().items()

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Solve for each C in turn."""
        classes = np.arange(y.max() + 1) if y.max() > 1 else np.array([1])
        signs, member = np.ones((len(classes), self.n)), np.zeros((len(classes), self.n))
        signs[:, train], member[:, train] = np.where(y == classes[:, None], 1, -1), 1
        solutions, calls = self.solutions.setdefault(train.tobytes(), {}), []
        for i in which:
            weights = np.zeros((len(classes), self.size + 1))
            if solutions:
                start = solutions[min(solutions, key=lambda other: abs(other - i))]
                weights[:, : start.shape[1]] = start
            lasso.solve(self.genes[: self.size + 1], signs, member * self.models[i].estimator.C, weights)
            solutions[i], used = weights, np.flatnonzero(weights[:, 1:].any(axis=0))
            margin = self.X[np.ix_(new, used)] @ weights[:, used + 1].T + weights[:, 0]
            margin = np.hstack([-margin, margin]) if len(classes) == 1 else margin
            chance = np.maximum(expit(margin), 1e-300)
            calls.append((margin.argmax(axis=1), chance / chance.sum(axis=1, keepdims=True)))
        return calls


class Ensemble(Plain):
    """The largest forest or boosted ensemble contains every smaller one."""

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take a random forest or XGBoost when only the number of trees is tuned."""
        boosted = hasattr(model, "get_booster") and model.booster in (None, "gbtree")
        plain = type(model) is RandomForestClassifier or (boosted and not model.num_parallel_tree)
        return plain and varied == {"n_estimators"}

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

    @staticmethod
    def suits(model: Any, varied: set[str]) -> bool:
        """Take MLPClassifier with its default activation and solver."""
        if type(model) is not Pipeline:
            return network.suits(model)
        last = f"{model.steps[-1][0]}__"
        return len(model) > 1 and network.suits(model[-1]) and all(name.startswith(last) for name in varied)

    def grow(self, size: int) -> None:
        """Lay the data out as batches read them, one sample after another."""
        super().grow(size)
        self.features = np.ascontiguousarray(self.features)

    def predict(self, train: np.ndarray, y: np.ndarray, new: np.ndarray, which: list[int], scores: bool) -> list[Calls]:
        """Fit the earlier steps once, and then each network."""
        (known, unknown), nets = self._rows(train, new), [self.models[i] for i in which]
        if type(nets[0]) is Pipeline:
            steps, nets = clone(nets[0][:-1]), [net[-1] for net in nets]
            known, unknown = np.asarray(steps.fit_transform(known, y)), np.asarray(steps.transform(unknown))
        known = known if known.dtype == np.float32 else known.astype(float, copy=False)
        chances = [network.fit_predict(net, known, y, unknown) for net in nets]
        return [(chance.argmax(axis=1), chance) for chance in chances]


def shortcut_for(models: list[Any], varied: set[str]) -> type[Plain]:
    """Choose the quickest way that suits every setting to be tried."""
    ways = (LinearSVM, RidgeLogistic, Lasso, Ensemble, Network, Plain)
    return next(way for way in ways if all(way.suits(model, varied) for model in models))
