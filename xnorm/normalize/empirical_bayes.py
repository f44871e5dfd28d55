"""The arithmetic of ComBat, in the symbols of Johnson, Li and Rabinovic (2007), Biostatistics 8:118-127.

The model for gene g in sample j of batch i, with covariates X and noise e of variance sigma_g^2, is

    Y_ijg = alpha_g + X beta_g + gamma_ig + delta_ig e_ijg

and the correction takes three steps:

1. Standardize:  Z = (Y - alpha - X beta) / sigma
2. Shrink each gene's mean gamma_hat and variance delta2_hat of Z in a batch toward those of
   the batch's other genes, which gives gamma* and delta2*.
3. Adjust:  Y* = sigma (Z - gamma*) / delta* + alpha + X beta

Z is never built, since each gene's count, mean and sum of squares in each batch are enough.
In step 2, every array has one entry per gene and belongs to one batch:

    n           the number of observed values
    gamma_hat   the mean of Z
    squares     the sum of (Z - gamma_hat)^2, so that delta2_hat = squares / (n - 1)

The reference-batch and mean-only variants are those of Zhang et al. (2018), BMC Bioinformatics 19:262.
"""

import numpy as np

from xnorm._kernels.moments import Moments
from xnorm._kernels.softmax_average import average_over_other_genes

TOLERANCE = 1e-4  # the relative change at which sva stops, so that both stop after the same iteration
MAX_ITERATIONS = 1000  # a safeguard; a handful usually suffice


