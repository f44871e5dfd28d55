"""The base of the classifiers that train on whole cohorts and predict ones with other genes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, column_or_1d

from xnorm.cohort import Cohort, shared_genes
from xnorm.labels import respell
from xnorm.matrix import Matrix, as_values, group_codes, per_sample
from xnorm.models.base import Classifier


class CohortClassifier(Classifier):
    """A classifier that takes gaps, absent genes, and one cohort or several. ``class_scores`` are probabilities.

    Attributes
    ----------
    scale_ : str
        The scale that the training data came on.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each sample's probability of each class."""
        return self.class_scores(X)

    def _prepare(self, cohort: Cohort) -> Cohort:
        return cohort

    def _start_cohorts(self, X: Any, y: Any, study: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Join the training data, and return their values, class codes, study codes and patients."""
        several = isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Cohort | pd.DataFrame)
        given = list(X) if several else [X]
        labels = y if several and not isinstance(y, str) else [y] * len(given)
        if y is None or len(labels) != len(given):
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None or of another length."
            )
        cohorts = [_as_cohort(part, f"cohort {i + 1}") for i, part in enumerate(given)]
        labels = pd.concat(
            [_labels(cohort, part, own) for cohort, part, own in zip(cohorts, given, labels)], ignore_index=True
        )
        if isinstance(y, str):
            labels = respell(labels, labels.dropna().unique())
        genes, known = shared_genes(cohorts), labels.notna().to_numpy()
        parts = [self._prepare(cohort).expression for cohort in cohorts]
        values = np.vstack([part[genes] for part in parts]) if several else parts[0].to_numpy()
        studies = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        if study is not None:
            studies = group_codes(study, pd.concat(parts), "study")[0]
        values = values if known.all() else values[known]
        codes = self._note_classes(labels[known].infer_objects().to_numpy(), values)
        self.genes_, self.n_features_in_, self.scale_ = genes, len(genes), cohorts[0].scale
        self.named_ = isinstance(given[0], Cohort | pd.DataFrame)
        patients = np.concatenate([cohort.patients for cohort in cohorts])
        return values, codes, pd.factorize(studies[known])[0], patients[known]

    def _match_genes(self, X: Any) -> tuple[Matrix, np.ndarray]:
        """Return new data as given, and their values for the training genes, with gaps for absent ones."""
        check_is_fitted(self)
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        if not self.named_ or not isinstance(X, Cohort | pd.DataFrame):
            values = self._prepare(_as_cohort(X, "new")).expression.to_numpy()
            self._check_width(values)
            return values, values
        cohort = self._prepare(_as_cohort(X, "new"))
        X = X.expression if isinstance(X, Cohort) else X
        values, places = cohort.expression.to_numpy(), X.columns.get_indexer(self.genes_)
        if not X.columns.equals(self.genes_):
            values = np.where(places >= 0, values[:, places], np.nan)
        return X, values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_cohort(X: Any, name: str) -> Cohort:
    if isinstance(X, Cohort):
        return X
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_values(X), copy=False)
    return Cohort(frame if frame.index.is_unique else frame.reset_index(drop=True), name=name)


def _labels(cohort: Cohort, given: Any, y: Any) -> pd.Series:
    if isinstance(y, str):
        return cohort.labels(y)
    X = cohort.expression if isinstance(given, Cohort) else given
    return per_sample(y if isinstance(y, pd.Series) else column_or_1d(np.asarray(y), warn=True), X, "y").iloc[:, 0]
