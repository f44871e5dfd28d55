"""The samples' inner products, on which the linear SVM and the ridge solver both work."""

import numpy as np
from sklearn.base import BaseEstimator

from xnorm._engine.shortcuts.plain import PlainSolver


class GramSolver(PlainSolver):
    """Keep the Gram matrix K = X X_train', all samples x training samples.

    K is a sum over genes, so a larger gene set adds only the terms of its new genes.
    """

    shares_gene_sets = True

    def __init__(self, models: list[BaseEstimator], X: np.ndarray, n_train: int) -> None:
        super().__init__(models, X, n_train)
        self.gram = np.zeros((len(X), n_train))

    def grow(self, size: int) -> None:
        """Add the next genes to the Gram matrix."""
        added_genes = self.X[:, self.size : size].astype(float)
        train = added_genes[: self.n_train]
        test = added_genes[self.n_train :]
        self.gram[: self.n_train] += train @ train.T  # on its own, BLAS computes only half of this product
        self.gram[self.n_train :] += test @ train.T
        super().grow(size)
