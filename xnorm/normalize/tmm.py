"""Library sizes corrected by the trimmed mean of M-values (TMM)."""

import numpy as np

from xnorm._kernels import ranking
from xnorm._kernels.threads import in_blocks
from xnorm.expression import Expression
from xnorm.normalize.counts import LogCPM

# The shares of genes dropped at each end, as in the paper and in edgeR.
M_TRIM = 0.3
A_TRIM = 0.05

UPPER_QUARTILE = 0.75
SMALLEST_TOTAL_WEIGHT = 1e-300  # gives a factor of 1, not 0 / 0, to a sample with no usable gene


class TMM(LogCPM):
    """Log-CPM on library sizes corrected by the trimmed mean of M-values, as in edgeR.

    Let p be a gene's share of a sample's library of size N, and p_r and N_r the same in one
    reference training sample. The sample's library size is multiplied by its factor::

        M = log2(p / p_r)                                    the log ratio
        A = log2(p p_r) / 2                                  the abundance
        v = (1 - p) / (N p) + (1 - p_r) / (N_r p_r)          in proportion to the variance of M
        log2(factor) = sum(M / v) / sum(1 / v)

    The sums run over the genes that both samples count, less 30% at each end of M and 5% at
    each end of A. All factors are divided by the geometric mean of the training factors.

    Parameters
    ----------
    prior_count : float
        The count added in a library of average size.
    scale : str, optional
        The data's scale, if `infer_scale` would get it wrong.

    Attributes
    ----------
    factors_ : array
        The training samples' normalization factors, which multiply to 1.
    reference_ : array
        The reference sample's counts.

    References
    ----------
    Robinson and Oshlack (2010). Genome Biology 11:R25.

    Examples
    --------
    One gene makes the second library four times as large. The factors make both count as 200.

    >>> TMM().fit([[10, 20, 30, 40], [10, 20, 30, 340]]).factors_.round(2)
    array([2. , 0.5])
    """

    def _fit(self, values: np.ndarray) -> None:
        sizes = self._library_sizes(values)
        self.reference_ = values[_choose_reference_sample(values, sizes)].astype(float)
        factors = self._factors(values, sizes)
        self.typical_factor_ = np.exp(np.log(factors).mean())
        self.factors_ = factors / self.typical_factor_
        self.mean_size_ = np.mean(sizes * self.factors_)

    def _apply(self, values: np.ndarray) -> np.ndarray:
        sizes = self._library_sizes(values)
        effective_sizes = sizes * self._factors(values, sizes) / self.typical_factor_
        return self._log_cpm(values, effective_sizes)

    def _fit_normalize(self, training: Expression) -> np.ndarray:
        """Reuse the factors from fitting, since finding them is the slow step."""
        self._fit(training.values)
        effective_sizes = self._library_sizes(training.values) * self.factors_
        return self._log_cpm(training.values, effective_sizes)

    def _factors(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return each sample's factor, working on a few samples at a time to limit memory."""

        def factors_of(samples: slice) -> np.ndarray:
            return _tmm_factors(values[samples], sizes[samples], self.reference_)

        return np.concatenate(in_blocks(factors_of, *values.shape))


def _choose_reference_sample(counts: np.ndarray, sizes: np.ndarray) -> int:
    """Pick the sample whose upper quartile, as a share of its library, is closest to the mean, as edgeR does."""
    is_expressed = np.fmax.reduce(counts, axis=0) > 0
    sorted_counts, n_observed = ranking.sort_lines(counts[:, is_expressed])
    upper_quartiles = np.empty(len(counts))
    for sample, k in enumerate(n_observed):
        upper_quartiles[sample] = np.interp(UPPER_QUARTILE * (k - 1), np.arange(k), sorted_counts[sample, :k])
    upper_quartiles /= sizes

    if np.median(upper_quartiles) > 0:
        return int(np.argmin(abs(upper_quartiles - upper_quartiles.mean())))
    # Most counts are zero, so take a deep sample whose counts are spread over many genes.
    return int(np.argmax(np.nansum(np.sqrt(counts), axis=1)))


def _tmm_factors(counts: np.ndarray, sizes: np.ndarray, reference_counts: np.ndarray) -> np.ndarray:
    """Apply the formulas of `TMM` to samples x genes counts. A gene that either sample lacks is NaN throughout."""
    size = sizes[:, None]
    reference_size = np.nansum(reference_counts)
    counted_in_both = (counts > 0) & (reference_counts > 0)
    p = np.where(counted_in_both, counts / size, np.nan)
    p_reference = np.where(reference_counts > 0, reference_counts / reference_size, np.nan)

    m_values = np.log2(p / p_reference)
    a_values = (np.log2(p) + np.log2(p_reference)) / 2
    variance = (1 - p) / (p * size) + (1 - p_reference) / (p_reference * reference_size)

    is_used = _survives_trimming(m_values, M_TRIM) & _survives_trimming(a_values, A_TRIM) & (variance > 0)
    weights = np.divide(1, variance, out=np.zeros_like(variance), where=is_used)
    total_weight = np.maximum(weights.sum(axis=1), SMALLEST_TOTAL_WEIGHT)
    mean_m_value = np.nansum(m_values * weights, axis=1) / total_weight
    return 2**mean_m_value


def _survives_trimming(values: np.ndarray, share: float) -> np.ndarray:
    """Mark the values of each row that are in neither its lowest nor its highest ``share``."""
    ranks, n_observed = ranking.mean_ranks(values)  # counted from 0
    lowest_rank = np.floor(n_observed * share)
    highest_rank = n_observed - 1 - lowest_rank
    return (ranks >= lowest_rank[:, None]) & (ranks <= highest_rank[:, None])
