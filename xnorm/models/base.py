"""What the classifiers share: checked input, genes matched by name, and labels of any kind."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from xnorm.matrix import Matrix, complete_values, first_few, gene_names, group_codes


class Classifier(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers.

    A subclass fills ``_fit(values, codes)`` and ``_scores(values)``, which gives one column
    per class, the largest of which is the prediction.

    Attributes
    ----------
    classes_ : array
    genes_ : Index
    """

    def fit(self, X: Matrix, y: Any) -> Self:
        """Learn from a samples x genes matrix and one class per sample."""
        self._fit(*self._start(X, y))
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """Return each sample's class."""
        scores = self.class_scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def class_scores(self, X: Matrix) -> np.ndarray:
        """Return one score for each sample and class; higher is more likely."""
        return self._scores(self._match(X))

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _scores(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _start(self, X: Matrix, y: Any) -> tuple[np.ndarray, np.ndarray]:
        values = complete_values(X)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        codes = self._note_classes(y, X)
        self.genes_, self.n_features_in_, self.named_ = gene_names(X), values.shape[1], isinstance(X, pd.DataFrame)
        return values, codes

    def _note_classes(self, y: Any, X: Matrix) -> np.ndarray:
        codes, classes = group_codes(y if isinstance(y, pd.Series) else column_or_1d(y, warn=True), X, "y")
        self.classes_ = np.array(classes.tolist())
        check_classification_targets(self.classes_[codes])
        if len(classes) < 2:
            raise ValueError(f"Training needs two or more classes, but got one class: {first_few(classes)}.")
        return codes

    def _match(self, X: Matrix) -> np.ndarray:
        check_is_fitted(self)
        if self.named_ and isinstance(X, pd.DataFrame) and not X.columns.equals(self.genes_):
            if len(absent := self.genes_.difference(X.columns)):
                raise ValueError(f"The new data lack {len(absent):,} training gene(s): {first_few(absent)}.")
            X = X[self.genes_]
        values = complete_values(X)
        self._check_width(values)
        return values

    def _check_width(self, values: np.ndarray) -> None:
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )


class MarginClassifier(Classifier):
    """A classifier whose scores are decision values."""

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Return one score per class; with two classes, one score that is positive for the second."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class ShareClassifier(Classifier):
    """A classifier whose scores are counts or votes."""

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return each class's share of the score."""
        scores = self.class_scores(X) + 1e-300
        return scores / scores.sum(axis=1, keepdims=True)


def two_columns(margin: np.ndarray) -> np.ndarray:
    """Spread a two-class decision value over one column per class; leave others as they are."""
    return np.column_stack([-margin, margin]) / 2 if margin.ndim == 1 else margin


def seeded(model: Any, seed: int) -> Any:
    """Copy a model with its unset seeds fixed, and with one thread, since the work is shared out already."""
    model = clone(model)
    parameters = model.get_params()
    for name, value in parameters.items():
        owner, _, option = name.rpartition("__")
        greedy = value is not None or hasattr(parameters.get(owner, model), "get_booster")  # XGBoost takes all cores
        if option == "n_jobs" and greedy:
            model.set_params(**{name: 1})
        elif option == "random_state" and value is None:
            model.set_params(**{name: seed})
    return model
