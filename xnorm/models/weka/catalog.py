"""49 classifiers in WEKA's seven families, all untuned.

A name in CamelCase is WEKA's algorithm of that name with its default settings. A name in
lower case is another method of the same family. To add a classifier, add a line to its family.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import Perceptron, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from xgboost import XGBClassifier

from xnorm.matrix import Matrix, PerSample
from xnorm.models.lasso import LassoLogistic
from xnorm.models.logistic import ridge_logistic
from xnorm.models.pairs import TopScoringPairs
from xnorm.models.weka.decision_table import DecisionTable
from xnorm.models.weka.learners import ClassificationViaClustering, REPTree, SPegasos
from xnorm.models.weka.rules import VFI, HyperPipes, OneR
from xnorm.select.information import MDLDiscretizer
from xnorm.select.significance import anova

WEKA_PRIOR_VARIANCE = 0.27  # of each weight in BayesianLogisticRegression, which is the same as C
WEKA_LOGISTIC_COST = 5e7  # Logistic's ridge of 1e-8, as C = 1 / (2 ridge)
WEKA_RANDOM_SPLITS = {"criterion": "entropy", "max_features": "log2"}  # how its random trees choose a gene


def classifier_families() -> pd.DataFrame:
    """Return 49 untuned classifiers in WEKA's seven families.

    A name in CamelCase is WEKA's algorithm of that name with its default settings. A name in
    lower case is another method of the same family.

    Returns
    -------
    DataFrame
        By name: ``family``, and a new unfitted ``estimator``.

    References
    ----------
    Hall et al. (2009). The WEKA data mining software: an update. SIGKDD Explorations 11, 10-18.

    Examples
    --------
    >>> classifiers = classifier_families()
    >>> classifiers.groupby("family").size().to_dict()
    {'bayes': 8, 'functions': 8, 'lazy': 5, 'meta': 11, 'misc': 2, 'rules': 5, 'trees': 10}
    >>> classifiers.estimator["NaiveBayes"]
    GaussianNB()
    """
    families = {
        "bayes": _bayes(),
        "functions": _functions(),
        "lazy": _lazy(),
        "meta": _meta(),
        "misc": _misc(),
        "rules": _rules(),
        "trees": _trees(),
    }
    rows = []
    for family, classifiers in families.items():
        for name, estimator in classifiers.items():
            rows.append((family, name, estimator))
    return pd.DataFrame(rows, columns=["family", "name", "estimator"]).set_index("name")


def _bayes() -> dict[str, BaseEstimator]:
    """Return the classifiers that apply Bayes' rule."""
    return {
        "BayesNet": _discretized(CategoricalNB(alpha=0.5)),
        "BayesianLogisticRegression": _min_max_scaled(ridge_logistic(C=WEKA_PRIOR_VARIANCE)),
        "ComplementNaiveBayes": _as_counts(ComplementNB()),
        "NaiveBayes": GaussianNB(),
        "NaiveBayesMultinomial": _as_counts(MultinomialNB()),
        "Bernoulli naive Bayes": _standardized(BernoulliNB()),
        "linear discriminant": _standardized(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)),
        "quadratic discriminant": _standardized(QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.5)),
    }


def _functions() -> dict[str, BaseEstimator]:
    """Return the classifiers that fit an equation: regressions, SVMs and networks."""
    return {
        "LibSVM": SVC(gamma="auto"),
        "Logistic": _standardized(ridge_logistic(C=WEKA_LOGISTIC_COST, max_iter=1000)),
        "SMO": _min_max_scaled(SVC(kernel="linear")),
        "SPegasos": _min_max_scaled(SPegasos()),
        "lasso logistic": _standardized(LassoLogistic()),
        "neural network": _standardized(MLPClassifier(hidden_layer_sizes=(20,), solver="lbfgs", alpha=1)),
        "perceptron": _standardized(Perceptron()),
        "ridge regression": _standardized(RidgeClassifier()),
    }


