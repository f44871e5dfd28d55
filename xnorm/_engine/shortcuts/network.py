"""scikit-learn's default neural network, with each Adam step done in one pass.

With thousands of genes, MLPClassifier spends most of its time on temporary copies of the first
layer. This draws the same random numbers and takes the same steps without them, on blocks of
genes that stay in the processor's cache. Hidden units are ReLUs, and a batch of n samples has the loss

    (cross-entropy summed over the batch + alpha / 2 * sum of squared weights) / n
"""

from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, clone
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import assert_all_finite, check_array, check_random_state, shuffle

from xnorm._engine.shortcuts.plain import Calls, PlainSolver
from xnorm._engine.shortcuts.settings import is_count, sets_only
from xnorm._kernels.adam import adam_step

HONOURED_SETTINGS = (
    *("hidden_layer_sizes", "alpha", "batch_size", "learning_rate_init"),
    *("max_iter", "tol", "n_iter_no_change", "random_state", "verbose"),
)
ROWS_PER_BLOCK = 512  # of a weight matrix
AUTO_BATCH_SIZE = 200  # what scikit-learn means by batch_size="auto"


class NetworkSolver(PlainSolver):
    """Fit a neural network, alone or at the end of a Pipeline whose earlier steps are not tuned."""

    name = "fused_adam"

    @staticmethod
    def suits(model: BaseEstimator, tuned: set[str]) -> bool:
        """Take MLPClassifier with its default activation and solver."""
        if type(model) is Pipeline:
            last_step, _ = model.steps[-1]
            if len(model) == 1 or not all(name.startswith(f"{last_step}__") for name in tuned):
                return False
            model = model[-1]
        if type(model) is not MLPClassifier or not sets_only(model, HONOURED_SETTINGS):
            return False

        # Settings out of range are left for scikit-learn to refuse.
        counts = [*np.atleast_1d(model.hidden_layer_sizes), model.max_iter, model.n_iter_no_change]
        if model.batch_size != "auto":
            counts.append(model.batch_size)
        in_range = model.alpha >= 0 and model.tol >= 0 and model.learning_rate_init > 0
        return in_range and all(map(is_count, counts)) and isinstance(model.random_state, Integral)

    def grow(self, size: int) -> None:
        """Lay the data out as batches read them, one sample after another."""
        super().grow(size)
        self.features = np.ascontiguousarray(self.features)

    def fit_predict(
        self, train_rows: np.ndarray, y: np.ndarray, test_rows: np.ndarray, settings: list[int], with_scores: bool
    ) -> list[Calls]:
        """Fit the earlier steps once, and then each network."""
        X_train = self.features[train_rows]
        X_test = self.features[test_rows]
        models = [self.models[setting] for setting in settings]
        if type(models[0]) is Pipeline:
            earlier_steps = clone(models[0][:-1])
            X_train = check_array(earlier_steps.fit_transform(X_train, y))
            X_test = check_array(earlier_steps.transform(X_test))
            models = [pipeline[-1] for pipeline in models]
        if X_train.dtype != np.float32:
            X_train = X_train.astype(float, copy=False)

        calls = []
        for model in models:
            layers = train(model, np.ascontiguousarray(X_train), y)
            probabilities = _forward(layers, X_test)[-1]
            if probabilities.shape[1] == 1:
                probabilities = np.hstack([1 - probabilities, probabilities])
            assert_all_finite(probabilities)
            calls.append(Calls(probabilities.argmax(axis=1), probabilities))
        return calls


