"""A majority vote over gene selectors, gene counts and classifiers."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from joblib import delayed
from sklearn.exceptions import ConvergenceWarning

from xnorm._kernels.processes import in_workers
from xnorm.models.base import ShareClassifier, seeded
from xnorm.select.information import gain_ratio, info_gain, symmetrical_uncertainty
from xnorm.select.one_rule import one_r
from xnorm.select.relief import relief_f

SELECTORS: dict[str, Callable] = {
    "InfoGain": info_gain,
    "GainRatio": gain_ratio,
    "SymmetricalUncert": symmetrical_uncertainty,
    "ReliefF": relief_f,
    "OneR": one_r,
}


def tally(calls: np.ndarray, class_sizes: np.ndarray, weights: Any = None) -> np.ndarray:
    """Add up models x samples calls into samples x classes votes, whose largest entry wins.

    A tie goes to the class with more training samples, and then to the one that sorts first.

    Examples
    --------
    >>> tally(np.array([[0, 0], [1, 0]]), class_sizes=np.array([10, 30])).argmax(axis=1).tolist()
    [1, 0]
    """
    weights = np.ones(len(calls)) if weights is None else np.asarray(weights)
    votes = np.column_stack([weights @ (calls == c) for c in range(len(class_sizes))])
    return votes.round(6) + 1e-7 * class_sizes / class_sizes.sum()


class VotingEnsemble(ShareClassifier):
    """Fit every classifier on every selector's best genes, and let them all vote (Jing et al., 2018).

    A tie goes to the class with more training samples. ``predict_proba`` gives vote shares,
    which are not calibrated probabilities.

    Parameters
    ----------
    methods : list of str, optional
        Names or families from `classifier_families`. By default all 49. The paper's advice is
        ``["bayes", "AdaBoostM1"]``, or another meta method.
    sizes : list of int
        The numbers of genes.
    selectors : dict of score functions, optional
        By default InfoGain, GainRatio, SymmetricalUncert, ReliefF and OneR.
    random_state, n_jobs : int
    """

    def __init__(
        self,
        methods: Sequence[str] | None = None,
        sizes: Sequence[int] = (10, 30, 50, 100),
        selectors: Mapping[str, Callable] | None = None,
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.methods = methods
        self.sizes = sizes
        self.selectors = selectors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        from xnorm.models.weka.catalog import classifier_families

        table = classifier_families()
        wanted = list(table.index if self.methods is None else self.methods)
        if not wanted or set(wanted) - {*table.index, *table.family}:
            raise ValueError(f"methods must be families or names from xnorm.classifier_families(), not {wanted}.")
        models = table.estimator[table.index.isin(wanted) | table.family.isin(wanted)]
        orders = [np.argsort(-score(values, codes), kind="stable") for score in (self.selectors or SELECTORS).values()]
        gene_sets = [order[:size] for order in orders for size in self.sizes]
        jobs = (delayed(_fit_all)(models, values[:, genes], codes, self.random_state) for genes in gene_sets)
        fitted = list(in_workers(jobs, self.n_jobs))
        self.members_ = list(zip(gene_sets, fitted))
        self.class_sizes_ = np.bincount(codes)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        calls = [model.predict(values[:, genes]) for genes, models in self.members_ for model in models]
        return tally(np.array(calls), self.class_sizes_)


def _fit_all(models: Any, values: np.ndarray, codes: np.ndarray, seed: int) -> list[Any]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [seeded(model, seed).fit(values, codes) for model in models]
