"""scikit-learn's default neural network, with each Adam step done in one pass.

With thousands of genes, MLPClassifier spends most of its time on temporary copies of the first
layer. This draws the same random numbers and takes the same steps without them, on blocks of
genes that stay in the processor's cache.
"""

from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.neural_network import MLPClassifier
from sklearn.utils import check_random_state, shuffle

from xnorm._kernels.threads import compiled

BLOCK = 512  # rows of a weight matrix handled together


def fit_predict(model: MLPClassifier, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Train as ``model`` would on the classes 0, 1, 2..., and return the probabilities for ``new``."""
    rng, n, X = check_random_state(model.random_state), len(y), np.ascontiguousarray(X)
    targets = np.eye(y.max() + 1, dtype=X.dtype)[y][:, int(y.max() == 1) :]
    widths, layers = [X.shape[1], *np.atleast_1d(model.hidden_layer_sizes), targets.shape[1]], []
    for shape in zip(widths, widths[1:]):  # noqa: RUF007
        bound = np.sqrt(6 / sum(shape))
        layers.append([rng.uniform(-bound, bound, size).astype(X.dtype) for size in (shape, shape[1])])
    memory = [[np.zeros((2, *array.shape), X.dtype) for array in layer] for layer in layers]
    size, order = min(n, 200 if model.batch_size == "auto" else model.batch_size), np.arange(n)
    step, best, stale, tiny, alpha = 0, np.inf, 0, np.finfo(X.dtype).eps, X.dtype.type(model.alpha)
    for _ in range(model.max_iter):
        order, loss = shuffle(order, random_state=rng), 0.0
        for rows in np.split(order, range(size, n, size)):
            *inputs, output = _forward(layers, X[rows])
            chance, truth = np.clip(output, tiny, 1 - tiny), targets[rows]
            loss -= np.sum(truth * np.log(chance) + (output.shape[1] == 1) * (1 - truth) * np.log(1 - chance))
            error, step = output - truth, step + 1
            rate = model.learning_rate_init * np.sqrt(1 - model.beta_2**step) / (1 - model.beta_1**step)
            adam = np.array([1 / len(rows), rate, model.beta_1, model.beta_2, model.epsilon], X.dtype)
            for i in reversed(range(len(layers))):
                (weights, bias), ((mean, square), (bias_mean, bias_square)) = layers[i], memory[i]
                earlier = (error @ weights.T) * (inputs[i] > 0) if i else error
                for b in _blocks(weights):
                    loss += alpha / 2 * np.vdot(weights[b], weights[b])
                    _adam(weights[b], inputs[i][:, b].T @ error, mean[b], square[b], alpha, adam)
                _adam(bias, error.sum(axis=0), bias_mean, bias_square, 0 * alpha, adam)
                error = earlier
        stale, best = stale + 1 if loss / n > best - model.tol else 0, min(best, loss / n)
        if stale > model.n_iter_no_change:
            break
    output = _forward(layers, new)[-1]
    return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


def _blocks(weights: np.ndarray) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(weights), BLOCK)]


def _forward(layers: list, X: np.ndarray) -> list[np.ndarray]:
    values = [X]
    for weights, bias in layers[:-1]:
        values.append(np.maximum(sum(values[-1][:, b] @ weights[b] for b in _blocks(weights)) + bias, 0))
    last = values[-1] @ layers[-1][0] + layers[-1][1]
    return [*values, expit(last) if last.shape[1] == 1 else softmax(last, axis=1)]


@compiled
def _adam(
    w: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, alpha: Any, adam: np.ndarray
) -> None:
    w, gradient, mean, square = w.ravel(), gradient.ravel(), mean.ravel(), square.ravel()
    share, rate, first, second, epsilon = adam
    rest_first, rest_second = np.ones(2, adam.dtype) - adam[2:4]
    for i in range(len(w)):
        g = (gradient[i] + alpha * w[i]) * share
        m, v = first * mean[i] + rest_first * g, second * square[i] + rest_second * g * g
        mean[i], square[i] = m, v
        w[i] -= rate * m / (np.sqrt(v) + epsilon)
