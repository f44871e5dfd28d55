"""Check that the parts of a loaded model fit together, since the compiled loops trust their sizes."""

import math
from typing import Any

import numpy as np

from xnorm._kernels.moments import Moments
from xnorm._kernels.ranking import Ranked
from xnorm.models.normalized import NormalizedLinear
from xnorm.models.transfer import TransferClassifier
from xnorm.models.transfer.discriminant import TrainingSummary
from xnorm.normalize.catalog import make_normalizer
from xnorm.normalize.counts import TMM, LogCPM
from xnorm.normalize.genewise import MinMax, MomentMatcher
from xnorm.normalize.quantile import FeatureQuantileNormalizer, QuantileNormalizer
from xnorm.normalize.reference import ControlGeneNormalizer, ReferenceQuantileNormalizer
from xnorm.normalize.regression import RUV
from xnorm.normalize.tdm import TDM
from xnorm.scale import check_scale

ANY = -1  # a dimension of any length


def check_model(model: Any) -> None:
    """Raise an error that names the first part of a model that is absent, or of the wrong type, size or range."""
    _require(isinstance(model, TransferClassifier | NormalizedLinear), "model")
    _check_shared(model)
    check_scale(model.scale_)
    classes = model.classes_
    _require(isinstance(classes, np.ndarray) and classes.ndim == 1, "classes_")
    _require(len(np.unique(classes)) == len(classes) >= 2, "classes_")
    if isinstance(model, TransferClassifier):
        _check_transfer(model)
    else:
        _check_linear(model)


def _check_shared(estimator: Any) -> None:
    _require(isinstance(estimator.named_, bool), "named_")
    _require(estimator.genes_.is_unique, "genes")
    _require(estimator.n_features_in_ == len(estimator.genes_), "n_features_in_")


def _check_transfer(model: TransferClassifier) -> None:
    n_genes = len(model.genes_)
    n_classes = len(model.classes_)
    square = (n_classes, n_classes)
    _require(isinstance(model.summary_, TrainingSummary), "summary_")
    _check_arrays(model.summary_, gene_means=(n_genes,), gene_units=(n_genes,), within_class_sd=(n_genes,))
    _check_arrays(model.summary_, class_effects=(n_classes, n_genes), factor_loadings=(ANY, n_genes))
    _check_arrays(model, class_shares_=(n_classes,), class_centres_=square, covariance_=square)
    _require((model.summary_.gene_units > 0).all(), "gene_units")
    _require((model.class_shares_ > 0).all(), "class_shares_")


def _check_linear(model: NormalizedLinear) -> None:
    n_used = _check_columns(model)
    n_margins = len(model.classes_)
    if n_margins == 2:
        n_margins = 1
    _check_arrays(model, mean_=(n_used,), sd_=(n_used,), coef_=(n_margins, n_used), intercept_=(n_margins,))
    _require((model.sd_ > 0).all(), "sd_")

    unfitted = model.normalizer
    if unfitted == "none":
        unfitted = None
    elif isinstance(unfitted, str):
        unfitted = make_normalizer(unfitted)
    _require(type(model.normalizer_) is type(unfitted), "normalizer_")
    if unfitted is not None:
        for name, setting in unfitted.get_params().items():
            _require(np.array_equal(getattr(model.normalizer_, name), setting) or setting is None, name)
        _check_normalizer(model.normalizer_)


