"""Ridge logistic regression, and the one place that knows how scikit-learn spells its penalty."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

# scikit-learn 1.10 replaced C by alpha = 1 / C.
PENALTY = "alpha" if "alpha" in LogisticRegression().get_params() else "C"


def ridge_logistic(C: float = 1.0, **options: Any) -> LogisticRegression:
    """Return an unfitted logistic regression with an L2 penalty, on any supported scikit-learn.

    Parameters
    ----------
    C : float
        The cost of a training error. A smaller C shrinks the weights more.
    **options
        Other arguments of ``LogisticRegression``, such as ``class_weight``.
    """
    # The solver is named because scikit-learn's automatic choice may change without notice.
    settings = {"solver": "lbfgs", PENALTY: _penalty(C)}
    return LogisticRegression(**(settings | options))


def cost_grid(costs: list[float]) -> dict[str, list[float]]:
    """Return the grid that makes a search over ``LogisticRegression`` try these values of C."""
    return {PENALTY: [_penalty(C) for C in costs]}


def cost_of(model: LogisticRegression) -> float:
    """Return a model's C, whether it was given as C or as alpha; NaN if both were given."""
    settings = model.get_params()
    C = settings.get("C", "deprecated")
    alpha = settings.get("alpha", 1)
    if C == "deprecated":
        return 1 / alpha if alpha else np.inf
    return C if alpha == 1 else np.nan


def _penalty(C: float) -> float:
    if not C > 0:
        raise ValueError(f"C must be above 0, not {C}.")
    return 1 / C if PENALTY == "alpha" else C