def _lazy() -> dict[str, BaseEstimator]:
    """Return the classifiers that look up the nearest training samples."""
    return {
        "IB1": _min_max_scaled(KNeighborsClassifier(1)),
        "5 neighbours": _min_max_scaled(KNeighborsClassifier(5)),
        "15 weighted neighbours": _standardized(KNeighborsClassifier(15, weights="distance")),
        "cosine neighbours": _standardized(KNeighborsClassifier(5, metric="cosine")),
        "Manhattan neighbours": _min_max_scaled(KNeighborsClassifier(3, p=1)),
    }


def _meta() -> dict[str, BaseEstimator]:
    """Return the classifiers that are built from other learners."""
    voters = [("bayes", GaussianNB()), ("logistic", ridge_logistic()), ("near", KNeighborsClassifier())]
    best_genes = SelectPercentile(_f_scores, percentile=30)
    return {
        "AdaBoostM1": AdaBoostClassifier(_entropy_tree(max_depth=1), n_estimators=10),
        "Bagging": BaggingClassifier(REPTree()),
        "ClassificationViaClustering": _min_max_scaled(ClassificationViaClustering()),
        "RandomCommittee": RandomForestClassifier(10, bootstrap=False, **WEKA_RANDOM_SPLITS),
        "RandomSubSpace": BaggingClassifier(REPTree(), max_features=0.5, bootstrap=False),
        "bagged SVM": _min_max_scaled(BaggingClassifier(SVC(kernel="linear"))),
        "boosted trees": XGBClassifier(),
        "discretized tree": _discretized(_entropy_tree(min_samples_leaf=2)),
        "logistic on components": _standardized(PCA(n_components=0.9), ridge_logistic()),  # 90% of the variance
        "soft vote": _standardized(VotingClassifier(voters, voting="soft")),
        "tree on selected genes": make_pipeline(best_genes, DecisionTreeClassifier(min_samples_leaf=2)),
    }


def _misc() -> dict[str, BaseEstimator]:
    """Return the classifiers that compare each gene with its range in each class."""
    return {
        "HyperPipes": HyperPipes(),
        "VFI": VFI(),
    }


def _rules() -> dict[str, BaseEstimator]:
    """Return the classifiers that can be written as a few if-then rules."""
    return {
        "DecisionTable": DecisionTable(),
        "OneR": OneR(),
        "ZeroR": DummyClassifier(),
        "five top pairs": TopScoringPairs(5),
        "one top pair": TopScoringPairs(1),
    }


def _trees() -> dict[str, BaseEstimator]:
    """Return the decision trees and forests."""
    return {
        "DecisionStump": _entropy_tree(max_depth=1),
        "REPTree": REPTree(),
        "RandomForest": RandomForestClassifier(100, **WEKA_RANDOM_SPLITS),
        "RandomTree": DecisionTreeClassifier(**WEKA_RANDOM_SPLITS),
        "best-first tree": DecisionTreeClassifier(max_leaf_nodes=6),
        "entropy tree": _entropy_tree(min_samples_leaf=2),
        "extra tree": ExtraTreeClassifier(),
        "extra trees": ExtraTreesClassifier(100),
        "pruned Gini tree": DecisionTreeClassifier(ccp_alpha=0.02),
        "two-level tree": _entropy_tree(max_depth=2),
    }


def _entropy_tree(**limits: int) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", **limits)


def _min_max_scaled(model: BaseEstimator) -> Pipeline:
    return make_pipeline(MinMaxScaler(), model)


def _standardized(*steps: BaseEstimator) -> Pipeline:
    return make_pipeline(StandardScaler(), *steps)


def _discretized(model: BaseEstimator) -> Pipeline:
    return make_pipeline(MDLDiscretizer(), model)


def _as_counts(model: BaseEstimator) -> Pipeline:
    """Turn negative logs into 0, for a model that reads its values as counts."""
    return make_pipeline(FunctionTransformer(_not_negative), model)


def _not_negative(values: Matrix) -> np.ndarray:
    return np.maximum(np.asarray(values), 0)


def _f_scores(values: Matrix, y: PerSample) -> np.ndarray:
    return anova(values, y).statistic.to_numpy()  # unlike f_classif, silent on constant genes
