"""Place a new cohort among the training classes without its labels.

Differences between a cohort's samples survive a change of platform, but its overall position
does not, and neither does its scale. Both are fitted together with the class mix, so that the
samples fall on the training classes. The cohort's average expression gives a rough position
as the prior.
"""

import numpy as np
from scipy.special import logsumexp, softmax

SCALE_SD = 0.3  # how far the log of the scale is expected to be off
SCALE_STEPS = np.array([-1.5, -0.75, 0, 0.75, 1.5])
EVIDENCE = 40  # the model is rough, so even a huge cohort counts as no more than this many samples
TAILS = 4  # degrees of freedom of the position's prior, which is sometimes far off
MIX_WEIGHT = 0.5  # the inferred mix enters the calls at this power, so that rare classes are still found


def place_alone(positions: np.ndarray, centres: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return class probabilities for samples that each have only their own rough position."""
    gaps = positions[:, None] - centres
    return softmax(-0.5 * np.sum(gaps @ np.linalg.inv(covariances) * gaps, axis=2), axis=1)


def place_cohort(
    offsets: np.ndarray, guess: np.ndarray, doubt: np.ndarray, centres: np.ndarray, scatter: np.ndarray, mix: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit position, scale and mix by expectation-maximization from many starts, and average the fits.

    Parameters
    ----------
    offsets : samples x classes
        Each sample's class coordinates relative to the cohort's mean.
    guess, doubt
        The rough position of that mean, and its covariance.
    centres, scatter, mix
        The training classes' coordinates, their shared covariance and their shares.

    Returns
    -------
    probabilities : samples x classes
    mix : the cohort's class shares
    """
    n, k = offsets.shape
    starts = np.vstack([guess, mix @ centres, 0.85 * centres + 0.15 * centres.mean(axis=0)])
    position, steps = np.repeat(starts, len(SCALE_STEPS), axis=0), np.tile(SCALE_STEPS, len(starts))
    scaled, shares = offsets / np.exp(steps * SCALE_SD)[:, None, None], np.full((len(steps), k), 1 / k)
    weight, precision, prior = EVIDENCE / (n + EVIDENCE), np.linalg.inv(scatter), np.linalg.inv(doubt + scatter / n)
    pulls = centres @ precision
    base = scaled @ pulls.T - (pulls * centres).sum(axis=1) / 2
    for _ in range(15):
        counts = weight * softmax(base + (position @ pulls.T + np.log(shares))[:, None], axis=2).sum(axis=1)
        shares = (counts + 1 / k) / (weight * n + 1)
        distance = np.sum((position - guess) @ prior * (position - guess), axis=1)
        faith = ((TAILS + k - 1) / (TAILS + distance))[:, None]
        system = weight * n * precision + faith[:, :, None] * prior
        position = np.linalg.solve(system, (counts @ pulls + faith * (prior @ guess))[:, :, None])[:, :, 0]
    fits, placed = base + (position @ pulls.T)[:, None], scaled + position[:, None]
    likelihood = logsumexp(fits + np.log(shares)[:, None], axis=2) - np.sum(placed @ precision * placed, axis=2) / 2
    evidence = weight * (likelihood.sum(axis=1) - (n - 1) * (k - 1) * steps * SCALE_SD) - steps**2 / 2
    evidence += np.log(shares).mean(axis=1) - (TAILS + k - 1) / 2 * np.log1p(distance / TAILS)
    calls = softmax(fits + MIX_WEIGHT * np.log(shares + 0.05)[:, None], axis=2)
    return np.tensordot(softmax(evidence), calls, 1), softmax(evidence) @ counts / (weight * n)
