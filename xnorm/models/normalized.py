"""Ridge logistic regression behind any normalizer: the plain alternative to `TransferClassifier`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone

from xnorm.cohort import Cohort
from xnorm.models.cohorts import CohortClassifier
from xnorm.moments import moments
from xnorm.normalize.base import check_coverage, expecting_constant_genes, warn_genes
from xnorm.normalize.catalog import make_normalizer, needs_of
from xnorm.normalize.counts import LinearNormalizer
from xnorm.select.significance import anova


class NormalizedLinear(CohortClassifier):
    """A normalizer, then class-weighted ridge logistic regression on the best genes by ANOVA.

    Linear values are logged first, unless the normalizer takes counts. Gaps and absent genes
    get the training mean after normalization; data lacking over half the genes are refused.

    Parameters
    ----------
    normalizer : str or normalizer, optional
        A name from `method_table`, or an xnorm normalizer.
    n_genes : int
    C : float
        The inverse of the penalty, on standardized genes.
    """

    def __init__(self, normalizer: Any = None, n_genes: int = 500, C: float = 0.03) -> None:
        self.normalizer = normalizer
        self.n_genes = n_genes
        self.C = C

    @property
    def needs(self) -> str:
        """What the normalizer needs of new data."""
        return needs_of(self._new_normalizer())

    def _new_normalizer(self) -> Any:
        if isinstance(self.normalizer, str):
            return None if self.normalizer == "none" else make_normalizer(self.normalizer)
        return None if self.normalizer is None else clone(self.normalizer)

    def _prepare(self, cohort: Cohort) -> Cohort:
        return cohort if isinstance(self._new_normalizer(), LinearNormalizer) else cohort.logged()

    def fit(self, X: Any, y: Any, study: Any = None) -> Self:
        """Learn from one cohort or several, given as in `TransferClassifier.fit`.

        The normalizer is fitted on the largest study, and the others are normalized as new data.
        """
        from sklearn.linear_model import LogisticRegression

        values, codes, studies, _ = self._start_cohorts(X, y, study)
        self.normalizer_ = self._new_normalizer()
        if self.normalizer_ is not None:
            values, (first, *others) = values.copy(), np.argsort(-np.bincount(studies), kind="stable")
            with expecting_constant_genes():
                values[studies == first] = self.normalizer_.fit_transform(
                    self._frame(values[studies == first]), codes[studies == first]
                )
                for other in others:
                    values[studies == other] = self.normalizer_.transform(self._frame(values[studies == other]))
        self.columns_ = anova(values, codes).statistic.nlargest(self.n_genes).dropna().index.to_numpy()
        if len(self.columns_) == 0:
            raise ValueError("No gene varies after normalization.")
        found = moments(values[:, self.columns_])
        self.mean_, self.sd_ = found.mean[0], found.sd[0]
        model = LogisticRegression(C=self.C, class_weight="balanced", max_iter=1000).fit(
            self._standardize(values), codes
        )
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        return self

    def adapt(self, X: Any) -> Self:
        """Freeze a cohort normalizer on calibration samples, so that it can take one sample at a time."""
        if self.normalizer_ is not None:
            with expecting_constant_genes():
                self.normalizer_.adapt(self._frame(self._match_genes(X)[1]))
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        """Return the probabilities."""
        X, values = self._match_genes(X)
        if self.named_ and isinstance(X, pd.DataFrame) and not X.columns.equals(self.genes_):
            warn_genes(check_coverage(self.genes_, X.columns), "are absent from the new data and get the training mean")
        if self.normalizer_ is not None:
            with expecting_constant_genes():
                values = self.normalizer_.transform(self._frame(values)).to_numpy()
        margins = self._standardize(values) @ self.coef_.T + self.intercept_
        return softmax(np.pad(margins, ((0, 0), (len(self.classes_) - margins.shape[1], 0))), axis=1)

    def gene_importance(self) -> pd.DataFrame:
        """Return the model's genes with their standardized weights, the largest first."""
        table = pd.DataFrame(self.coef_.T, self.genes_[self.columns_].rename("gene"), self.classes_[-len(self.coef_) :])
        return table.iloc[np.argsort(-abs(self.coef_).max(axis=0), kind="stable")]

    def _frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=self.genes_, copy=False)

    def _standardize(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values[:, self.columns_] - self.mean_) / self.sd_)
