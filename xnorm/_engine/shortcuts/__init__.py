"""Fit one classifier over nested gene sets, folds and settings, sharing what they have in common.

`PlainSolver` fits every model from scratch. Each subclass, in a file of its own, gives the same
predictions for one kind of classifier, up to solver tolerance.
"""

from sklearn.base import BaseEstimator

from xnorm._engine.inner_folds import makes_folds
from xnorm._engine.shortcuts.lasso_path import LassoPathSolver
from xnorm._engine.shortcuts.linear_svm import LinearSVMSolver
from xnorm._engine.shortcuts.network import NetworkSolver
from xnorm._engine.shortcuts.plain import PlainSolver
from xnorm._engine.shortcuts.ridge import RidgeSolver
from xnorm._engine.shortcuts.trees import TreeSolver

SHORTCUTS = (LinearSVMSolver, RidgeSolver, LassoPathSolver, TreeSolver, NetworkSolver)


def shortcut_for(models: list[BaseEstimator], tuned: set[str]) -> type[PlainSolver]:
    """Choose the solver that suits all ``models``, which differ in the parameters named in ``tuned``."""
    if makes_folds(models):
        return PlainSolver
    for solver in SHORTCUTS:
        try:
            if all(solver.suits(model, tuned) for model in models):
                return solver
        except TypeError:  # a setting of the wrong type, which the classifier itself explains best
            break
    return PlainSolver
