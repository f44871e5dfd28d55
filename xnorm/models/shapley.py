"""Kernel SHAP: how much each feature adds to a model's scores for one sample, against a baseline of zero.

A *coalition* z marks the features that keep the sample's values x; the rest are set to 0. The SHAP
values phi are the weighted least-squares fit of

    f(z * x) - f(0)  =  z . phi,   subject to   sum(phi) = f(x) - f(0)

With M features, the coalitions of size s share a weight of (M - 1) / (s (M - s)).

The results are those of the shap package's ``KernelExplainer``, which can draw only from NumPy's global generator.

References
----------
Lundberg and Lee (2017). A unified approach to interpreting model predictions. NeurIPS 30.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

DRAWS_PER_COALITION = 4  # some draws repeat an earlier coalition, so more are allowed than are needed
ROUNDING = 1e-8


def shap_values(
    model: Callable[[np.ndarray], np.ndarray], sample: np.ndarray, n_coalitions: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return one sample's SHAP values, as features x scores.

    Parameters
    ----------
    model : function
        From samples x features to samples x scores.
    sample : array
    n_coalitions : int
        The most to try. The result is exact if that covers all 2^M - 2.
    rng : RandomState

    Examples
    --------
    The first two features share their product, 6, and the third adds itself.

    >>> def model(x):
    ...     return x[:, [0]] * x[:, [1]] + x[:, [2]]
    >>> shap_values(model, np.array([2.0, 3.0, 5.0]), 6, np.random.RandomState(0)).round(6).tolist()
    [[3.0], [3.0], [5.0]]
    """
    baseline_scores, sample_scores = model(np.array([np.zeros_like(sample), sample]))
    total_effect = sample_scores - baseline_scores
    phi = np.zeros((len(sample), len(total_effect)))
    features = np.flatnonzero(~np.isclose(sample, 0))  # a feature at its baseline adds nothing
    if len(features) < 2:
        phi[features] = total_effect
        return phi

    coalitions, weights = _choose_coalitions(len(features), n_coalitions, rng)
    masked_samples = np.zeros((len(coalitions), len(sample)))
    masked_samples[:, features] = coalitions * sample[features]
    effects = model(masked_samples) - baseline_scores

    # The last feature gets whatever the others leave of the total, which meets the constraint.
    has_last = coalitions[:, -1:]
    root_weights = np.sqrt(weights)[:, np.newaxis]
    design = root_weights * (coalitions[:, :-1] - has_last)
    response = root_weights * (effects - has_last * total_effect)
    phi[features[:-1]] = np.linalg.lstsq(design, response)[0]
    phi[features[-1]] = total_effect - phi.sum(axis=0)
    return phi


def _choose_coalitions(n_features: int, n_coalitions: int, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Return coalitions x features of 0 and 1, and the coalitions' weights.

    A size stands for its coalitions and their complements. The smallest sizes weigh most, and are
    listed in full for as long as their share of the remaining coalitions covers them. The rest are sampled.
    """
    n_coalitions = min(n_coalitions, 2**n_features - 2)
    sizes = np.arange(1, n_features // 2 + 1)
    n_sides = np.where(2 * sizes == n_features, 1, 2)  # the middle size holds its own complements
    size_weights = n_sides * (n_features - 1) / (sizes * (n_features - sizes))

    weights: dict[tuple[int, ...], float] = {}
    for i, size in enumerate(sizes.tolist()):
        n_left = n_coalitions - len(weights)
        weight_left = size_weights[i:].sum()
        n_of_size = int(n_sides[i]) * math.comb(n_features, size)
        if n_left * size_weights[i] / weight_left < n_of_size * (1 - ROUNDING):
            counts = _sample_coalitions(n_features, sizes[i:], size_weights[i:] / n_sides[i:], n_left, rng)
            n_draws = sum(counts.values())
            for coalition, count in counts.items():
                weights[coalition] = weight_left * count / n_draws
            break
        for members in itertools.combinations(range(n_features), size):
            for coalition in _with_complement(np.array(members), n_features):
                weights[coalition] = size_weights[i] / n_of_size
    return np.array(list(weights), float), np.array(list(weights.values()))


def _sample_coalitions(
    n_features: int, sizes: np.ndarray, size_weights: np.ndarray, n_coalitions: int, rng: np.random.RandomState
) -> dict[tuple[int, ...], int]:
    """Draw coalitions, each with its complement, until enough of them differ. Return how often each came up."""
    counts: dict[tuple[int, ...], int] = {}
    for size in rng.choice(sizes, DRAWS_PER_COALITION * n_coalitions, p=size_weights / size_weights.sum()):
        members = rng.permutation(n_features)[:size]
        for coalition in _with_complement(members, n_features):
            counts[coalition] = counts.get(coalition, 0) + 1
            if len(counts) == n_coalitions:
                return counts
    return counts


def _with_complement(members: np.ndarray, n_features: int) -> list[tuple[int, ...]]:
    """Return the coalition of these features and, if that is of another size, its complement."""
    mask = np.zeros(n_features, int)
    mask[members] = 1
    coalitions = [tuple(mask.tolist())]
    if 2 * len(members) != n_features:
        coalitions.append(tuple((1 - mask).tolist()))
    return coalitions
