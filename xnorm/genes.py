"""Match genes between datasets. Every model, normalizer and command does so through `match_genes`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from xnorm.gene_ids import GeneId, Route, are_mouse_case, are_probes, identify
from xnorm.matrix import first_few

MIN_COVERAGE = 0.5  # of the training genes, for a method that can do without the rest
EXAMINED_IDS = 1000  # are enough to tell what kind a dataset's ids are


@dataclass(frozen=True, repr=False)
class GeneMatch:
    """Where some wanted genes are among a dataset's own. It prints as a summary.

    Attributes
    ----------
    wanted, available : Index
    columns : array of int
        Each wanted gene's position in ``available``, or -1 if it is absent.
    routes : array of int
        The `Route` by which each was found.
    """

    wanted: pd.Index
    available: pd.Index
    columns: np.ndarray
    routes: np.ndarray

    @property
    def found(self) -> np.ndarray:
        """Whether each wanted gene is present."""
        return self.columns >= 0

    @property
    def absent(self) -> pd.Index:
        """The wanted genes that the dataset lacks."""
        return self.wanted[~self.found]

    @property
    def renamed(self) -> pd.Series:
        """The dataset's own id for each wanted gene that it has under another."""
        differs = self.found & (self.routes != Route.EXACT)
        return pd.Series(self.available[self.columns[differs]], index=self.wanted[differs], dtype=object)

    @property
    def coverage(self) -> float:
        """The share of the wanted genes that are present."""
        return float(self.found.mean())

    @property
    def is_exact(self) -> bool:
        """Whether every wanted gene is present under the same id."""
        return bool(self.found.all() and not self.routes.any())

    @property
    def in_same_order(self) -> bool:
        """Whether the dataset has exactly the wanted ids, in their order."""
        return not self.routes.any() and np.array_equal(self.columns, np.arange(len(self.available)))

    def take(self, values: np.ndarray) -> np.ndarray:
        """Return the dataset's samples x genes values for the wanted genes, with NaN for absent ones."""
        if self.in_same_order:
            return values
        taken = values[:, self.columns]
        taken[:, ~self.found] = np.nan
        return taken

    def describe(self, by_importance: pd.Index | None = None) -> str:
        """Count the genes that matched by each route, and name absent ones: of ``by_importance``, the first few."""
        counts = np.bincount(self.routes[self.found], minlength=len(Route))
        by_route = ", ".join(f"{counts[route]:,} by {route.words}" for route in Route if counts[route])
        text = f"{self.found.sum():,} of {len(self.wanted):,} genes matched"
        if by_route:
            text += f": {by_route}"
        if by_importance is None:
            absent = self.absent
            heading = "Absent"
        else:
            absent = by_importance[by_importance.isin(self.absent)]
            heading = "Important genes that are absent"
        if len(absent):
            text += f". {heading}: {first_few(absent, 10)}"
        return text

    def __repr__(self) -> str:
        return self.describe() + "."

    def require_all(self) -> None:
        """Refuse a dataset that lacks any training gene."""
        if not self.found.any():
            self.require_most()
        if not self.found.all():
            raise ValueError(f"The new data lack {len(self.absent):,} training gene(s): {first_few(self.absent)}.")

    def require_most(self) -> None:
        """Refuse a dataset that lacks more than half of the training genes."""
        if self.coverage < MIN_COVERAGE:
            raise ValueError(
                f"The new data hold {self.found.sum():,} of the {len(self.wanted):,} training genes "
                f"({self.coverage:.0%}); at least {MIN_COVERAGE:.0%} are needed. Training genes read "
                f"{first_few(self.absent, 3)}; new ones read {first_few(self.available, 3)}. "
                f"{why_unmatched([self.wanted, self.available])}"
            )


