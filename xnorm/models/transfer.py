"""The recommended classifier for a new platform."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from xnorm import ranking
from xnorm.matrix import first_few
from xnorm.models.cohorts import CohortClassifier, sample_ids
from xnorm.models.mixture import place_alone, place_cohort
from xnorm.models.profile import Profile, make_profile
from xnorm.moments import moments
from xnorm.normalize.regression import remove_batch_effect
from xnorm.normalize.scores import NormalScores
from xnorm.splits import patient_folds

SMALLEST_COHORT = 5  # fewer samples are each classified alone
SMALLEST_CHECKED = 15  # fewer cannot show their co-expression
LEAST_AGREEMENT = 0.3
LEAST_LIKENESS = 0.4  # a lone sample's correlation with the nearest training class
CLASS_BLUR = 0.1  # SD added to every class on a new platform, in class coordinates
POSITION_BLUR = 0.2  # SD of a platform's bias along the classes
LABEL_NOISE = 0.04  # the share of probability spread evenly, since labels themselves err


class TransferWarning(UserWarning):
    """The new data are too unlike the training data for the predictions to be trusted."""


@dataclass
class Assessment:
    """What `TransferClassifier` makes of new data.

    Attributes
    ----------
    probabilities : DataFrame, samples x classes
    class_mix : Series
        The inferred share of each class.
    coverage : float
        The share of the model's gene weight that the new data measure.
    agreement : float
        How alike the informative genes' correlations are in both cohorts, from 0 to 1. It is
        NaN below 15 samples, where no such check can be made.
    doubts : list of str
        Reasons not to trust the predictions.
    """

    probabilities: pd.DataFrame
    class_mix: pd.Series
    coverage: float
    agreement: float
    doubts: list[str]

    @property
    def trusted(self) -> bool:
        """Whether every check that could be made has passed."""
        return not self.doubts

    def __str__(self) -> str:
        mix = ", ".join(f"{name} {share:.0%}" for name, share in self.class_mix.items())
        checked = f"Co-expression agreement: {self.agreement:.2f}."
        if np.isnan(self.agreement):
            checked = f"Fewer than {SMALLEST_CHECKED} samples cannot be checked against the training co-expression."
        lines = [f"Inferred class mix: {mix}.", f"Informative genes measured: {self.coverage:.0%}. {checked}"]
        return "\n".join(lines + [f"Do not trust these predictions: {doubt}." for doubt in self.doubts])


class TransferClassifier(CohortClassifier):
    """A classifier for data from another platform, whatever their scale and class mix.

    Each sample becomes normal scores of its own ranks, and a linear discriminant on the best
    genes gives its class coordinates. A platform shifts every gene by an unknown amount.
    Centring the cohort would remove that shift, but also any change in class mix. Instead,
    the cohort's position is fitted together with its mix. Fewer than five samples are each
    placed alone, by weights that ignore how platforms distort the average gene profile.

    It has no settings, uses no labels of the new data, and stores no training sample. Pass each
    study or batch to ``predict`` in its own call. docs/transfer.md has the method and its limits.

    Examples
    --------
    >>> import xnorm
    >>> train, new = xnorm.load("brca_gse3143"), xnorm.load("brca_gse1992")
    >>> model = TransferClassifier().fit(train, "er")
    >>> model.assess(new).trusted
    True
    """

    def fit(self, X: Any, y: Any, study: Any = None) -> Self:
        """Learn from one cohort or several.

        Parameters
        ----------
        X : DataFrame, Cohort, or a list of either
            On any scale. Several are joined over their shared genes.
        y : labels, a list of them, or the name of the cohorts' label column
            Samples without a label are left out.
        study : one entry per sample, optional
            Marks the studies within a single matrix.
        """
        cohorts, labels = self._training_cohorts(X, y)
        values, codes, studies, patients, _ = self._join(cohorts, labels, study)
        sizes = np.bincount(codes)
        if sizes.min() < 2 or values.shape[1] < 2:
            raise ValueError(
                f"Training needs two genes and two samples of each class, but has {values.shape[1]} feature(s) "
                f"and these classes of 1 sample: {first_few(self.classes_[sizes < 2]) or 'none'}."
            )
        scores = _filled(NormalScores().fit_transform(values).astype(float, copy=False))
        if studies.max() > 0:
            classes = pd.Series(self.classes_[codes], name="class").astype(str)
            scores = remove_batch_effect(scores, pd.Series(studies, name="study"), classes, scale="z-scores")
        self.profile_, self.mix_ = make_profile(scores, codes), sizes / len(codes)
        if not self.profile_.classes.any():
            raise ValueError("The classes rank their genes identically, so there is nothing to learn.")
        # Where samples land when the weights have not seen them gives honest class centres and scatter.
        landed, k = np.empty((len(codes), len(sizes))), len(sizes)
        for known, held in patient_folds(codes, patients, min(5, len(set(patients))), 0):
            whole = len(np.unique(codes[known])) == k
            part = make_profile(scores[known], codes[known]) if whole else self.profile_
            standard = (scores[held] - part.mean) / part.unit - part.classes.mean(axis=0)
            landed[held] = standard @ part.weights(part.importance() / part.noise).T
        self.centres_ = np.array([landed[codes == c].mean(axis=0) for c in range(k)])
        errors = (landed - self.centres_[codes]) / np.sqrt(k * sizes[codes, None])
        self.scatter_ = errors.T @ errors + CLASS_BLUR**2 * np.eye(k)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        """Return the probabilities, with a `TransferWarning` if they should not be trusted."""
        found = self.assess(X)
        if found.doubts:
            warnings.warn(f"Do not trust these predictions: {'; '.join(found.doubts)}.", TransferWarning, stacklevel=3)
        return found.probabilities.to_numpy()

    def gene_importance(self) -> pd.DataFrame:
        """Return the genes that the model relies on, with each class's departure from the mean, in SDs."""
        table = pd.DataFrame(self.profile_.classes.T, self.genes_.rename("gene"), self.classes_)
        order = np.argsort(-np.ptp(self.profile_.classes, axis=0), kind="stable")
        return table.iloc[order[self.profile_.importance()[order] > 0]]

    def assess(self, X: Any) -> Assessment:
        """Predict a cohort or a single sample, and report its class mix and whether to trust the result."""
        cohort = self._new_cohort(X)
        values = self._training_genes(cohort, X)
        ids = sample_ids(X, cohort)
        self._refuse_empty_samples(values, ids)
        seen, needed = ~np.isnan(values), self._genes_needed
        measured = seen.mean(axis=0)
        genes, agreement, unlike = measured >= 0.5, np.nan, ids[:0]
        if len(values) < SMALLEST_COHORT or genes.sum() < needed or not moments(values).squares[0, genes].any():
            chances, likeness = map(np.array, zip(*(self._alone(row, own) for row, own in zip(values, seen))))
            mix, unlike = chances.mean(axis=0), ids[likeness < LEAST_LIKENESS]
        else:
            chances, mix, agreement = self._together(values if genes.all() else values[:, genes], genes)
        importance = self.profile_.importance()
        coverage, doubts = float(measured @ importance / importance.sum()), []
        if coverage < 0.25:
            doubts.append(
                f"the new data measure only {coverage:.0%} of the informative genes; retrain on the shared ones"
            )
        if agreement < LEAST_AGREEMENT:
            doubts.append(
                f"the informative genes do not vary together as they did in training (agreement {agreement:.2f})"
            )
        if len(unlike):
            doubts.append(
                f"sample(s) {first_few(unlike)} rank their genes unlike the training samples, as log ratios and "
                f"intensities do; predict them together with {SMALLEST_CHECKED} or more from the same platform"
            )
        if (flat := np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)).any():
            doubts.append(f"sample(s) {first_few(ids[flat])} have one value for every gene")
        table = pd.DataFrame((1 - LABEL_NOISE) * chances + LABEL_NOISE / len(mix), ids, self.classes_)
        return Assessment(table, pd.Series(mix, self.classes_), coverage, agreement, doubts)

    def _standardize(self, values: np.ndarray, profile: Profile) -> np.ndarray:
        """Give each sample the distribution that these genes have in training, in the genes' own units."""
        spread = profile.total_sd(self.mix_) * profile.unit
        target = np.sort(profile.mean + spread * ndtri([[0.1], [0.3], [0.5], [0.7], [0.9]]), axis=None)
        scores = ranking.by_rank(values.astype(float, copy=False), lambda k: ranking.quantile_table(target, k))
        return np.divide(_filled(scores), profile.unit, out=scores)

    def _alone(self, values: np.ndarray, genes: np.ndarray) -> tuple[np.ndarray, float]:
        """Return one sample's probabilities, and its correlation with the nearest training class."""
        profile = self.profile_.on(genes)
        standard = self._standardize(values[None, genes], profile)[0]
        position, doubt = _rough_position(standard, profile)
        with np.errstate(invalid="ignore", divide="ignore"):  # a flat sample is reported as such
            likeness = np.corrcoef(standard * profile.unit, profile.mean + profile.classes * profile.unit)[0, 1:].max()
        return place_alone(position[None], self.centres_, self.scatter_ + doubt)[0], likeness

    def _together(self, values: np.ndarray, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        profile, n = self.profile_.on(genes), len(values)
        centred = self._standardize(values, profile)
        average, expected = centred.mean(axis=0), profile.total_sd(self.mix_) + 0.1
        centred -= average
        sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n - 1))
        lively = (profile.within > 0.3) & (sd > 1e-9)
        gain = np.median(sd[lively] / (expected[lively] - 0.1)) if lively.any() else 1.0
        sd += 0.1 * gain
        # Part of the new spread is noise. The strength of the training programmes, which the class mix does
        # not affect, tells how much of it is signal.
        unit, programmes = centred / (sd * np.sqrt(n - 1)), profile.factors / expected
        signal = _overlap(unit, programmes) / max(_overlap(programmes, programmes), 1e-12)
        scale, precision = gain * np.sqrt(np.clip(signal, 0.2, 1.3)), profile.importance() / profile.noise
        stretch = np.log(np.clip(sd / expected / gain, 0.3, 3)) * n / (n + 10)
        stretch = np.exp(stretch - stretch @ precision / max(precision.sum(), 1e-12))
        offsets = centred @ (profile.weights(precision) / (scale * stretch)).T
        position, doubt = _rough_position(average / scale, profile)
        chances, mix = place_cohort(offsets, position, doubt, self.centres_, self.scatter_, self.mix_)
        if n < SMALLEST_CHECKED:
            return chances, mix, np.nan
        used = precision > 0
        model = np.vstack([profile.factors, (profile.classes - mix @ profile.classes) * np.sqrt(mix)[:, None]])[:, used]
        model, unit = model / expected[used], unit[:, used]
        size = np.sqrt(max(_overlap(model, model) * _overlap(unit, unit), 1e-12))
        return chances, mix, float(np.clip(_overlap(unit, model) / size, 0, 1))


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Return the inner product of the gene x gene matrices a'a and b'b, without their diagonals."""
    whole = np.sum((a @ b.T) ** 2) if len(a) * len(b) <= a.shape[1] ** 2 else np.sum((a.T @ a) * (b.T @ b))
    return float(whole - np.einsum("ij,ij->j", a, a) @ np.einsum("ij,ij->j", b, b))


def _rough_position(average: np.ndarray, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """Return class coordinates from expression levels alone, and their covariance.

    A platform's shift is treated as noise, apart from its trends with each gene's training
    mean and SD, which the weights ignore. Log ratios, which lack the mean profile, then work too.
    """
    level = (profile.mean - profile.mean.mean()) / (profile.mean.std() + 1e-12)
    trends = np.array([np.ones_like(level), level, level**2, profile.unit]) / profile.unit
    shift = average - np.linalg.lstsq(trends.T, average)[0] @ trends
    variance = (1 + profile.unit**-2 / np.mean(profile.unit**-2)) / 2
    weights = profile.weights(profile.importance() / variance, blind_to=trends)
    if np.count_nonzero(profile.importance()) <= 2 * len(trends):  # too few genes to fit trends to
        average = average - profile.mean / profile.unit
    doubt = 2 * shift.var() * (weights * variance) @ weights.T + POSITION_BLUR**2 * np.eye(len(weights))
    return weights @ (average - profile.classes.mean(axis=0)), doubt


def _filled(scores: np.ndarray) -> np.ndarray:
    """Fill gaps, in place, with the gene's mean."""
    if (gaps := np.isnan(scores)).any():
        scores[gaps] = 0
        scores += gaps * (scores.sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1))
    return scores
