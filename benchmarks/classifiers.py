"""Time xnorm's classifiers beside the same models in plain scikit-learn, on simulated data."""

import argparse
import resource
import tempfile
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from timing import best_time

import xnorm
from xnorm.io.simulate import correlated_classes, tissue_studies
from xnorm.models.pca_svm import MAX_ITER
from xnorm.splits import holdout, patient_folds


def subspace_fld() -> None:
    """Compare enRS-FLD with scikit-learn's quickest LDA, bagged over the same subspaces on both cores."""
    X, y = next(correlated_classes((320, 640), structure=2))
    model = xnorm.SubspaceFLD(random_state=0).fit(X, y)

    def member(genes: np.ndarray) -> np.ndarray:
        return LinearDiscriminantAnalysis("lsqr").fit(X[:, genes], y).decision_function(X[:, genes])

    def eigen_member(genes: np.ndarray) -> np.ndarray:
        return LinearDiscriminantAnalysis("eigen").fit(X[:, genes], y).decision_function(X[:, genes])

    ours = best_time(lambda: model.fit(X, y).predict(X))
    theirs = min(
        best_time(lambda f=f: Parallel(-1)(map(delayed(f), model.subspaces_)), 2, 60) for f in (member, eigen_member)
    )
    print(f"enRS-FLD at 960 x 1,000: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}x")


def nested_pca_svm() -> None:
    """Compare 5 x 5 nested cross-validation with a cached Pipeline under GridSearchCV, on the same folds."""
    (cohort,) = tissue_studies({"study": (1000, np.ones(14))}, genes=20_000)
    X, y, rows = np.ascontiguousarray(cohort.expression), cohort.labels("tissue").to_numpy(), np.arange(1000)
    ours, theirs = np.empty_like(y), np.empty_like(y)

    def quick() -> None:
        for model in xnorm.PCASVM().fit_nested(X, y):
            ours[model.held_out_] = model.predict(X[model.held_out_])

    def plain() -> None:
        for known, new in patient_folds(y, rows, 5, 0):
            with tempfile.TemporaryDirectory() as cache:
                steps = [("pca", PCA(100, svd_solver="full")), ("svm", SVC(class_weight="balanced", max_iter=MAX_ITER))]
                grid = {"svm__C": [0.1, 1, 10, 100, 1000], "svm__kernel": ["linear", "rbf"]}
                folds = patient_folds(y[known], known, 5, 0)
                search = GridSearchCV(Pipeline(steps, memory=cache), grid, scoring="f1_weighted", cv=folds, n_jobs=-1)
                theirs[new] = search.fit(X[known], y[known]).predict(X[new])

    a, b = best_time(quick, 2, 60), best_time(plain, 1)
    print(
        f"Nested PCA + SVM at 1,000 x 20,000: {a:.1f} s against {b:.1f} s, {b / a:.1f}x; "
        f"{np.mean(ours == theirs):.1%} the same"
    )


def paper_size() -> None:
    """Run QN, limma for three effects, min-max scaling and nested cross-validation at the size of paper 02."""
    study, test = tissue_studies({"study": (7870, np.ones(14)), "test": (3340, np.ones(14))}, 50_117, dtype=np.float32)
    start = time.perf_counter()
    known, held = holdout(study.labels("tissue"), study.patients, 0.2, 0)
    samples = pd.concat([study.samples.iloc[known], study.samples.iloc[held], test.samples])
    train, internal, external = slice(0, len(known)), slice(len(known), len(study)), slice(len(study), None)
    values = np.vstack([study.expression.to_numpy()[known], study.expression.to_numpy()[held], test.expression])
    del study, test
    for part in (train, internal, external):
        values[part] = xnorm.QuantileNormalizer().fit_transform(values[part])
    values[: external.start] = xnorm.remove_batch_effect(values[: external.start], samples.center[: external.start])
    for batch in (samples.disease_state, np.arange(len(values)) >= external.start):
        values = xnorm.remove_batch_effect(values, batch)
    values = xnorm.MinMax().fit(values[train]).transform(values)
    models = xnorm.PCASVM().fit_nested(values[train], samples.tissue[train])
    f1 = np.mean([xnorm.score(samples.tissue[external], m.predict(values[external])).f1_weighted for m in models])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"One pipeline at 11,210 x 50,117: {time.perf_counter() - start:.0f} s, peak {peak:.1f} GB, F1 {f1:.2f}")


if __name__ == "__main__":
    benchmarks = {f.__name__: f for f in (paper_size, subspace_fld, nested_pca_svm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks), help=", ".join(benchmarks))
    for name in parser.parse_args().names:
        benchmarks[name]()
