"""What the classifiers share: checked input, genes matched by name, and labels of any kind."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from xnorm.expression import Expression, ExpressionLike
from xnorm.genes import match_features
from xnorm.matrix import Matrix, PerSample, first_few, group_codes, refuse_missing_values

SMALLEST_SCORE = 1e-300  # keeps a sample that no class scores from dividing by zero


class Classifier(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers.

    A subclass fills two hooks. ``_fit(values, classes)`` gets a samples x genes array without
    missing values, and each sample's class as 0, 1, 2... ``_scores(values)`` gets the training genes
    in the training order, and returns one column per class; the largest is the prediction.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of their numbers.
    genes_ : Index
        The training genes.
    """

    def fit(self, X: ExpressionLike, y: PerSample | str) -> Self:
        """Learn from the training data.

        Parameters
        ----------
        X : Cohort, DataFrame or array, samples x genes
        y : one label per sample, or the name of a Cohort's label column
            With a column's name, samples without a label are left out.
        """
        values, classes = self._start(X, y)
        self._fit(values, classes)
        return self

    def predict(self, X: ExpressionLike) -> np.ndarray:
        """Return each sample's class."""
        scores = self.class_scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def class_scores(self, X: ExpressionLike) -> np.ndarray:
        """Return one score for each sample and class; higher is more likely."""
        return self._scores(self._match(X))

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        raise NotImplementedError

    def _scores(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _start(self, X: ExpressionLike, y: PerSample | str) -> tuple[np.ndarray, np.ndarray]:
        """Check the training data, note their genes and classes, and return their values and class numbers."""
        training = Expression(X)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, str):
            labels = training.labels(y)
            training = training.rows(labels.notna().to_numpy())
            y = labels.dropna()
        refuse_missing_values(training.matrix, training.values)
        self.genes_ = training.genes
        self.n_features_in_ = len(self.genes_)
        self.named_ = isinstance(training.matrix, pd.DataFrame)
        return training.values, self._note_classes(y, training.matrix)

    def _note_classes(self, y: PerSample, X: Matrix) -> np.ndarray:
        """Set ``classes_``, and return each sample's position in it."""
        if not isinstance(y, pd.Series):
            y = column_or_1d(y, warn=True)
        classes, names = group_codes(y, X, "y")
        self.classes_ = np.array(names.tolist())
        check_classification_targets(self.classes_[classes])
        if len(names) < 2:
            raise ValueError(f"Training needs two or more classes, but got one class: {first_few(names)}.")
        return classes

    def _match(self, X: ExpressionLike) -> np.ndarray:
        """Return new data's values for the training genes. Their other genes may hold anything."""
        check_is_fitted(self)
        matrix = Expression.matrix_of(X)
        if not isinstance(matrix, pd.DataFrame):
            matrix = Expression(matrix).values
        match = match_features(self, self.genes_, self.named_, matrix)
        match.require_all()
        if not match.in_same_order:
            matrix = pd.DataFrame(matrix).iloc[:, match.columns]
        new = Expression(matrix)
        refuse_missing_values(new.matrix, new.values)
        return new.values


class MarginClassifier(Classifier):
    """A classifier whose scores are decision values."""

    def decision_function(self, X: ExpressionLike) -> np.ndarray:
        """Return one score per class; with two classes, one score that is positive for the second."""
        scores = self.class_scores(X)
        if scores.shape[1] == 2:
            return scores[:, 1] - scores[:, 0]
        return scores


class ShareClassifier(Classifier):
    """A classifier whose scores are counts or votes."""

    def predict_proba(self, X: ExpressionLike) -> np.ndarray:
        """Return each class's share of the score."""
        scores = self.class_scores(X) + SMALLEST_SCORE
        return scores / scores.sum(axis=1, keepdims=True)


def two_columns(margin: np.ndarray) -> np.ndarray:
    """Spread a two-class decision value over one column per class; leave others as they are."""
    if margin.ndim == 1:
        return np.column_stack([-margin, margin]) / 2
    return margin


def seeded(model: Any, seed: int) -> Any:
    """Copy a model with its unset seeds fixed, and with one thread, since the work is shared out already."""
    model = clone(model)
    parameters = model.get_params()
    for name, value in parameters.items():
        step_name, _, option = name.rpartition("__")
        is_xgboost = hasattr(parameters.get(step_name, model), "get_booster")  # it takes all cores by default
        if option == "n_jobs" and (value is not None or is_xgboost):
            model.set_params(**{name: 1})
        elif option == "random_state" and value is None:
            model.set_params(**{name: seed})
    return model
