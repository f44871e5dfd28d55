"""Match genes between datasets. Every model, normalizer and command does so through `match_genes`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xnorm.matrix import first_few

MIN_COVERAGE = 0.5  # of the training genes, for a method that can do without the rest


@dataclass(frozen=True)
class GeneMatch:
    """Where some wanted genes are among a dataset's own.

    Attributes
    ----------
    wanted, available : Index
    columns : array of int
        Each wanted gene's position in ``available``, or -1 if it is absent.
    """

    wanted: pd.Index
    available: pd.Index
    columns: np.ndarray

    @property
    def found(self) -> np.ndarray:
        """Whether each wanted gene is present."""
        return self.columns >= 0

    @property
    def absent(self) -> pd.Index:
        """The wanted genes that the dataset lacks."""
        return self.wanted[~self.found]

    @property
    def coverage(self) -> float:
        """The share of the wanted genes that are present."""
        return float(self.found.mean())

    @property
    def in_same_order(self) -> bool:
        """Whether the dataset has exactly the wanted genes, in their order."""
        return np.array_equal(self.columns, np.arange(len(self.available)))

    def take(self, values: np.ndarray) -> np.ndarray:
        """Return the dataset's samples x genes values for the wanted genes, with NaN for absent ones."""
        if self.in_same_order:
            return values
        taken = values[:, self.columns]
        taken[:, ~self.found] = np.nan
        return taken

    def require_all(self) -> None:
        """Refuse a dataset that lacks any training gene."""
        if not self.found.all():
            raise ValueError(f"The new data lack {len(self.absent):,} training gene(s): {first_few(self.absent)}.")

    def require_most(self) -> None:
        """Refuse a dataset that lacks more than half of the training genes."""
        if self.coverage < MIN_COVERAGE:
            raise ValueError(
                f"The new data hold {self.found.sum():,} of the {len(self.wanted):,} training genes "
                f"({self.coverage:.0%}); at least {MIN_COVERAGE:.0%} are needed. Training genes read "
                f"{first_few(self.absent, 3)}; new ones read {first_few(self.available, 3)}. Use the same kind of "
                "id with genes in columns, or fit on the shared genes."
            )


def match_genes(wanted: pd.Index, available: pd.Index) -> GeneMatch:
    """Find genes, by name, among those of a dataset.

    Examples
    --------
    >>> match = match_genes(pd.Index(["ESR1", "PGR", "AR"]), pd.Index(["AR", "ESR1"]))
    >>> match.columns.tolist(), match.absent.tolist()
    ([1, -1, 0], ['PGR'])
    """
    if available.equals(wanted):
        return GeneMatch(wanted, available, np.arange(len(wanted)))
    return GeneMatch(wanted, available, available.get_indexer(wanted))


def match_features(estimator: object, genes: pd.Index, named: bool, X: pd.DataFrame | np.ndarray) -> GeneMatch:
    """Match new data to an estimator's training ``genes``: by name if both have names, and otherwise by position."""
    if named and isinstance(X, pd.DataFrame):
        return match_genes(genes, X.columns)
    n_features = np.shape(X)[1]
    if n_features != len(genes):
        raise ValueError(
            f"X has {n_features} features, but {type(estimator).__name__} is expecting {len(genes)} features as "
            "input. Use DataFrames to match genes by name."
        )
    return match_genes(genes, genes)


def common_genes(gene_lists: Sequence[pd.Index]) -> pd.Index:
    """Return the genes of the first list that all the others have, in its order."""
    genes = gene_lists[0]
    for other in gene_lists[1:]:
        genes = genes[match_genes(genes, other).found]
    return genes