class _Parameter:
    """Weights or biases, with Adam's running means of their gradient (m) and of its square (v)."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.m = np.zeros_like(values)
        self.v = np.zeros_like(values)


class _Layer(NamedTuple):
    weights: _Parameter  # inputs x units
    biases: _Parameter


def train(model: MLPClassifier, X: np.ndarray, y: np.ndarray) -> list[_Layer]:
    """Train as ``model`` would on the classes 0, 1, 2..."""
    rng = check_random_state(model.random_state)
    n_samples = len(y)
    n_classes = y.max() + 1
    targets = np.eye(n_classes, dtype=X.dtype)[y]
    if n_classes == 2:  # one output unit, for the second class
        targets = targets[:, 1:]
    widths = [X.shape[1], *np.atleast_1d(model.hidden_layer_sizes), targets.shape[1]]
    layers = [_initial_layer(n_inputs, n_units, X.dtype, rng) for n_inputs, n_units in pairwise(widths)]
    batch_size = AUTO_BATCH_SIZE if model.batch_size == "auto" else model.batch_size

    sample_order = np.arange(n_samples)
    n_steps = 0
    best_loss = np.inf
    epochs_without_gain = 0
    for _ in range(model.max_iter):
        sample_order = shuffle(sample_order, random_state=rng)
        total_loss = 0.0
        for start in range(0, n_samples, batch_size):
            batch = sample_order[start : start + batch_size]
            n_steps += 1
            total_loss += _train_on_batch(model, layers, X[batch], targets[batch], n_steps)

        loss = total_loss / n_samples
        if loss > best_loss - model.tol:
            epochs_without_gain += 1
        else:
            epochs_without_gain = 0
        best_loss = min(best_loss, loss)
        if epochs_without_gain > model.n_iter_no_change:
            break
    return layers


def _initial_layer(n_inputs: int, n_units: int, dtype: np.dtype, rng: np.random.RandomState) -> _Layer:
    """Draw starting values uniformly, within the bound of Glorot and Bengio (2010)."""
    bound = np.sqrt(6 / (n_inputs + n_units))
    weights = rng.uniform(-bound, bound, (n_inputs, n_units)).astype(dtype)
    biases = rng.uniform(-bound, bound, n_units).astype(dtype)
    return _Layer(_Parameter(weights), _Parameter(biases))


def _train_on_batch(model: MLPClassifier, layers: list[_Layer], X: np.ndarray, targets: np.ndarray, t: int) -> float:
    """Take Adam's step number ``t`` by backpropagation. Return the loss before it, times the batch's size."""
    *layer_inputs, probabilities = _forward(layers, X)
    loss = _cross_entropy(probabilities, targets)

    # The constants take the type of the data, so that float32 arithmetic stays float32.
    as_dtype = X.dtype.type
    rate = model.learning_rate_init * np.sqrt(1 - model.beta_2**t) / (1 - model.beta_1**t)
    constants = [as_dtype(value) for value in (1 / len(X), rate, model.beta_1, model.beta_2, model.epsilon)]
    alpha = as_dtype(model.alpha)

    error = probabilities - targets  # the cross-entropy's gradient in each unit's summed input
    for depth in reversed(range(len(layers))):
        weights, biases = layers[depth]
        inputs = layer_inputs[depth]
        earlier_error = error
        if depth > 0:  # pass the error back before the weights change
            earlier_error = (error @ weights.values.T) * (inputs > 0)
        for block in _blocks(weights.values):
            values = weights.values[block]
            loss += alpha / 2 * np.vdot(values, values)
            adam_step(values, inputs[:, block].T @ error, weights.m[block], weights.v[block], alpha, *constants)
        adam_step(biases.values, error.sum(axis=0), biases.m, biases.v, as_dtype(0), *constants)
        error = earlier_error
    return loss


def _cross_entropy(probabilities: np.ndarray, targets: np.ndarray) -> float:
    epsilon = np.finfo(targets.dtype).eps
    probabilities = np.clip(probabilities, epsilon, 1 - epsilon)
    log_likelihoods = targets * np.log(probabilities)
    if targets.shape[1] == 1:
        log_likelihoods += (1 - targets) * np.log(1 - probabilities)
    return -log_likelihoods.sum()


def _forward(layers: list[_Layer], X: np.ndarray) -> list[np.ndarray]:
    """Return the input of each layer, and last the output units' probabilities."""
    activations = [X]
    for weights, biases in layers[:-1]:
        inputs = activations[-1]
        summed = sum(inputs[:, block] @ weights.values[block] for block in _blocks(weights.values))
        activations.append(np.maximum(summed + biases.values, 0))

    weights, biases = layers[-1]
    logits = activations[-1] @ weights.values + biases.values
    probabilities = expit(logits) if logits.shape[1] == 1 else softmax(logits, axis=1)
    return [*activations, probabilities]


def _blocks(weights: np.ndarray) -> list[slice]:
    return [slice(start, start + ROWS_PER_BLOCK) for start in range(0, len(weights), ROWS_PER_BLOCK)]
