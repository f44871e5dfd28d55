"""What every classifier promises. To hold a new one to it, add it to CLASSIFIERS."""

import pickle

import numpy as np
import pytest
from helpers import assert_close, cohort
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import xnorm
from xnorm.models.base import Classifier
from xnorm.models.lasso import LassoLogistic
from xnorm.models.weka.decision_table import DecisionTable
from xnorm.models.weka.learners import ClassificationViaClustering, REPTree, SPegasos
from xnorm.models.weka.rules import VFI, HyperPipes, OneR

CLASSIFIERS = [
    xnorm.TransferClassifier(),
    xnorm.NormalizedLinear(),
    xnorm.SubspaceFLD(5, random_state=0),
    xnorm.StandardizedSVM(),
    xnorm.TopScoringPairs(),
    xnorm.PCASVM(5, costs=(1, 10), folds=2),
    xnorm.VotingEnsemble(("NaiveBayes", "IB1"), sizes=(2, 5), n_jobs=1),
    LassoLogistic(),
    ClassificationViaClustering(random_state=0),
    DecisionTable(),
    HyperPipes(),
    OneR(),
    REPTree(random_state=0),
    SPegasos(epochs=50),
    VFI(),
]

# Every one of scikit-learn's checks that a classifier cannot pass, and why.
SPARSE_SAMPLE = "the check blanks two of one sample's three genes, and a sample needs half its genes to get a call"
EXCEPTIONS = {
    "TransferClassifier": {
        "check_estimators_pickle": SPARSE_SAMPLE,
        "check_methods_subset_invariance": "it fits a cohort's offset and class mix, so calls depend on the cohort",
    },
    "NormalizedLinear": {
        "check_estimators_dtypes": "the check's integers read as counts, and a sample of zeros has no log-CPM",
        "check_estimators_pickle": SPARSE_SAMPLE,
    },
}
# These pass every check, but their poor_score tag waives the accuracy of 83% on two genes and three classes.
POOR_SCORES = {
    "TransferClassifier": "it reads ranks within a sample, and two genes have too few",
    "OneR": "no single gene separates the three classes",
    "TopScoringPairs": "two genes make only one pair",
}

# The checks' data are too small and random to trust a transfer to.
pytestmark = pytest.mark.filterwarnings("ignore::xnorm.models.transfer.TransferWarning")


def name_of(model):
    return type(model).__name__


each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=name_of)


@parametrize_with_checks(
    CLASSIFIERS, expected_failed_checks=lambda model: EXCEPTIONS.get(name_of(model), {}), xfail_strict=True
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_public_classifier_is_checked():
    public = [getattr(xnorm, name) for name in xnorm.__all__]
    classifiers = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Classifier)}
    assert classifiers <= {type(model) for model in CLASSIFIERS}


def test_every_waived_accuracy_is_listed():
    waived = {name_of(model) for model in CLASSIFIERS if get_tags(model).classifier_tags.poor_score}
    assert waived == set(POOR_SCORES)


@pytest.fixture(scope="module")
def train():
    return cohort(classes=3, effect=3)


@pytest.fixture(scope="module")
def new():
    return cohort("b", classes=3, effect=3, seed=1)


@each_classifier
def test_a_cohort_gives_the_same_result_as_its_dataframe(model, train, new):
    from_cohort = clone(model).fit(train, "y")
    from_frame = clone(model).fit(train.expression, train.labels("y"))
    assert from_cohort.predict(new).tolist() == from_frame.predict(new.expression).tolist()
    for method in ("class_scores", "predict_proba", "decision_function"):
        if hasattr(model, method):
            assert_close(getattr(from_cohort, method)(new), getattr(from_frame, method)(new.expression))


@each_classifier
def test_a_cohorts_unlabelled_samples_are_left_out(model, train, new):
    labelled = np.arange(len(train)) >= 6
    partly_labelled = train.assign(y=train.labels("y").where(labelled, "Unknown"))
    expected = clone(model).fit(train.subset(labelled), "y").class_scores(new)
    assert_close(clone(model).fit(partly_labelled, "y").class_scores(new), expected)


@each_classifier
def test_genes_match_by_name(model, train, new):
    model = clone(model).fit(train, "y")
    reordered = new.expression.iloc[:, ::-1].assign(extra=8.0)
    assert_close(model.class_scores(reordered), model.class_scores(new))
    assert_close(model.class_scores(xnorm.Cohort(reordered)), model.class_scores(new))
    with pytest.raises(ValueError, match="training gene"):
        model.predict(new.expression.add_prefix("other_"))


@each_classifier
def test_a_pickled_model_predicts_the_same(model, train, new):
    model = clone(model).fit(train, "y")
    assert_close(pickle.loads(pickle.dumps(model)).class_scores(new), model.class_scores(new))
