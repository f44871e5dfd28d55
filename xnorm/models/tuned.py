"""The usual classifiers, with settings that suit thousands of genes."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

from xnorm.models.lasso import LassoLogistic
from xnorm.models.logistic import cost_grid, ridge_logistic


class BalancedXGBClassifier(XGBClassifier):
    """XGBoost with every class given the same total weight."""

    def fit(self, X: Any, y: Any, **options: Any) -> Self:  # type: ignore[override]
        """Fit with weights inverse to the class sizes."""
        super().fit(X, y, sample_weight=compute_sample_weight("balanced", np.asarray(y)), **options)
        return self


def tuned_classifiers(folds: int = 10, balanced: bool = False, trees: int = 100, epochs: int = 50) -> dict[str, Any]:
    """Return six classifiers, each in a grid search on balanced accuracy.

    Parameters
    ----------
    folds : int
        Folds for tuning.
    balanced : bool
        Weight the classes equally in the SVM and XGBoost.
    trees : int
        The largest ensemble; half as many trees are tried too.
    epochs : int
        The most passes that the neural network makes over the data.

    Returns
    -------
    dict of GridSearchCV
        ``SVM`` (linear), ``LASSO`` (L1 logistic, one class against the rest), ``LR`` (ridge
        logistic), ``RF``, ``XGB`` and ``MLP``. XGBoost needs the labels 0, 1, 2...; `sweep` sees to that.
    """
    boosting = BalancedXGBClassifier if balanced else XGBClassifier
    sizes = {"n_estimators": [trees // 2, trees]}
    grids = {
        "SVM": (
            SVC(kernel="linear", class_weight="balanced" if balanced else None, max_iter=100_000),
            {"C": [0.001, 0.01, 1.0]},
        ),
        "LASSO": (LassoLogistic(), {"C": [0.1, 1.0, 10.0]}),
        # At the default tolerance, the result depends on where the solver happens to stop.
        "LR": (ridge_logistic(max_iter=1000, tol=1e-6), cost_grid([0.001, 0.03, 1.0])),
        "RF": (RandomForestClassifier(trees), sizes),
        "XGB": (boosting(n_estimators=trees, max_bin=16, max_depth=3, colsample_bytree=0.1, learning_rate=0.2), sizes),
        "MLP": (
            # Uncentred inputs stall a network. The scaler learns from training data, so it hides no platform shift.
            Pipeline(
                [("scale", StandardScaler()), ("net", MLPClassifier((32,), alpha=1.0, max_iter=epochs, batch_size=32))]
            ),
            {"net__alpha": [0.01, 1.0]},
        ),
    }
    return {name: GridSearchCV(*grid, scoring="balanced_accuracy", cv=folds) for name, grid in grids.items()}