def batch_adjustments(
    batch_moments: Moments, batch_sizes: np.ndarray, reference: int | None, mean_only: bool, parametric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the batches x genes slopes and offsets with which Y* - X beta = slope (Y - X beta) + offset.

    ``batch_moments`` are those of Y - X beta, for genes that vary within every batch.
    The batch numbered ``reference`` keeps a slope of 1 and an offset of 0.
    """
    alpha, sigma2 = _gene_means_and_variances(batch_moments, batch_sizes, reference)
    sigma = np.sqrt(sigma2)

    slopes = np.ones_like(batch_moments.mean)
    offsets = np.zeros_like(batch_moments.mean)
    for i in range(len(batch_sizes)):
        if i == reference:
            continue
        # 1. Standardize.
        n = batch_moments.count[i]
        gamma_hat = (batch_moments.mean[i] - alpha) / sigma
        squares = batch_moments.squares[i] / sigma2

        # 2. Shrink.
        if parametric:
            gamma_star, delta2_star = _parametric_posterior(n, gamma_hat, squares, mean_only)
        else:
            gamma_star, delta2_star = _nonparametric_posterior(n, gamma_hat, squares, mean_only)

        # 3. Adjust. This is the formula for Y*, with Z written out.
        slopes[i] = 1 / np.sqrt(delta2_star)
        offsets[i] = alpha - slopes[i] * (alpha + gamma_star * sigma)
    return slopes, offsets


def _gene_means_and_variances(
    batch_moments: Moments, batch_sizes: np.ndarray, reference: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha and sigma^2: those of the reference batch if there is one, and otherwise of all batches."""
    count, mean, squares = batch_moments
    if reference is not None:
        return mean[reference], _pooled_variance(squares[reference], count[reference])
    alpha = batch_sizes @ mean / batch_sizes.sum()
    return alpha, _pooled_variance(squares.sum(axis=0), count.sum(axis=0))


def _pooled_variance(squares: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Divide by n, as the paper does. sva switches to n - 1 for every gene once any value is missing."""
    return squares / n


def _parametric_posterior(
    n: np.ndarray, gamma_hat: np.ndarray, squares: np.ndarray, mean_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return gamma* and delta2* under the priors gamma ~ N(gamma_bar, tau2) and delta2 ~ InvGamma(lambda, theta).

    The priors are fitted to all genes by the method of moments.
    """
    gamma_bar = gamma_hat.mean()
    tau2 = gamma_hat.var(ddof=1)
    if mean_only:
        delta2 = np.ones_like(gamma_hat)
        return _posterior_batch_mean(gamma_hat, delta2, 1, gamma_bar, tau2), delta2  # sva takes n as 1 here

    delta2_hat = squares / (n - 1)
    v_bar = delta2_hat.mean()
    s2_bar = delta2_hat.var(ddof=1)

    # Each posterior mean depends on the other, so they are updated in turn.
    gamma_star = gamma_hat
    delta2_star = delta2_hat
    for _ in range(MAX_ITERATIONS):
        gamma_before = gamma_star
        delta2_before = delta2_star
        gamma_star = _posterior_batch_mean(gamma_hat, delta2_star, n, gamma_bar, tau2)
        squares_around_gamma_star = squares + n * (gamma_hat - gamma_star) ** 2
        delta2_star = _posterior_batch_variance(squares_around_gamma_star, n, v_bar, s2_bar)
        if _has_converged(gamma_before, gamma_star) and _has_converged(delta2_before, delta2_star):
            break
    return gamma_star, delta2_star


def _posterior_batch_mean(
    gamma_hat: np.ndarray, delta2: np.ndarray, n: np.ndarray | int, gamma_bar: float, tau2: float
) -> np.ndarray:
    """Shrink each gene's batch mean toward the mean over genes.

    gamma* = (n tau2 gamma_hat + delta2 gamma_bar) / (n tau2 + delta2)

    gamma_bar and tau2 are the mean and variance of gamma_hat over genes.
    """
    data_weight = n * tau2
    return (data_weight * gamma_hat + delta2 * gamma_bar) / (data_weight + delta2)


def _posterior_batch_variance(squares: np.ndarray, n: np.ndarray, v_bar: float, s2_bar: float) -> np.ndarray:
    """Shrink each gene's batch variance toward the mean over genes.

    delta2* = (theta + squares / 2) / (n / 2 + lambda - 1)

    Here ``squares`` is the sum of (Z - gamma*)^2. With v_bar and s2_bar the mean and variance of delta2_hat
    over genes, lambda = (v_bar^2 + 2 s2_bar) / s2_bar and theta = (v_bar^3 + v_bar s2_bar) / s2_bar.
    """
    # Every term is multiplied by s2_bar, which is 0 if all genes have the same variance.
    scaled_lambda = v_bar**2 + 2 * s2_bar
    scaled_theta = v_bar**3 + v_bar * s2_bar
    return (scaled_theta + s2_bar * squares / 2) / (s2_bar * n / 2 + scaled_lambda - s2_bar)


def _has_converged(before: np.ndarray, after: np.ndarray) -> bool:
    """Apply sva's rule, |after - before| / before <= TOLERANCE, which a negative estimate always meets."""
    is_close = abs(after - before) <= TOLERANCE * before
    return bool(np.all(is_close | (before <= 0)))


def _nonparametric_posterior(
    n: np.ndarray, gamma_hat: np.ndarray, squares: np.ndarray, mean_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return gamma* and delta2* as averages of the other genes' estimates.

    gamma*_g = sum_k w_gk gamma_hat_k / sum_k w_gk, over all genes k but g, and likewise for delta2*.

    w_gk is the likelihood of gene g's values Z under N(gamma_hat_k, delta2_hat_k). Up to a constant,

    log w_gk = -(sum Z^2 - 2 gamma_hat_k sum Z + n gamma_hat_k^2) / (2 delta2_hat_k) - n log(delta2_hat_k) / 2
    """
    delta2_hat = np.ones_like(gamma_hat) if mean_only else squares / (n - 1)

    # log w_gk is linear in three statistics of gene g, with coefficients from gene k.
    sum_z2 = squares + n * gamma_hat**2
    sum_z = n * gamma_hat
    coefficient_of_sum_z2 = -0.5 / delta2_hat
    coefficient_of_sum_z = gamma_hat / delta2_hat
    coefficient_of_n = -0.5 * (gamma_hat**2 / delta2_hat + np.log(delta2_hat))

    gamma_star, delta2_star = average_over_other_genes(
        statistics=np.column_stack([sum_z2, sum_z, n]),
        coefficients=np.vstack([coefficient_of_sum_z2, coefficient_of_sum_z, coefficient_of_n]),
        estimates=np.column_stack([gamma_hat, delta2_hat]),
    ).T
    return gamma_star, delta2_star
