"""Check that a model asks for nothing that a shortcut would ignore."""

from collections.abc import Collection
from numbers import Integral

from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from xnorm.models.logistic import cost_of

LOGISTIC_SETTINGS = ("C", "alpha", "solver", "tol", "max_iter", "random_state", "n_jobs", "verbose")
MIN_ITERATIONS = 1000  # with fewer, a logistic regression may stop at its cap


def sets_only(model: BaseEstimator, honoured: Collection[str]) -> bool:
    """Tell whether every setting of a model, apart from the honoured ones, is at its default.

    Listing what is honoured, and not what is refused, also covers the settings of future releases.
    """
    defaults = type(model)().get_params()
    for name, value in model.get_params().items():
        if name in honoured:
            continue
        default = defaults.get(name)
        is_equal_number = isinstance(value, int | float) and value == default
        if not is_equal_number and repr(value) != repr(default):  # repr also compares arrays and NaN
            return False
    return True


def converges(model: LogisticRegression, precision: float) -> bool:
    """Tell whether a logistic regression is asked to go all the way to its optimum.

    Two solvers agree only if both reach it. How far short of it one stops grows with tol * C.
    """
    return 0 < model.tol * cost_of(model) <= precision and model.max_iter >= MIN_ITERATIONS


def is_count(value: object) -> bool:
    """Tell whether a setting is a whole number above 0."""
    return isinstance(value, Integral) and int(value) > 0
