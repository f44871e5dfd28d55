"""What every normalizer shares: input checks, genes matched by name, and freezing."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xnorm.expression import Expression, ExpressionLike
from xnorm.genes import match_features
from xnorm.matrix import Matrix, first_few, gene_names, sample_names, with_names_of
from xnorm.scale import landmarks

MIN_COHORT = 3

# Unlike a warning filter, this belongs to one thread, and so cannot silence another.
_constant_genes_expected = ContextVar("constant_genes_expected", default=False)


class GeneWarning(UserWarning):
    """Some genes were absent or left as they were. ``genes`` lists them all."""

    def __init__(self, message: str, genes: Any = ()) -> None:
        super().__init__(message)
        self.genes = list(genes)


def warn_genes(genes: pd.Index, what: str) -> None:
    """Tell the user what happened to some genes, if there are any."""
    if len(genes) and not _constant_genes_expected.get():
        warnings.warn(GeneWarning(f"{len(genes):,} gene(s) {what}: {first_few(genes)}.", genes), stacklevel=4)


@contextmanager
def expecting_constant_genes() -> Iterator[None]:
    """Silence `GeneWarning` in a loop that would repeat it many times. Also works as a decorator."""
    token = _constant_genes_expected.set(True)
    try:
        yield
    finally:
        _constant_genes_expected.reset(token)


class Normalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of the normalizers.

    A subclass fills ``_apply``, and ``_fit`` if it learns from the training data. A method
    that needs a whole cohort also fills ``_measure``, whose result `adapt` can freeze. These
    hooks get checked float arrays with the training genes in the training order.

    A Cohort brings its scale with it, and that of a bare matrix is inferred. The result is a
    matrix either way.

    New data are matched to the training genes by name. Extra genes are dropped. Absent genes
    come back as gaps, with a `GeneWarning`; data lacking more than half are refused.

    Attributes
    ----------
    genes_ : Index
        The training genes.
    scale_ : str
        The scale of the training data.
    """

    keeps_units = False  # whether the result still depends on the units that the data came in

    # The first format of saved models does not record these.
    scale_: Any = None
    calibration_landmarks_: np.ndarray | None = None

    @property
    def needs(self) -> str:
        """What ``transform`` must be given: one ``sample``, a whole ``cohort``, or ``pooled`` data."""
        return "sample"

    def fit(self, X: ExpressionLike, y: Any = None) -> Self:
        """Learn from the training data, samples x genes. ``y`` is ignored."""
        self._fit(self._start(X).values)
        return self

    def fit_transform(self, X: ExpressionLike, y: Any = None) -> Matrix:
        """Learn from the training data and return them normalized."""
        training = self._start(X)
        return with_names_of(self._fit_normalize(training), training.matrix)

    def transform(self, X: ExpressionLike) -> Matrix:
        """Normalize new data, and return the training genes in the training order."""
        new = self._match(X)
        if self.needs == "cohort" and self.frozen_ is None:
            self._require_cohort(new.values)
        if self.frozen_ is not None and self.calibration_landmarks_ is not None:
            name = f"{type(self).__name__}, once frozen,"
            new.require_units(self.calibration_scale_, self.calibration_landmarks_, name, "calibration")
        return with_names_of(self._normalize(new), new.matrix)

    def adapt(self, X: ExpressionLike) -> Self:
        """Freeze a cohort method on unlabelled calibration samples from the new platform.

        Later calls of `transform` reuse their statistics, so they work on a single sample.
        Methods that need only one sample have nothing to freeze. `fit` undoes this.
        """
        calibration = self._match(X)
        if self.needs == "cohort":
            self._require_cohort(calibration.values)
            self.frozen_ = self._freeze(calibration)
            self.calibration_scale_ = calibration.scale
            self.calibration_landmarks_ = landmarks(calibration.values)
        return self

    def output_scale(self, scale: str) -> str | None:
        """Return the scale on which data of this ``scale`` come out, or None if it must be inferred."""
        return None

    def _fit(self, values: np.ndarray) -> None:
        pass

    def _measure(self, values: np.ndarray) -> Any:
        raise NotImplementedError

    def _apply(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    # A method that depends on the scale of its input overrides these three instead.

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        self._fit(training.values)
        return self._normalize(training)

    def _freeze(self, calibration: Expression) -> Any:
        return self._measure(calibration.values)

    def _normalize(self, new: Expression) -> np.ndarray:
        return self._apply(new.values)

    def _check(self, data: Expression) -> None:
        """Refuse training or new data that this method cannot take."""

    def _check_new(self, new: Expression) -> None:
        """Refuse new data that do not go with the training data."""

    def _stated_scale(self, training: bool) -> str | None:
        """Return the scale that the method's own parameters give the training or the new data."""
        return getattr(self, "scale", None)

    def _training_scale(self) -> str:
        """Return the scale of values that were moved onto the training data. Counts do not stay whole."""
        return "linear" if self.scale_ == "counts" else self.scale_

    def _statistics(self, values: np.ndarray) -> Any:
        return self._measure(values) if self.frozen_ is None else self.frozen_

    def _start(self, X: ExpressionLike) -> Expression:
        training = Expression(X, self._stated_scale(training=True))
        self._check(training)
        if self.needs == "cohort":
            self._require_cohort(training.values)
        self.genes_ = gene_names(training.matrix)
        self.n_features_in_ = len(self.genes_)
        self.named_ = isinstance(training.matrix, pd.DataFrame)
        self.scale_ = training.scale
        self.frozen_ = None
        return training

    def _match(self, X: ExpressionLike) -> Expression:
        check_is_fitted(self)
        new = Expression(X, self._stated_scale(training=False))
        self._check(new)
        named = isinstance(new.matrix, pd.DataFrame)
        match = match_features(self, self.genes_, self.named_, new.matrix if named else new.values)
        match.require_most()
        warn_genes(match.absent, f"are absent from the new data (coverage {match.coverage:.1%}) and come back as gaps")
        if not match.in_same_order:
            values = match.take(new.values)
            new = new.with_values(pd.DataFrame(values, sample_names(new.matrix), self.genes_, copy=False), values)
        self._check_new(new)
        return new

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
