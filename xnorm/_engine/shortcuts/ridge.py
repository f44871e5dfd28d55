"""Ridge logistic regression on at most as many coordinates as there are training samples.

The weights lie in the span of the training samples, and a rotation changes neither the likelihood nor
the L2 penalty. With the Cholesky factorization L L' = X_train X_train', the coordinates of the samples in
an orthonormal basis of that span are

    Z = X X_train' inv(L')

and a fit on Z has the same optimum as a fit on the genes.
"""

from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from xnorm._engine.shortcuts.gram import GramSolver
from xnorm._engine.shortcuts.plain import PlainSolver
from xnorm._engine.shortcuts.settings import LOGISTIC_SETTINGS, converges, sets_only

HONOURED_SETTINGS = (*LOGISTIC_SETTINGS, "class_weight", "fit_intercept")
PRECISION = 1e-6  # the largest tol * C


class RidgeSolver(GramSolver):
    """Give the model Z in place of the genes."""

    @staticmethod
    def suits(model: BaseEstimator, tuned: set[str]) -> bool:
        """Take logistic regression with a pure L2 penalty and L-BFGS, if it is run to convergence."""
        if type(model) is not LogisticRegression or not sets_only(model, HONOURED_SETTINGS):
            return False
        return model.solver in ("lbfgs", "auto") and converges(model, PRECISION)

    def grow(self, size: int) -> None:
        """Rotate the samples into their span, once there are more genes than training samples."""
        super().grow(size)
        self.name = PlainSolver.name
        if size <= self.n_train:
            return

        # Pivoting leaves out samples that are combinations of others, such as duplicates.
        factor, pivots, rank, _ = dpstrf(self.gram[: self.n_train], lower=1)
        if rank == 0:
            return
        basis_samples = pivots[:rank] - 1  # LAPACK counts from 1
        inner_products = self.gram[:, basis_samples]
        self.features = solve_triangular(factor[:rank, :rank], inner_products.T, lower=True).T
        self.name = "sample_span"
