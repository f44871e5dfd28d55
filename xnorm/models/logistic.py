"""Ridge logistic regression, and the one place that knows how scikit-learn spells its penalty."""

from typing import Any

from sklearn.linear_model import LogisticRegression

# scikit-learn 1.10 replaced C by alpha = 1 / C.
TAKES_ALPHA = "alpha" in LogisticRegression().get_params()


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
    settings = {"solver": "lbfgs"} | penalty_setting(C) | options
    return LogisticRegression(**settings)


def penalty_setting(C: float) -> dict[str, float]:
    """Return the argument of ``LogisticRegression`` that stands for this cost."""
    if TAKES_ALPHA:
        return {"alpha": 1 / C}
    return {"C": C}
