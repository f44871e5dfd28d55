"""Information scores on Fayyad and Irani's MDL discretization, as WEKA computes them.

Each gene is first cut into intervals by the rule of `MDLDiscretizer`. Entropies are in bits:

    H(class)          -sum p log2(p), over the shares p of the classes
    H(gene)           the same, over the shares of samples in the gene's intervals
    H(class | gene)   the mean of H(class) within the intervals, weighted by their sizes
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from xnorm._kernels.mdl import find_cuts
from xnorm._kernels.ranking import sort_lines
from xnorm.expression import Expression, ExpressionLike
from xnorm.genes import match_features
from xnorm.matrix import PerSample, refuse_missing_values
from xnorm.select.interface import complete_labelled


def info_gain(X: ExpressionLike, y: PerSample | str) -> pd.Series:
    """Score each gene by how much it tells about the class.

        gain = H(class) - H(class | gene)

    H is entropy in bits, over the intervals into which `MDLDiscretizer` cuts the gene. A gene
    that is not cut scores 0. Like the other gene scores, this works in ``SelectKBest`` and in `sweep`.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Without missing values.
    y : one class per sample, or the name of a Cohort's column
        Samples without a label are left out.

    Returns
    -------
    Series
        By gene, from 0 to H(class).

    References
    ----------
    Quinlan (1986), Machine Learning 1:81.

    Examples
    --------
    ESR1 settles which of two equally common classes a sample is in, which is worth one bit.

    >>> X = pd.DataFrame({"ESR1": [1, 2, 3, 4], "ACTB": [1, 2, 1, 2]})
    >>> info_gain(X, ["neg", "neg", "pos", "pos"])
    ESR1    1.0
    ACTB    0.0
    Name: info_gain, dtype: float64
    """
    entropies = _entropies(X, y)
    return pd.Series(entropies.gain, index=entropies.genes, name="info_gain")


def gain_ratio(X: ExpressionLike, y: PerSample | str) -> pd.Series:
    """Score each gene by its `info_gain` relative to its own entropy, so that many intervals are no advantage.

        ratio = gain / H(gene)

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Without missing values.
    y : one class per sample, or the name of a Cohort's column
        Samples without a label are left out.

    Returns
    -------
    Series
        By gene, from 0 to 1. A gene that is not cut scores 0.

    References
    ----------
    Quinlan (1986), Machine Learning 1:81.

    Examples
    --------
    ESR1 has one bit of entropy, and all of it is about the class.

    >>> X = pd.DataFrame({"ESR1": [0] * 4 + [1] * 4, "ACTB": [0, 1] * 4})
    >>> gain_ratio(X, list("aabbccdd")).round(3).to_dict()
    {'ESR1': 1.0, 'ACTB': 0.0}
    """
    entropies = _entropies(X, y)
    denominator = np.where(entropies.gene > 0, entropies.gene, 1)
    return pd.Series(entropies.gain / denominator, index=entropies.genes, name="gain_ratio")


def symmetrical_uncertainty(X: ExpressionLike, y: PerSample | str) -> pd.Series:
    """Score each gene by its `info_gain` relative to the mean of its own entropy and the class's.

        uncertainty = 2 gain / (H(gene) + H(class))

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Without missing values.
    y : one class per sample, or the name of a Cohort's column
        Samples without a label are left out.

    Returns
    -------
    Series
        By gene, from 0 to 1. A gene that is not cut scores 0.

    Examples
    --------
    ESR1 gives one of the two bits that four classes take: 2 * 1 / (1 + 2).

    >>> X = pd.DataFrame({"ESR1": [0] * 4 + [1] * 4, "ACTB": [0, 1] * 4})
    >>> symmetrical_uncertainty(X, list("aabbccdd")).round(3).to_dict()
    {'ESR1': 0.667, 'ACTB': 0.0}
    """
    entropies = _entropies(X, y)
    denominator = np.where(entropies.gene > 0, entropies.gene + entropies.label, 1)
    return pd.Series(2 * entropies.gain / denominator, index=entropies.genes, name="symmetrical_uncertainty")


class MDLDiscretizer(TransformerMixin, BaseEstimator):
    """Cut each gene into the intervals that best separate the classes, numbered from 0.

    An interval of n samples, with k classes and class entropy H, is cut where the two sides leave the
    least entropy. By the principle of minimum description length (MDL), the cut is kept only if it saves
    more bits than it takes to describe:

        n H - n1 H1 - n2 H2  >  log2(n - 1) + log2(3^k - 2) - (k H - k1 H1 - k2 H2)

    The suffixes 1 and 2 mark the two sides. Each side is then cut in the same way.

    Parameters
    ----------
    better_encoding : bool
        In log2(n - 1), count the interval's distinct values rather than its samples, as WEKA's gene scores do.

    Attributes
    ----------
    cuts_ : array, genes x cuts
        Each cut lies halfway between two training values. Rows are unsorted, and padded with infinity.
    genes_ : Index
        The training genes, or the column numbers of a plain array.

    References
    ----------
    Fayyad and Irani (1993), Multi-interval discretization of continuous-valued attributes for
    classification learning, IJCAI.

    Examples
    --------
    >>> X = pd.DataFrame({"ESR1": [1, 2, 3, 4], "ACTB": [1, 2, 1, 2]})
    >>> discretizer = MDLDiscretizer().fit(X, ["neg", "neg", "pos", "pos"])
    >>> discretizer.cuts_.tolist()
    [[2.5], [inf]]
    >>> discretizer.transform(pd.DataFrame({"ACTB": [9, 9], "ESR1": [2.4, 2.6]})).tolist()
    [[0, 0], [1, 0]]
    """

    def __init__(self, better_encoding: bool = False) -> None:
        self.better_encoding = better_encoding

    def fit(self, X: ExpressionLike, y: PerSample | str) -> Self:
        """Find each gene's cuts.

        Parameters
        ----------
        X : Cohort, DataFrame or array, samples x genes
            Without missing values.
        y : one class per sample, or the name of a Cohort's column
            Samples without a label are left out.
        """
        if y is None:
            raise ValueError("MDLDiscretizer requires y to be passed, but the target y is None.")
        data, classes = complete_labelled(X, y)
        self.genes_ = data.genes
        self.named_ = isinstance(data.matrix, pd.DataFrame)
        self.n_features_in_ = len(self.genes_)

        samples_below = find_cuts(data.values, classes, self.better_encoding).samples_below
        sorted_values = sort_lines(data.values.T).values
        value_below = np.take_along_axis(sorted_values, samples_below - 1, axis=1)
        value_above = np.take_along_axis(sorted_values, samples_below, axis=1)
        self.cuts_ = np.where(samples_below > 0, (value_below + value_above) / 2, np.inf)
        return self

    def transform(self, X: ExpressionLike) -> np.ndarray:
        """Return each value's interval, as samples x genes in the training order. Genes match by name."""
        check_is_fitted(self)
        data = Expression(X)
        matrix = data.matrix if isinstance(data.matrix, pd.DataFrame) else data.values
        match = match_features(self, self.genes_, self.named_, matrix)
        match.require_all()
        if not match.in_same_order:
            data = Expression(pd.DataFrame(matrix).iloc[:, match.columns])
        refuse_missing_values(data.matrix, data.values)

        above_cut = data.values[:, :, np.newaxis] > self.cuts_
        return above_cut.sum(axis=2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []  # intervals are whole numbers
        return tags


class _Entropies(NamedTuple):
    genes: pd.Index
    gain: np.ndarray  # H(class) - H(class | gene)
    gene: np.ndarray  # H(gene), which is 0 for a gene that is not cut
    label: float  # H(class)


def _entropies(X: ExpressionLike, y: PerSample | str) -> _Entropies:
    """Discretize every gene, and return what the three scores are made of."""
    data, classes = complete_labelled(X, y)
    n_samples = len(classes)
    cuts = find_cuts(data.values, classes, better_encoding=True)

    class_entropy = _entropy(np.bincount(classes) / n_samples)
    gene_entropy = _entropy(_interval_sizes(cuts.samples_below, n_samples) / n_samples)
    # Without a cut the gain is set to exactly 0, or rounding errors would rank those genes.
    gain = np.where(gene_entropy > 0, class_entropy - cuts.conditional_entropy, 0)
    return _Entropies(data.genes, gain, gene_entropy, float(class_entropy))


def _entropy(shares: np.ndarray) -> np.ndarray:
    """Return -sum p log2(p) along the last axis."""
    return entr(shares).sum(axis=-1) / np.log(2)


def _interval_sizes(samples_below: np.ndarray, n_samples: int) -> np.ndarray:
    """Count the samples between each gene's cuts. The padding becomes empty intervals at the top."""
    edges = np.where(samples_below > 0, samples_below, n_samples)
    return np.diff(np.sort(edges, axis=1), axis=1, prepend=0, append=n_samples)
