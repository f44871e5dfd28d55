"""The steps by which the transfer model is fitted and predicts."""

import warnings
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from xnorm._kernels.moments import moments
from xnorm.expression import ExpressionLike
from xnorm.matrix import PerSample, first_few
from xnorm.models.across_cohorts import CohortClassifier, TrainingCohorts, TrainingData, TrainingLabels, sample_ids
from xnorm.models.transfer import constants, discriminant, mixture, new_platform, reliability
from xnorm.models.transfer.reliability import Assessment, TransferWarning
from xnorm.normalize.ranks import NormalScores
from xnorm.normalize.regression import remove_batch_effect


class _Prediction(NamedTuple):
    probabilities: np.ndarray  # samples x classes
    class_shares: np.ndarray
    agreement: float  # NaN for samples that are classified alone
    likeness: np.ndarray  # by sample; NaN for samples that are classified together


class TransferClassifier(CohortClassifier):
    """A classifier for data from another platform, whatever their scale and class mix.

    Each sample becomes normal scores of its own ranks, and a linear discriminant on the best
    genes gives its class scores. A platform shifts every gene by an unknown amount. Centring the
    cohort would remove that shift, but also any change in class mix. Instead, the cohort's offset
    is fitted together with its mix, as a Gaussian mixture. Fewer than five samples are each placed
    alone, by weights that ignore how platforms distort the average gene profile.

    It has no settings, uses no labels of the new data, and stores no training sample. Pass each
    study or batch to ``predict`` in its own call. docs/transfer.md has the equations and limits.

    Attributes
    ----------
    summary_ : TrainingSummary
        Each gene's mean, SD, class effects and factor loadings.
    class_centres_, covariance_ : array, classes x classes
        The mean class scores of each class under cross-validation, and the covariance around them.
    class_shares_ : array
        The share of each class in training.

    Examples
    --------
    >>> import xnorm
    >>> train = xnorm.load("brca_gse3143")  # Affymetrix intensities
    >>> new = xnorm.load("brca_gse1992")  # Agilent log ratios
    >>> model = xnorm.TransferClassifier().fit(train, "er")
    >>> model.predict(new)[:2].tolist()
    ['Positive', 'Negative']
    >>> model.assess(new).trusted
    True
    """

    def fit(self, X: TrainingCohorts, y: TrainingLabels, study: PerSample | None = None) -> Self:
        """Learn from one cohort or several.

        Parameters
        ----------
        X : Cohort, DataFrame, or a list of either
            On any scale. Several are joined over their shared genes.
        y : labels, a list of them, or the name of the cohorts' label column
            Samples without a label are left out.
        study : one entry per sample, optional
            Marks the studies within a single matrix.
        """
        cohorts, labels = self._training_cohorts(X, y)
        training = self._join(cohorts, labels, study)
        class_sizes = np.bincount(training.classes)
        if class_sizes.min() < 2 or self.n_features_in_ < 2:
            raise ValueError(
                f"Training needs two genes and two samples of each class, but has {self.n_features_in_} feature(s) "
                f"and these classes of 1 sample: {first_few(self.classes_[class_sizes < 2]) or 'none'}."
            )
        self.class_shares_ = class_sizes / class_sizes.sum()

        normal_scores = self._normal_scores(training)
        self.summary_ = discriminant.summarize_training(normal_scores, training.classes)
        if not self.summary_.class_effects.any():
            raise ValueError("The classes rank their genes identically, so there is nothing to learn.")

        # New samples will score like held-out ones, not like those that the weights were fitted to.
        scores = discriminant.cross_validated_scores(normal_scores, training.classes, training.patients, self.summary_)
        self.class_centres_, self.covariance_ = discriminant.class_distributions(scores, training.classes)
        return self

    def assess(self, X: ExpressionLike | pd.Series) -> Assessment:
        """Predict a cohort or a single sample, and report its class mix and whether to trust the result."""
        cohort = self._new_cohort(X)
        match = self._gene_match(cohort, X)
        values = match.take(cohort.expression.to_numpy())
        ids = sample_ids(X, cohort)
        self._refuse_empty_samples(values, ids, match)

        measured_shares = (~np.isnan(values)).mean(axis=0)
        cohort_genes = measured_shares >= constants.MEASURED_SHARE
        if self._is_a_cohort(values, cohort_genes):
            prediction = self._predict_together(values, cohort_genes)
        else:
            prediction = self._predict_alone(values)

        evenly_spread = constants.LABEL_NOISE / len(self.classes_)
        probabilities = (1 - constants.LABEL_NOISE) * prediction.probabilities + evenly_spread
        coverage = reliability.marker_coverage(measured_shares, self.summary_)
        return Assessment(
            probabilities=pd.DataFrame(probabilities, index=ids, columns=self.classes_),
            class_mix=pd.Series(prediction.class_shares, index=self.classes_),
            coverage=coverage,
            agreement=prediction.agreement,
            doubts=reliability.list_doubts(values, ids, coverage, prediction.agreement, prediction.likeness),
            genes=self._describe(match),
        )

    def class_scores(self, X: ExpressionLike | pd.Series) -> np.ndarray:
        """Return the probabilities, with a `TransferWarning` if they should not be trusted."""
        assessment = self.assess(X)
        if assessment.doubts:
            message = f"Do not trust these predictions: {'; '.join(assessment.doubts)}."
            warnings.warn(message, TransferWarning, stacklevel=3)
        return assessment.probabilities.to_numpy()

    def gene_importance(self) -> pd.DataFrame:
        """Return the genes that the model relies on, with each class's departure from the mean, in SDs."""
        effects = self.summary_.class_effects
        table = pd.DataFrame(effects.T, index=self.genes_.rename("gene"), columns=self.classes_)
        strongest_first = np.argsort(-np.ptp(effects, axis=0), kind="stable")
        is_marker = discriminant.marker_importance(self.summary_) > 0
        return table.iloc[strongest_first[is_marker[strongest_first]]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's checks have two genes, whose ranks say little
        return tags

    def _normal_scores(self, training: TrainingData) -> np.ndarray:
        """Replace each sample by the normal scores of its ranks, and line up the studies without losing the classes."""
        normal_scores = NormalScores().fit_transform(training.values).astype(float, copy=False)
        new_platform.fill_missing_with_gene_means(normal_scores)
        if training.studies.max() == 0:
            return normal_scores
        studies = pd.Series(training.studies, name="study")
        labels = pd.Series(self.classes_[training.classes], name="class").astype(str)
        return remove_batch_effect(normal_scores, studies, covariates=labels, scale="z-scores")

    def _is_a_cohort(self, values: np.ndarray, cohort_genes: np.ndarray) -> bool:
        """Tell whether there are enough samples, with enough genes in common, that differ from one another."""
        if len(values) < constants.SMALLEST_COHORT or cohort_genes.sum() < self._genes_needed:
            return False
        return bool(moments(values).squares[0, cohort_genes].any())

    def _predict_together(self, values: np.ndarray, cohort_genes: np.ndarray) -> _Prediction:
        summary = self.summary_.subset(cohort_genes)
        if not cohort_genes.all():
            values = values[:, cohort_genes]
        scored = new_platform.score_cohort(values, summary, self.class_shares_)
        probabilities, shares = mixture.classify_cohort(scored.relative_scores, scored.offset_prior, self._classes())
        agreement = reliability.coexpression_agreement(scored.unit_genes, summary, self.class_shares_, shares)
        return _Prediction(probabilities, shares, agreement, likeness=np.full(len(values), np.nan))

    def _predict_alone(self, values: np.ndarray) -> _Prediction:
        probabilities = np.empty((len(values), len(self.classes_)))
        likeness = np.empty(len(values))
        for row, sample in enumerate(values):
            measured = ~np.isnan(sample)
            summary = self.summary_.subset(measured)
            standardized = new_platform.standardize(sample[np.newaxis, measured], summary, self.class_shares_)[0]
            prior = new_platform.estimate_offset(standardized, summary)
            probabilities[row] = mixture.classify_alone(prior, self._classes())
            likeness[row] = reliability.likeness_to_training(standardized, summary)
        return _Prediction(probabilities, probabilities.mean(axis=0), agreement=np.nan, likeness=likeness)

    def _classes(self) -> mixture.TrainingClasses:
        return mixture.TrainingClasses(self.class_centres_, self.covariance_, self.class_shares_)
