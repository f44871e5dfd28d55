"""Time xnorm's classifiers beside the same models in plain scikit-learn, on simulated data."""

import argparse
import resource
import tempfile
import time
from functools import partial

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

    def member(solver: str, genes: np.ndarray) -> np.ndarray:
        return LinearDiscriminantAnalysis(solver).fit(X[:, genes], y).decision_function(X[:, genes])

    def bagged_lda(solver: str) -> list[np.ndarray]:
        return Parallel(-1)(delayed(member)(solver, genes) for genes in model.subspaces_)

    ours = best_time(lambda: model.fit(X, y).predict(X))
    theirs = min(best_time(partial(bagged_lda, solver), runs=2, budget=60) for solver in ("lsqr", "eigen"))
    print(f"enRS-FLD at 960 x 1,000: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}x")


def nested_pca_svm() -> None:
    """Compare 5 x 5 nested cross-validation with a cached Pipeline under GridSearchCV, on the same folds."""
    (cohort,) = tissue_studies({"study": (1000, np.ones(14))}, genes=20_000)
    X = np.ascontiguousarray(cohort.expression)
    y = cohort.labels("tissue").to_numpy()
    patients = np.arange(len(y))  # one sample each
    our_predictions = np.empty_like(y)
    their_predictions = np.empty_like(y)

    def with_xnorm() -> None:
        for model in xnorm.PCASVM().fit_nested(X, y):
            our_predictions[model.held_out_] = model.predict(X[model.held_out_])

    def with_scikit_learn() -> None:
        for train, test in patient_folds(y, patients, 5, 0):
            with tempfile.TemporaryDirectory() as cache:
                steps = [("pca", PCA(100, svd_solver="full")), ("svm", SVC(class_weight="balanced", max_iter=MAX_ITER))]
                grid = {"svm__C": [0.1, 1, 10, 100, 1000], "svm__kernel": ["linear", "rbf"]}
                folds = patient_folds(y[train], patients[train], 5, 0)
                search = GridSearchCV(Pipeline(steps, memory=cache), grid, scoring="f1_weighted", cv=folds, n_jobs=-1)
                their_predictions[test] = search.fit(X[train], y[train]).predict(X[test])

    ours = best_time(with_xnorm, runs=2, budget=60)
    theirs = best_time(with_scikit_learn, runs=1)
    print(
        f"Nested PCA + SVM at 1,000 x 20,000: {ours:.1f} s against {theirs:.1f} s, {theirs / ours:.1f}x; "
        f"{np.mean(our_predictions == their_predictions):.1%} the same"
    )


def paper_size() -> None:
    """Run QN, limma for three effects, min-max scaling and nested cross-validation at the size of paper 02."""
    study, test = tissue_studies({"study": (7870, np.ones(14)), "test": (3340, np.ones(14))}, 50_117, dtype=np.float32)
    start = time.perf_counter()

    # Stack the three sets in one array, so that each is a slice that needs no copy.
    train_rows, held_out_rows = holdout(study.labels("tissue"), study.patients, 0.2, 0)
    samples = pd.concat([study.samples.iloc[train_rows], study.samples.iloc[held_out_rows], test.samples])
    study_values = study.expression.to_numpy()
    values = np.vstack([study_values[train_rows], study_values[held_out_rows], test.expression])
    train = slice(0, len(train_rows))
    internal = slice(len(train_rows), len(study))
    external = slice(len(study), None)
    first_study = slice(0, len(study))
    is_external = np.arange(len(values)) >= len(study)
    del study, study_values, test

    for rows in (train, internal, external):
        values[rows] = xnorm.QuantileNormalizer().fit_transform(values[rows])
    values[first_study] = xnorm.remove_batch_effect(values[first_study], samples.center[first_study])
    for batch in (samples.disease_state, is_external):
        values = xnorm.remove_batch_effect(values, batch)
    values = xnorm.MinMax().fit(values[train]).transform(values)

    f1_scores = []
    for model in xnorm.PCASVM().fit_nested(values[train], samples.tissue[train]):
        predicted = model.predict(values[external])
        f1_scores.append(xnorm.score(samples.tissue[external], predicted).f1_weighted)

    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"One pipeline at 11,210 x 50,117: {seconds:.0f} s, peak {gigabytes:.1f} GB, F1 {np.mean(f1_scores):.2f}")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (paper_size, subspace_fld, nested_pca_svm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks), help=", ".join(benchmarks))
    for name in parser.parse_args().names:
        benchmarks[name]()
