"""The Pegasos loop. `xnorm.models.weka.learners.SPegasos` gives its formula."""

import numpy as np

from xnorm._kernels.threads import compiled

FIRST_STEP = 2.0  # WEKA counts its steps from here


@compiled
def pegasos(values: np.ndarray, signs: np.ndarray, penalty: float, epochs: int) -> tuple[np.ndarray, float]:
    """Return a linear SVM's weights and intercept, for samples x genes values and signs of +1 or -1."""
    n_samples, n_genes = values.shape
    weights = np.zeros(n_genes)
    intercept = 0.0
    t = FIRST_STEP
    for _ in range(epochs):
        for sample in range(n_samples):
            inside_margin = signs[sample] * (values[sample] @ weights + intercept) < 1
            update = 0.0
            if inside_margin:
                update = signs[sample] / (penalty * t)
            for gene in range(n_genes):
                weights[gene] = weights[gene] * (1 - 1 / t) + update * values[sample, gene]
            intercept += update

            # The optimum lies in a ball of radius 1 / sqrt(penalty), and only an update can leave it.
            if inside_margin:
                weights /= np.maximum(np.sqrt(penalty * (weights @ weights)), 1.0)
            t += 1
    return weights, intercept
