"""What every normalizer shares: input checks, genes matched by name, and freezing."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xnorm.matrix import Matrix, as_values, first_few, gene_names, like

MIN_COVERAGE = 0.5
MIN_COHORT = 3


class GeneWarning(UserWarning):
    """Some genes were absent or left as they were. ``genes`` lists them all."""

    def __init__(self, message: str, genes: Any = ()) -> None:
        super().__init__(message)
        self.genes = list(genes)


def warn_genes(genes: pd.Index, what: str) -> None:
    """Tell the user what happened to some genes, if there are any."""
    if len(genes):
        warnings.warn(GeneWarning(f"{len(genes):,} gene(s) {what}: {first_few(genes)}.", genes), stacklevel=4)


@contextmanager
def expecting_constant_genes() -> Iterator[None]:
    """Silence `GeneWarning` in a loop that would repeat it many times. Also works as a decorator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GeneWarning)
        yield


def check_coverage(known: pd.Index, new: pd.Index) -> pd.Index:
    """Return the training genes that new data lack, and refuse if that is more than half."""
    absent = known[new.get_indexer(known) < 0]
    if len(absent) > (1 - MIN_COVERAGE) * len(known):
        raise ValueError(
            f"The new data hold {len(known) - len(absent):,} of the {len(known):,} training genes "
            f"({1 - len(absent) / len(known):.0%}); at least {MIN_COVERAGE:.0%} are needed. Training genes "
            f"read {first_few(absent, 3)}; new ones read {first_few(new, 3)}. Use the same kind of id with "
            "genes in columns, or fit on the shared genes."
        )
    return absent


class Normalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of the normalizers.

    A subclass fills ``_apply``, and ``_fit`` if it learns from the training data. A method
    that needs a whole cohort also fills ``_measure``, whose result `adapt` can freeze. These
    hooks get checked float arrays with the training genes in the training order.

    New data are matched to the training genes by name. Extra genes are dropped. Absent genes
    come back as gaps, with a `GeneWarning`; data lacking more than half are refused.

    Attributes
    ----------
    genes_ : Index
        The training genes.
    """

    @property
    def needs(self) -> str:
        """What ``transform`` must be given: one ``sample``, a whole ``cohort``, or ``pooled`` data."""
        return "sample"

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Learn from the training data, samples x genes. ``y`` is ignored."""
        self._fit(self._start(X))
        return self

    def fit_transform(self, X: Matrix, y: Any = None) -> Matrix:
        """Learn from the training data and return them normalized."""
        return like(self._fit_apply(self._start(X)), X)

    def transform(self, X: Matrix) -> Matrix:
        """Normalize new data, and return the training genes in the training order."""
        X, values = self._match(X)
        if self.needs == "cohort" and self.frozen_ is None:
            self._require_cohort(values)
        return like(self._apply(values), X)

    def adapt(self, X: Matrix) -> Self:
        """Freeze a cohort method on unlabelled calibration samples from the new platform.

        Later calls of `transform` reuse their statistics, so they work on a single sample.
        Methods that need only one sample have nothing to freeze. `fit` undoes this.
        """
        values = self._match(X)[1]
        if self.needs == "cohort":
            self._require_cohort(values)
            self.frozen_ = self._measure(values)
        return self

    def _fit(self, values: np.ndarray) -> None:
        pass

    def _measure(self, values: np.ndarray) -> Any:
        raise NotImplementedError

    def _apply(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fit_apply(self, values: np.ndarray) -> np.ndarray:
        self._fit(values)
        return self._apply(values)

    def _check(self, X: Matrix, values: np.ndarray) -> None:
        """Refuse data that this method cannot take; ``X`` supplies names for the message."""

    def _statistics(self, values: np.ndarray) -> Any:
        return self._measure(values) if self.frozen_ is None else self.frozen_

    def _start(self, X: Matrix) -> np.ndarray:
        values = as_values(X)
        self._check(X, values)
        if self.needs == "cohort":
            self._require_cohort(values)
        self.genes_, self.n_features_in_ = gene_names(X), values.shape[1]
        self.named_, self.frozen_ = isinstance(X, pd.DataFrame), None
        return values

    def _match(self, X: Matrix) -> tuple[Matrix, np.ndarray]:
        check_is_fitted(self)
        values = as_values(X)
        self._check(X, values)
        if self.named_ and isinstance(X, pd.DataFrame) and not X.columns.equals(self.genes_):
            absent = check_coverage(self.genes_, X.columns)
            coverage = 1 - len(absent) / len(self.genes_)
            warn_genes(absent, f"are absent from the new data (coverage {coverage:.1%}) and come back as gaps")
            places = X.columns.get_indexer(self.genes_)
            values = values[:, places]
            values[:, places < 0] = np.nan
            X = pd.DataFrame(values, index=X.index, columns=self.genes_, copy=False)
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Use DataFrames to match genes by name."
            )
        return X, values

    def _require_cohort(self, values: np.ndarray) -> None:
        if len(values) < MIN_COHORT:
            raise ValueError(
                f"{type(self).__name__} estimates from a cohort and needs at least {MIN_COHORT} samples, but "
                f"got {len(values)} sample(s). Freeze it on a calibration cohort with .adapt(X), or use a "
                "method that works on one sample: QuantileNormalizer, NormalScores, Ranks, "
                "ReferenceQuantileNormalizer, ControlGeneNormalizer, MinMax, LogCPM or TMM."
            )

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The training genes, under scikit-learn's name for them."""
        if not self.named_ or self.genes_.inferred_type != "string":
            raise AttributeError("The training data had no gene names.")
        return self.genes_.to_numpy(dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class AxisNormalizer(Normalizer):
    """A method that works within each sample or within each gene, as ``within`` says."""

    within: str

    @property
    def needs(self) -> str:
        """One sample when working within samples, and a cohort when working within genes."""
        if self.within not in ("sample", "gene"):
            raise ValueError(f"within must be 'sample' or 'gene', not {self.within!r}.")
        return "sample" if self.within == "sample" else "cohort"

    def _lines(self, values: np.ndarray) -> np.ndarray:
        """Turn the matrix so that the method works along rows, or turn it back."""
        return values if self.within == "sample" else values.T