def _check_normalizer(normalizer: Any) -> None:
    """Check what a normalizer has learnt. NaN is in order here, for a gene without values."""
    _check_shared(normalizer)
    n_genes = len(normalizer.genes_)
    if isinstance(normalizer, LogCPM | TMM):
        _require(_is_number(normalizer.mean_size_), "mean_size_")
    if isinstance(normalizer, TMM):
        _require(_is_number(normalizer.typical_factor_), "typical_factor_")
        _check_arrays(normalizer, allow_nan=True, reference_=(n_genes,))
    if isinstance(normalizer, QuantileNormalizer | ReferenceQuantileNormalizer):
        _check_arrays(normalizer, target_=(ANY,))
        _require(len(normalizer.target_) > 0, "target_")
    if isinstance(normalizer, ReferenceQuantileNormalizer | ControlGeneNormalizer):
        n_used = _check_columns(normalizer)
        _require(n_used == n_genes or normalizer.reference_genes is not None, "columns_")
    if isinstance(normalizer, ReferenceQuantileNormalizer):
        _require(len(normalizer.target_) == len(normalizer.columns_), "target_")
    if isinstance(normalizer, QuantileNormalizer) and normalizer.within == "sample":
        options = (normalizer.target, normalizer.reference_genes, normalizer.target_length)
        _require(len(normalizer.target_) == n_genes or any(option is not None for option in options), "target_")
    if isinstance(normalizer, MinMax):
        _check_arrays(normalizer, allow_nan=True, low_=(n_genes,), range_=(n_genes,))
    if isinstance(normalizer, FeatureQuantileNormalizer):
        _check_ranked(normalizer.targets_, n_genes, "targets_")
    if isinstance(normalizer, MomentMatcher):
        _check_moments(normalizer.reference_, n_genes, "reference_")
    if isinstance(normalizer, TDM):
        _require(isinstance(normalizer.logged_, bool), "logged_")
        _require(np.ndim(normalizer.quartiles_) == 1 and all(map(_is_number, normalizer.quartiles_)), "quartiles_")
    if normalizer.frozen_ is not None:
        _check_frozen(normalizer, n_genes)


def _check_frozen(normalizer: Any, n_genes: int) -> None:
    frozen = normalizer.frozen_
    if isinstance(normalizer, RUV):
        _check_arrays(normalizer, allow_nan=True, frozen_=(ANY, n_genes))
    elif isinstance(normalizer, TDM):
        _require(isinstance(frozen, tuple) and all(map(_is_number, frozen)), "frozen_")
    elif isinstance(normalizer, MomentMatcher):
        _require(isinstance(frozen, tuple) and len(frozen) == 2, "frozen_")
        # A slope and an intercept for each gene, as one row or as a vector.
        _require(all(_fits(np.atleast_2d(array), (1, n_genes), allow_nan=True) for array in frozen), "frozen_")
    elif isinstance(frozen, Moments):
        _check_moments(frozen, n_genes, "frozen_")
    else:
        _check_ranked(frozen, n_genes, "frozen_")


def _check_moments(moments: Any, n_genes: int, name: str) -> None:
    _require(isinstance(moments, Moments), name)
    _require(all(_fits(array, (1, n_genes), allow_nan=True) for array in moments), name)


def _check_ranked(ranked: Any, n_genes: int, name: str) -> None:
    _require(isinstance(ranked, Ranked) and _fits(ranked.values, (n_genes, ANY), allow_nan=True), name)
    _require(_are_positions(ranked.observed, ranked.values.shape[1] + 1) and len(ranked.observed) == n_genes, name)


def _check_columns(estimator: Any) -> int:
    """Check the positions of the genes that an estimator uses, and count them."""
    _require(_are_positions(estimator.columns_, len(estimator.genes_)), "columns_")
    return len(estimator.columns_)


def _check_arrays(owner: Any, allow_nan: bool = False, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        _require(_fits(getattr(owner, name), shape, allow_nan), name)


def _fits(array: Any, shape: tuple[int, ...], allow_nan: bool) -> bool:
    """Tell whether an array holds finite floats in this shape."""
    if not (isinstance(array, np.ndarray) and array.dtype in (np.float32, np.float64) and array.ndim == len(shape)):
        return False
    if not all(expected in (ANY, length) for expected, length in zip(shape, array.shape)):
        return False
    if allow_nan:
        return not np.isinf(array).any()
    return bool(np.isfinite(array).all())


def _are_positions(array: Any, limit: int) -> bool:
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "iu" and array.ndim == 1 and array.size):
        return False
    return array.min() >= 0 and array.max() < limit


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name} has the wrong type, size or values")
