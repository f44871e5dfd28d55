"""49 classifiers in WEKA's seven families, all untuned.

A name in CamelCase is WEKA's algorithm of that name with its default settings. A name in
lower case is another method of the same family.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import discriminant_analysis as discriminant
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectPercentile
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from xgboost import XGBClassifier

from xnorm.models.lasso import LassoLogistic
from xnorm.models.logistic import ridge_logistic
from xnorm.models.pairs import TopScoringPairs
from xnorm.models.weka.learners import ClassificationViaClustering, REPTree, SPegasos
from xnorm.models.weka.rules import VFI, DecisionTable, HyperPipes, OneR
from xnorm.select.information import MDLDiscretizer
from xnorm.select.significance import anova


def classifier_families() -> pd.DataFrame:
    """Return the 49 classifiers.

    Returns
    -------
    DataFrame
        By name: ``family``, and a new unfitted ``estimator``.
    """

    def unit(*steps: Any) -> Any:
        return make_pipeline(MinMaxScaler(), *steps)

    def standard(*steps: Any) -> Any:
        return make_pipeline(StandardScaler(), *steps)

    def counts(model: Any) -> Any:  # these read values as counts, so negative logs become 0
        return make_pipeline(FunctionTransformer(_not_negative), model)

    near = neighbors.KNeighborsClassifier
    cart = tree.DecisionTreeClassifier
    stump, linear_svm = cart(criterion="entropy", max_depth=1), svm.SVC(kernel="linear")
    random_trees = {"criterion": "entropy", "max_features": "log2"}
    trio = [("bayes", naive_bayes.GaussianNB()), ("logistic", ridge_logistic()), ("near", near())]
    table = [
        ("bayes", "BayesNet", make_pipeline(MDLDiscretizer(), naive_bayes.CategoricalNB(alpha=0.5))),
        ("bayes", "BayesianLogisticRegression", unit(ridge_logistic(C=0.27))),
        ("bayes", "ComplementNaiveBayes", counts(naive_bayes.ComplementNB())),
        ("bayes", "NaiveBayes", naive_bayes.GaussianNB()),
        ("bayes", "NaiveBayesMultinomial", counts(naive_bayes.MultinomialNB())),
        ("bayes", "Bernoulli naive Bayes", standard(naive_bayes.BernoulliNB())),
        ("bayes", "linear discriminant", standard(discriminant.LinearDiscriminantAnalysis("lsqr", shrinkage=0.3))),
        (
            "bayes",
            "quadratic discriminant",
            standard(discriminant.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.5)),
        ),
        ("functions", "LibSVM", svm.SVC(gamma="auto")),
        ("functions", "Logistic", standard(ridge_logistic(C=5e7, max_iter=1000))),
        ("functions", "SMO", unit(linear_svm)),
        ("functions", "SPegasos", unit(SPegasos())),
        ("functions", "lasso logistic", standard(LassoLogistic())),
        ("functions", "neural network", standard(MLPClassifier((20,), solver="lbfgs", alpha=1))),
        ("functions", "perceptron", standard(linear_model.Perceptron())),
        ("functions", "ridge regression", standard(linear_model.RidgeClassifier())),
        ("lazy", "IB1", unit(near(1))),
        ("lazy", "5 neighbours", unit(near(5))),
        ("lazy", "15 weighted neighbours", standard(near(15, weights="distance"))),
        ("lazy", "cosine neighbours", standard(near(5, metric="cosine"))),
        ("lazy", "Manhattan neighbours", unit(near(3, p=1))),
        ("meta", "AdaBoostM1", ensemble.AdaBoostClassifier(stump, n_estimators=10)),
        ("meta", "Bagging", ensemble.BaggingClassifier(REPTree())),
        ("meta", "ClassificationViaClustering", unit(ClassificationViaClustering())),
        ("meta", "RandomCommittee", ensemble.RandomForestClassifier(10, bootstrap=False, **random_trees)),
        ("meta", "RandomSubSpace", ensemble.BaggingClassifier(REPTree(), max_features=0.5, bootstrap=False)),
        ("meta", "bagged SVM", unit(ensemble.BaggingClassifier(linear_svm))),
        ("meta", "boosted trees", XGBClassifier()),
        ("meta", "discretized tree", make_pipeline(MDLDiscretizer(), cart(criterion="entropy", min_samples_leaf=2))),
        ("meta", "logistic on components", standard(PCA(0.9), ridge_logistic())),
        ("meta", "soft vote", standard(ensemble.VotingClassifier(trio, voting="soft"))),
        (
            "meta",
            "tree on selected genes",
            make_pipeline(SelectPercentile(_f_scores, percentile=30), cart(min_samples_leaf=2)),
        ),
        ("misc", "HyperPipes", HyperPipes()),
        ("misc", "VFI", VFI()),
        ("rules", "DecisionTable", DecisionTable()),
        ("rules", "OneR", OneR()),
        ("rules", "ZeroR", DummyClassifier()),
        ("rules", "five top pairs", TopScoringPairs(5)),
        ("rules", "one top pair", TopScoringPairs(1)),
        ("trees", "DecisionStump", stump),
        ("trees", "REPTree", REPTree()),
        ("trees", "RandomForest", ensemble.RandomForestClassifier(100, **random_trees)),
        ("trees", "RandomTree", cart(**random_trees)),
        ("trees", "best-first tree", cart(max_leaf_nodes=6)),
        ("trees", "entropy tree", cart(criterion="entropy", min_samples_leaf=2)),
        ("trees", "extra tree", tree.ExtraTreeClassifier()),
        ("trees", "extra trees", ensemble.ExtraTreesClassifier(100)),
        ("trees", "pruned Gini tree", cart(ccp_alpha=0.02)),
        ("trees", "two-level tree", cart(criterion="entropy", max_depth=2)),
    ]
    return pd.DataFrame(table, columns=["family", "name", "estimator"]).set_index("name")


def _f_scores(values: Any, y: Any) -> np.ndarray:
    return anova(values, y).statistic.to_numpy()  # unlike f_classif, silent on constant genes


def _not_negative(values: Any) -> np.ndarray:
    return np.maximum(np.asarray(values), 0)
