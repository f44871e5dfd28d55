"""A tuned SVM on principal components, with every fold cut from one Gram matrix."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numba
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from xnorm._kernels.threads import one_blas_thread
from xnorm.matrix import Matrix, per_sample
from xnorm.metrics import confusion, summarize
from xnorm.models.base import MarginClassifier, two_columns
from xnorm.models.linear import held_back_by_cost
from xnorm.splits import patient_folds

MAX_ITER = 100_000  # unscaled components with a large C need not converge in any useful time


class PCASVM(MarginClassifier):
    """Exact PCA, then a class-weighted SVM whose kernel and C are tuned on weighted F1.

    It predicts what ``GridSearchCV(Pipeline([PCA, SVC]))`` would, with the PCA refitted inside
    every fold, but passes over the genes only once.

    Parameters
    ----------
    n_components : int
        Fewer are used if the data have fewer.
    kernels : list of {"linear", "rbf"}
    costs : list of floats
        The values of C. Ties go to the smaller C, then to the earlier kernel.
    folds : int
    random_state : int
        Seeds the folds.

    Attributes
    ----------
    best_params_ : dict
    components_ : array, components x genes
    svm_ : SVC
        The final model, which takes the output of `project`.
    """

    def __init__(
        self,
        n_components: int = 100,
        kernels: Sequence[str] = ("linear", "rbf"),
        costs: Sequence[float] = (0.1, 1, 10, 100, 1000),
        folds: int = 5,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.kernels = kernels
        self.costs = costs
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any, patients: Any = None) -> Self:
        """Tune and fit. Folds keep each of the ``patients`` whole."""
        values, codes = self._start(X, y)
        self._fit_rows([self], [np.arange(len(codes))], values, codes, _patients(patients, X))
        return self

    def fit_nested(self, X: Matrix, y: Any, patients: Any = None, outer: int = 5) -> list["PCASVM"]:
        """Return one tuned model for each outer fold, with the rows that it never saw in ``held_out_``."""
        template = clone(self)
        values, codes = template._start(X, y)
        patients = _patients(patients, X)
        folds = patient_folds(codes, patients, outer, self.random_state)
        models = [clone(self) for _ in folds]
        for model, (_, held) in zip(models, folds):
            vars(model).update(vars(template), held_out_=held)
        self._fit_rows(models, [rows for rows, _ in folds], values, codes, patients)
        return models

    def project(self, X: Matrix) -> np.ndarray:
        """Return the samples' principal components."""
        return self._project(self._match(X))

    def component_importance(self, X: Matrix) -> pd.DataFrame:
        """Rank the components by their mean absolute SHAP value over the samples in ``X`` and all classes.

        Returns
        -------
        DataFrame
            By component: ``shap_importance``, and the five ``top_genes`` by absolute loading.
        """
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # shap warns about optional packages as it loads
            import shap

        points = self.project(X)
        average = np.zeros((1, points.shape[1]))
        explainer = shap.KernelExplainer(lambda z: two_columns(self.svm_.decision_function(z)), average)
        state = np.random.get_state()  # noqa: NPY002 (shap draws from the global generator)
        np.random.seed(self.random_state)  # noqa: NPY002
        values = explainer.shap_values(points, nsamples=8 * points.shape[1], l1_reg=False, silent=True)
        np.random.set_state(state)  # noqa: NPY002
        genes = [", ".join(map(str, self.genes_[np.argsort(-abs(row))[:5]])) for row in self.components_]
        names = pd.Index([f"PC{i + 1}" for i in range(len(genes))], name="component")
        table = pd.DataFrame({"shap_importance": abs(values).mean(axis=(0, 2)), "top_genes": genes}, names)
        return table.sort_values("shap_importance", ascending=False)

    def _project(self, values: np.ndarray) -> np.ndarray:
        return values @ self.components_.T - self.offset_

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return two_columns(self.svm_.decision_function(self._project(values)))

    def predict(self, X: Matrix) -> np.ndarray:
        """Return each sample's class, by the SVM's one-against-one vote."""
        components = self.project(X)
        return self.classes_[self.svm_.predict(components)]

    def _fit_rows(self, models: list, parts: list, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        if not set(self.kernels) <= {"linear", "rbf"}:
            raise ValueError(f"kernels must be 'linear' or 'rbf', not {self.kernels}.")
        centre, gram = values.mean(axis=0, dtype=float).astype(values.dtype), np.zeros((len(values),) * 2)
        for start in range(0, values.shape[1], 4096):
            block = values[:, start : start + 4096] - centre[start : start + 4096]
            gram += block @ block.T
        splits = [
            (rows[known], rows[new])
            for rows in parts
            for known, new in patient_folds(codes[rows], patients[rows], self.folds, self.random_state)
        ]
        threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]  # in a worker, its share of the cores
        workers = Parallel(threads if len(codes) > 400 else 1, prefer="threads")
        with one_blas_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            scores = np.array(workers(delayed(self._try_settings)(gram, codes, *split) for split in splits))
            means = scores.reshape(len(parts), self.folds, -1).mean(axis=1).round(12)
            workers(
                delayed(m._refit)(values, gram, codes, rows, f1.argmax()) for m, rows, f1 in zip(models, parts, means)
            )

    def _try_settings(self, gram: np.ndarray, codes: np.ndarray, known: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Return one fold's weighted F1 for each cost and kernel."""
        axes, points = _principal_axes(gram, known, self.n_components)
        others = (gram[np.ix_(new, known)] - gram[np.ix_(known, known)].mean(axis=0)) @ axes
        both, y = np.vstack([points, others]), codes[known]
        calls = np.empty((len(self.costs), len(self.kernels), len(new)), int)
        for j, kernel in enumerate(self.kernels):
            gamma = 1 / (points.shape[1] * (points.var() or 1))
            table = both @ points.T if kernel == "linear" else rbf_kernel(both, points, gamma)
            svm = None
            for i, cost in enumerate(sorted(self.costs)):
                if svm is None or held_back_by_cost(svm):
                    with config_context(assume_finite=True):
                        svm = _svm("precomputed", cost).fit(table[: len(known)], y)
                        predicted = svm.predict(table[len(known) :])
                calls[i, j] = predicted
        return summarize(confusion(codes[new], calls, codes.max() + 1))["f1_weighted"]

    def _refit(self, values: np.ndarray, gram: np.ndarray, codes: np.ndarray, rows: np.ndarray, best: int) -> None:
        cost, kernel = divmod(best, len(self.kernels))
        self.best_params_ = {"C": sorted(self.costs)[cost], "kernel": self.kernels[kernel]}
        axes, points = _principal_axes(gram, rows, self.n_components)
        weights = np.zeros((axes.shape[1] + 1, len(values)), values.dtype)  # zeros spare a copy of the rows
        weights[:-1, rows], weights[-1, rows] = axes.T, 1 / len(rows)
        found = weights @ values
        self.components_, self.offset_ = found[:-1], found[:-1] @ found[-1]
        present, y = np.unique(codes[rows], return_inverse=True)
        self.classes_ = self.classes_[present]
        self.svm_ = _svm(self.best_params_["kernel"], self.best_params_["C"]).fit(points, y)


def _patients(patients: Any, X: Matrix) -> np.ndarray:
    return np.arange(len(np.asarray(X))) if patients is None else per_sample(patients, X, "patients").to_numpy()[:, 0]


def _svm(kernel: Any, cost: Any) -> SVC:
    return SVC(kernel=kernel, C=cost, class_weight="balanced", max_iter=MAX_ITER)


def _principal_axes(gram: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal axes as weights on the ``rows``, and those samples' components."""
    centred = gram[np.ix_(rows, rows)]
    means = centred.mean(axis=0)
    centred -= means
    centred -= (means - means.mean())[:, None]
    count = min(count, len(rows))
    if len(rows) > 25 * count:  # Lanczos iteration is as exact, and far quicker for few components
        variance, vectors = eigsh(centred, count, which="LA", v0=np.random.default_rng(0).normal(size=len(rows)))
    else:
        variance, vectors = eigh(centred, driver="evd", overwrite_a=True, check_finite=False)
    if not variance[-1] > 0:
        raise ValueError("The samples are all the same, so they have no principal components.")
    order = np.flatnonzero(variance > 1e-6 * variance[-1])[::-1][:count]
    vectors, size = vectors[:, order], np.sqrt(variance[order])
    vectors *= np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(len(order))])
    return (vectors - vectors.mean(axis=0)) / size, vectors * size
