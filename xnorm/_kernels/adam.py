"""One step of the Adam optimizer, in a single pass over the weights."""

import numpy as np

from xnorm._kernels.threads import compiled


@compiled
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    alpha: float,
    sample_share: float,
    rate: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
) -> None:
    """Update ``weights``, ``m`` and ``v`` in place (Kingma and Ba, 2015).

        g = (gradient + alpha w) / n
        m = beta_1 m + (1 - beta_1) g
        v = beta_2 v + (1 - beta_2) g^2
        w = w - rate m / (sqrt(v) + epsilon)

    ``gradient`` is summed over a batch of n samples, and ``sample_share`` is 1 / n. alpha is the L2
    penalty, and ``rate`` includes Adam's bias correction. The arrays are C-contiguous and of one shape.
    """
    weights = weights.ravel()
    gradient = gradient.ravel()
    m = m.ravel()
    v = v.ravel()
    one = weights.dtype.type(1)  # a plain 1 would turn float32 arithmetic into float64
    for i in range(len(weights)):
        g = (gradient[i] + alpha * weights[i]) * sample_share
        m_i = beta_1 * m[i] + (one - beta_1) * g
        v_i = beta_2 * v[i] + (one - beta_2) * g * g
        m[i] = m_i
        v[i] = v_i
        weights[i] -= rate * m_i / (np.sqrt(v_i) + epsilon)
