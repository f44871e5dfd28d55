"""The quick way to try every kernel and cost of `PCASVM` on one fold. It predicts what refitting each would."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from xnorm._kernels.threads import thread_limit
from xnorm.models.linear import held_back_by_cost

MOST_SAMPLES_ON_ONE_THREAD = 400  # for so few, threads cost more than they save


def fold_threads(n_samples: int) -> Parallel:
    """Return the threads that share out the folds."""
    if n_samples <= MOST_SAMPLES_ON_ONE_THREAD:
        return Parallel(1, prefer="threads")
    return Parallel(thread_limit(), prefer="threads")


def predict_for_each_setting(
    svm: SVC, costs: Sequence[float], kernels: Sequence[str], train: np.ndarray, classes: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Return the predicted classes as costs x kernels x test samples. The costs must be in rising order.

    ``train`` and ``test`` are samples x components, and ``classes`` are those of the training samples.
    """
    samples = np.vstack([train, test])
    predictions = np.empty((len(costs), len(kernels), len(test)), int)
    for j, kernel in enumerate(kernels):
        similarities = _kernel_matrix(kernel, samples, train)  # computed once for all costs
        for i, cost in enumerate(costs):
            model = clone(svm).set_params(kernel="precomputed", C=cost)
            with config_context(assume_finite=True):
                model.fit(similarities[: len(train)], classes)
                predictions[i:, j] = model.predict(similarities[len(train) :])
            if not held_back_by_cost(model):  # the larger costs would predict the same
                break
    return predictions


def _kernel_matrix(kernel: str, samples: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return samples x training samples of the kernel, as an SVC with ``gamma="scale"`` would compute it."""
    if kernel == "linear":
        return samples @ train.T
    variance = train.var()
    if variance == 0:
        variance = 1
    return rbf_kernel(samples, train, gamma=1 / (train.shape[1] * variance))
