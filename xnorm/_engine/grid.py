"""The configurations of a sweep: normalizers x NDEG thresholds x selectors x DEG thresholds x classifiers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sklearn.base import BaseEstimator, clone

from xnorm.normalize.steps import steps_of

NDEG = "ndeg"  # a normalizer asks for the sweep's reference genes with reference_genes="ndeg"
NO_REFERENCE_GENES = 0.0  # the NDEG threshold that is recorded for any other normalizer


class Normalization(NamedTuple):
    """A normalizer's name, and the p-value above which a gene is one of its reference genes."""

    normalizer: str
    ndeg: float


@dataclass
class Grid:
    """The arguments of `sweep` that define its configurations."""

    normalizers: dict[str, BaseEstimator | None]
    selectors: dict[str, Callable]
    classifiers: dict[str, BaseEstimator]
    deg: list[float]
    ndeg: list[float]
    reference_selector: Callable

    @cached_property
    def normalizations(self) -> list[Normalization]:
        """Each normalizer once, or at every NDEG threshold if it takes reference genes."""
        normalizations = []
        for name, normalizer in self.normalizers.items():
            if any(_reference_gene_parameters(step) for step in steps_of(normalizer)):
                normalizations += [Normalization(name, threshold) for threshold in self.ndeg]
            else:
                normalizations.append(Normalization(name, NO_REFERENCE_GENES))
        return normalizations

    @property
    def configurations_per_classifier(self) -> int:
        """How many configurations each classifier has in one repeat."""
        return len(self.normalizations) * len(self.selectors) * len(self.deg)


def with_reference_genes(normalizer: BaseEstimator | None, genes: list) -> list[BaseEstimator]:
    """Return the normalizer's steps, unfitted and with the reference genes filled in."""
    steps = []
    for step in steps_of(normalizer):
        settings = dict.fromkeys(_reference_gene_parameters(step), genes)
        steps.append(clone(step).set_params(**settings))
    return steps


def _reference_gene_parameters(step: BaseEstimator) -> list[str]:
    """Name the parameters, at any depth, by which a step asks for the sweep's reference genes."""
    names = []
    for name, value in step.get_params().items():
        if name.endswith("reference_genes") and isinstance(value, str) and value == NDEG:
            names.append(name)
    return names
