"""Methods that replace each value by a function of its rank."""

import numpy as np
from scipy.special import ndtri

from xnorm._kernels import ranking
from xnorm.normalize.base import AxisNormalizer


class RankNormalizer(AxisNormalizer):
    """Base class of the rank methods. ``_table(k)`` gives the output for each mean rank of k values."""

    def __init__(self, within: str = "sample") -> None:
        self.within = within

    def _table(self, k: int) -> np.ndarray:
        raise NotImplementedError

    def _measure(self, values: np.ndarray) -> ranking.Ranked:
        return ranking.sort_lines(values.T)

    def _rank(self, values: np.ndarray) -> ranking.Ranked:
        lines = self._lines(values)
        return ranking.mean_ranks(lines) if self.frozen_ is None else ranking.ranks_among(lines, self.frozen_)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        if self.frozen_ is None:
            return self._lines(ranking.by_rank(self._lines(values), self._table))
        return self._lines(ranking.look_up(self._rank(values), self._table))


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
        return ranking.half_ranks(k) / (k + 1)


class NormalScores(RankNormalizer):
    """Normal score transformation (NST): ranks mapped onto a standard normal distribution.

    A value with mean rank r among k observed values becomes the normal quantile at r / (k + 1).

    Parameters
    ----------
    within : {"sample", "gene"}
        Rank each sample's genes, or each gene's samples.

    Examples
    --------
    >>> NormalScores().fit_transform([[5, 1, 9]]).round(2)
    array([[ 0.  , -0.67,  0.67]])
    """

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _table(self, k: int) -> np.ndarray:
        return ndtri(ranking.half_ranks(k) / (k + 1))


class Nonparanormal(RankNormalizer):
    """Nonparanormal transformation (NPN): normal scores with unit variance, as in R's huge.

    ``shrinkage`` takes the normal quantile at r / (k + 1). ``truncation`` takes it at r / k,
    kept at least 1 / (4 k^0.25 sqrt(pi log k)) away from 0 and 1. Both are divided by the SD
    that k values without ties would get.

    Parameters
    ----------
    within : {"gene", "sample"}
        Rank each gene's samples, as huge does, or each sample's genes.
    method : {"shrinkage", "truncation"}

    Examples
    --------
    >>> Nonparanormal().fit_transform([[5], [1], [9]]).ravel()
    array([ 0., -1.,  1.])
    """

    def __init__(self, within: str = "gene", method: str = "shrinkage") -> None:
        self.within = within
        self.method = method

    def output_scale(self, scale: str) -> str:
        """Return ``z-scores``."""
        return "z-scores"

    def _table(self, k: int) -> np.ndarray:
        if self.method not in ("shrinkage", "truncation"):
            raise ValueError(f"method must be 'shrinkage' or 'truncation', not {self.method!r}.")
        if k == 1:
            return np.zeros(1)
        if self.method == "shrinkage":
            scores = ndtri(ranking.half_ranks(k) / (k + 1))
        else:
            margin = 1 / (4 * k**0.25 * np.sqrt(np.pi * np.log(k)))
            scores = ndtri(np.clip(ranking.half_ranks(k) / k, margin, 1 - margin))
        return scores / scores[::2].std(ddof=1)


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
        return ranking.half_ranks(k) > (k + 1) / 2
