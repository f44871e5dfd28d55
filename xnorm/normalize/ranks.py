"""Methods that replace each value by a function of its rank."""

from typing import Literal

import numpy as np
from scipy.special import ndtri as normal_quantile

from xnorm._kernels import ranking
from xnorm.normalize.base import AxisNormalizer, Within


class RankNormalizer(AxisNormalizer):
    """Base class of the rank methods. A subclass fills in only ``_table``.

    Tied values share their mean rank, and missing values stay missing. Once frozen by `adapt`,
    a method that works within genes ranks each value among the gene's calibration values.

    Examples
    --------
    >>> class Percentiles(RankNormalizer):
    ...     def _table(self, k):
    ...         mean_ranks = np.linspace(1, k, 2 * k - 1)
    ...         return 100 * mean_ranks / k
    >>> Percentiles().fit_transform([[5, 1, 9, 9]])
    array([[50. , 25. , 87.5, 87.5]])
    """

    def __init__(self, within: Within = "sample") -> None:
        self.within = within

    def _table(self, k: int) -> np.ndarray:
        """Return the output for each of the 2k - 1 mean ranks that k values can have: 1, 1.5, 2, ..., k."""
        raise NotImplementedError

    def _measure(self, values: np.ndarray) -> ranking.Ranked:
        """Sort each gene's values, so that later samples can be ranked among them."""
        return ranking.sort_lines(values.T)

    def _rank(self, values: np.ndarray) -> ranking.Ranked:
        """Return one row of ranks for each sample, or for each gene when working within genes."""
        rows = self._along_rows(values)
        if self.frozen_ is None:
            return ranking.mean_ranks(rows)
        return ranking.ranks_among(rows, self.frozen_)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        if self.frozen_ is None:
            normalized = ranking.by_rank(self._along_rows(values), self._table)  # ranks and looks up in one pass
        else:
            normalized = ranking.look_up(self._rank(values), self._table)
        return self._along_rows(normalized)


def _rank_fractions(k: int) -> np.ndarray:
    """Return r / (k + 1) for every mean rank r. Unlike r / k it never reaches 1, whose normal quantile is infinite."""
    return ranking.half_ranks(k) / (k + 1)


class Ranks(RankNormalizer):
    """Ranks scaled to lie between 0 and 1.

    A value with mean rank r among k observed values becomes r / (k + 1).

    Parameters
    ----------
    within : {"sample", "gene"}
        Rank each sample's genes, or each gene's samples.

    Examples
    --------
    >>> Ranks().fit_transform([[5, 1, 9]])
    array([[0.5 , 0.25, 0.75]])
    """

    def output_scale(self, scale: str) -> str:
        """Return ``log``, since effects add up on values from 0 to 1 as they do on logs."""
        return "log"

    def _table(self, k: int) -> np.ndarray:
        return _rank_fractions(k)


class NormalScores(RankNormalizer):
    """Normal score transformation (NST): ranks mapped onto a standard normal distribution.

    A value with mean rank r among k observed values becomes the normal quantile at r / (k + 1).

    Parameters
    ----------
    within : {"sample", "gene"}
        Rank each sample's genes, or each gene's samples.

    References
    ----------
    van der Waerden (1952). Indagationes Mathematicae 14:453-458.

    Examples
    --------
    >>> NormalScores().fit_transform([[5, 1, 9]]).round(2)
    array([[ 0.  , -0.67,  0.67]])
    """

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _table(self, k: int) -> np.ndarray:
        return normal_quantile(_rank_fractions(k))


class Nonparanormal(RankNormalizer):
    """Nonparanormal transformation (NPN): normal scores with unit variance, as in R's huge.

    ``shrinkage`` takes the normal quantile at r / (k + 1). ``truncation`` takes it at r / k,
    kept at least delta = 1 / (4 k^0.25 sqrt(pi log k)) away from 0 and 1. Both are divided by
    the SD that k values without ties would get.

    Parameters
    ----------
    within : {"gene", "sample"}
        Rank each gene's samples, as huge does, or each sample's genes.
    method : {"shrinkage", "truncation"}

    References
    ----------
    Liu, Lafferty and Wasserman (2009). Journal of Machine Learning Research 10:2295-2328.

    Examples
    --------
    >>> Nonparanormal().fit_transform([[5], [1], [9]]).ravel()
    array([ 0., -1.,  1.])
    """

    def __init__(self, within: Within = "gene", method: Literal["shrinkage", "truncation"] = "shrinkage") -> None:
        self.within = within
        self.method = method

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _table(self, k: int) -> np.ndarray:
        if self.method not in ("shrinkage", "truncation"):
            raise ValueError(f"method must be 'shrinkage' or 'truncation', not {self.method!r}.")
        if k == 1:  # one value has no SD
            return np.zeros(1)
        if self.method == "shrinkage":
            scores = normal_quantile(_rank_fractions(k))
        else:
            delta = 1 / (4 * k**0.25 * np.sqrt(np.pi * np.log(k)))
            scores = normal_quantile(np.clip(ranking.half_ranks(k) / k, delta, 1 - delta))
        scores_without_ties = scores[::2]  # those of the whole ranks
        return scores / scores_without_ties.std(ddof=1)


class Binarizer(RankNormalizer):
    """Binarization: 1 for values ranked above the middle, and 0 for the rest.

    To cut at a fixed value instead, use scikit-learn's ``Binarizer``.

    Parameters
    ----------
    within : {"sample", "gene"}
        Compare with the sample's other genes, or with the gene's other samples.

    Examples
    --------
    >>> Binarizer().fit_transform([[5, 1, 9, 7]])
    array([[0., 0., 1., 1.]])
    """

    def output_scale(self, scale: str) -> str:
        """Return ``log``, since effects add up on values from 0 to 1 as they do on logs."""
        return "log"

    def _table(self, k: int) -> np.ndarray:
        middle_rank = (k + 1) / 2
        return ranking.half_ranks(k) > middle_rank