def match_genes(wanted: pd.Index, available: pd.Index) -> GeneMatch:
    """Find genes among those of a dataset, whatever kind of id either side uses.

    Equal ids match first. The rest match if HGNC says that they name the same gene, or if they
    hold the same Ensembl id or name. No column serves two genes, and a gene that two ids of one
    side name equally well stays unmatched.

    Examples
    --------
    >>> match = match_genes(pd.Index(["ESR1", "KNTC2", "AR"]), pd.Index(["NDC80", "ESR1"]))
    >>> match.columns.tolist()
    [1, 0, -1]
    >>> match
    2 of 3 genes matched: 1 by the same id, 1 by previous symbol. Absent: 'AR'.
    """
    routes = np.full(len(wanted), Route.EXACT)
    if available.equals(wanted):
        return GeneMatch(wanted, available, np.arange(len(wanted)), routes)

    columns = available.get_indexer(wanted)
    unmatched = np.flatnonzero(columns < 0)
    is_spare = np.ones(len(available), bool)
    is_spare[columns[columns >= 0]] = False
    spare = np.flatnonzero(is_spare)
    if len(unmatched) and len(spare):
        in_wanted, in_spare, pair_routes = _pair_up(tuple(wanted[unmatched].tolist()), tuple(available[spare].tolist()))
        columns[unmatched[in_wanted]] = spare[in_spare]
        routes[unmatched[in_wanted]] = pair_routes
    return GeneMatch(wanted, available, columns, routes)


@lru_cache(maxsize=16)  # a model meets the same ids in call after call
def _pair_up(wanted_ids: tuple[Hashable, ...], spare_ids: tuple[Hashable, ...]) -> np.ndarray:
    """Pair the ids that name the same gene. Return three rows: their positions on each side, and the routes."""
    wanted = dict(enumerate(identify(wanted_ids)))
    spare = dict(enumerate(identify(spare_ids)))
    pairs = []
    for key in ("symbol", "ensembl", "name"):
        spare_by_key = _best_for_each(key, spare)
        for value, position in _best_for_each(key, wanted).items():
            column = spare_by_key.get(value)
            if position is not None and column is not None:
                least_sure_route = max(wanted.pop(position).route, spare.pop(column).route)
                pairs += [position, column, least_sure_route.value]
        # Only genes that HGNC does not list go on to the weaker keys.
        wanted = {position: gene for position, gene in wanted.items() if gene.symbol is None}
        spare = {position: gene for position, gene in spare.items() if gene.symbol is None}
    return np.array(pairs, dtype=int).reshape(-1, 3).T


def _best_for_each(key: str, genes: dict[int, GeneId]) -> dict[Hashable, int | None]:
    """For each value of a `GeneId` field, return the position of the id that has it by the surest route.

    If two ids are equally sure, it is None.
    """
    best: dict[Hashable, int | None] = {}
    best_routes: dict[Hashable, Route] = {}
    for position, gene in genes.items():
        value = getattr(gene, key)
        if value not in best or gene.route < best_routes[value]:
            best[value] = position
            best_routes[value] = gene.route
        elif gene.route == best_routes[value]:
            best[value] = None
    best.pop(None, None)
    return best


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
    """Return the genes of the first list that all the others have, under its ids and in its order."""
    shared = np.ones(len(gene_lists[0]), bool)
    for other in gene_lists[1:]:
        shared &= match_genes(gene_lists[0], other).found
    return gene_lists[0][shared]


def why_unmatched(gene_lists: Sequence[pd.Index]) -> str:
    """Name the likely reason why datasets share few genes or none, and the remedy."""
    examples = [genes[:: len(genes) // EXAMINED_IDS + 1] for genes in gene_lists]
    if len({are_probes(genes) for genes in examples}) > 1:
        return "One side has array probes, which need their platform's annotation: pass it as gene_map (--gene-map)."
    if len({are_mouse_case(genes) for genes in examples}) > 1:
        return (
            "One side has symbols in mouse case, as of another species. To take them for the human genes of "
            "that spelling, read it with human_symbols=True (--human-symbols)."
        )
    if len({_are_other_species(genes) for genes in examples}) > 1:
        return "One side has Ensembl ids of another species. Map them to orthologues with gene_map (--gene-map)."
    if all(_are_human_genes(genes) for genes in examples):
        return "Both sides name human genes, but other ones. Fit on the genes that they share."
    return (
        "Check that genes are in columns, and map probe numbers, transcripts or other ids to genes with gene_map "
        "(--gene-map), or fit on the shared genes."
    )


def _are_other_species(genes: pd.Index) -> bool:
    foreign = [gene.ensembl is not None and not gene.ensembl.startswith("ENSG0") for gene in identify(genes)]
    return sum(foreign) > len(genes) / 2


def _are_human_genes(genes: pd.Index) -> bool:
    return sum(gene.symbol is not None for gene in identify(genes)) > len(genes) / 2
