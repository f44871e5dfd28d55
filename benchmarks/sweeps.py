"""Time the sweep beside GridSearchCV on both cores, with the same genes, grid, folds and settings.

The scikit-learn side is given every favour: it normalizes and tests the genes once, as the sweep does.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import xnorm
from xnorm.io.simulate import tissue_studies
from xnorm.models.base import seeded
from xnorm.models.lasso import LassoLogistic
from xnorm.splits import holdout, patient_folds

DEG = [0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007, 0.008, 0.009, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 1]
# Each classifier's target ratio and thresholds. The slow ones gain nothing from more thresholds.
RUNS = {"SVM": (30, DEG), "LASSO": (20, DEG[::5]), "LR": (10, DEG[::3])} | dict.fromkeys(
    ["XGB", "RF", "MLP"], (2, DEG[::12])
)
FOLDS = 5


def by_hand(cohort: xnorm.Cohort, search: object, thresholds: list[float]) -> np.ndarray:
    """Return the held-out predictions at each threshold, from plain scikit-learn."""
    y, classes = pd.factorize(cohort.labels("tissue"), sort=True)
    known, held = holdout(y, cohort.patients, 0.25, 0)
    train, test, z = cohort.expression.iloc[known], cohort.expression.iloc[held], xnorm.ZScore()
    tests, train, test = xnorm.anova(train, y[known]), z.fit_transform(train), z.transform(test)
    search = seeded(search, 0).set_params(cv=patient_folds(y[known], cohort.patients.iloc[known], FOLDS, 0), n_jobs=-1)
    if isinstance(search.estimator, LassoLogistic):  # the same model from the pinned scikit-learn
        liblinear = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-6, random_state=0)
        grid = {"estimator__C": search.param_grid["C"]}
        search.set_params(estimator=OneVsRestClassifier(liblinear), param_grid=grid)
    gene_sets = [xnorm.differential_genes(tests, threshold) for threshold in thresholds]
    return classes[
        np.concatenate(
            [clone(search).fit(train[g].to_numpy(), y[known]).predict(test[g].to_numpy()) for g in gene_sets]
        )
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    warnings.simplefilter("ignore")
    (cohort,) = tissue_studies({"study": (520, [96, 58, 231, 127, 8])}, genes=15_672)
    for name in parser.parse_args().names:
        (target, thresholds), search = RUNS[name], xnorm.tuned_classifiers(FOLDS, epochs=20)[name]
        if name in ("SVM", "LR"):
            search.set_params(**{key: 1e-6 for key in search.get_params() if key.endswith("__tol")})
        options = {"label": "tissue", "normalizers": {"z": xnorm.ZScore()}, "classifiers": {name: search}, "repeats": 1}
        xnorm.sweep(
            cohort.subset(genes=cohort.expression.columns[:99]), deg=[5, 6, 7, 8], **options | {"repeats": 4}
        )  # warm up
        start = time.perf_counter()
        ours = xnorm.sweep(cohort, deg=thresholds, **options).where(test="holdout").predictions.predicted
        middle = time.perf_counter()
        same = np.mean(ours.to_numpy() == by_hand(cohort, search, thresholds))
        a, b = middle - start, time.perf_counter() - middle
        print(
            f"{name}, {len(thresholds)} thresholds: {a:.1f} s against {b:.1f} s, {b / a:.1f}x (target {target}x); "
            f"{same:.1%} the same",
            flush=True,
        )
