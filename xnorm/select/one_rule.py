"""Holte's OneR: how well a rule on one gene alone classifies."""

import numpy as np
import pandas as pd

from xnorm._kernels.one_rule import count_correct
from xnorm.expression import ExpressionLike
from xnorm.matrix import PerSample
from xnorm.select.interface import complete_labelled
from xnorm.splits import patient_folds


def one_r(X: ExpressionLike, y: PerSample | str, folds: int = 10, seed: int = 0) -> pd.Series:
    """Score each gene by the cross-validated accuracy of its OneR rule.

    The rule sorts the training samples by the gene and fills buckets from the lowest value up. A bucket
    closes once its majority class has six samples and the next value belongs to another class. A new
    sample gets the majority class of the bucket that it falls in.

        score = 100 * (samples predicted correctly while held out) / (all samples)

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Without missing values.
    y : one class per sample, or the name of a Cohort's column
        Samples without a label are left out.
    folds : int
        The number of folds, or of samples if that is smaller. Folds are made of samples, as in WEKA, not of patients.
    seed : int
        Decides the folds.

    Returns
    -------
    Series
        By gene, in percent.

    References
    ----------
    Holte (1993), Machine Learning 11:63.

    Examples
    --------
    ESR1 separates the classes. A constant gene can only predict the same class for everyone.

    >>> X = pd.DataFrame({"ESR1": [1] * 10 + [9] * 10, "ACTB": [5] * 20})
    >>> one_r(X, ["neg"] * 10 + ["pos"] * 10).to_dict()
    {'ESR1': 100.0, 'ACTB': 50.0}
    """
    data, classes = complete_labelled(X, y)
    n_samples = len(classes)

    splits = patient_folds(classes, np.arange(n_samples), min(folds, n_samples), seed)
    fold_of_sample = np.empty(n_samples, np.int64)
    for fold, (_, held_out_rows) in enumerate(splits):
        fold_of_sample[held_out_rows] = fold

    n_correct = count_correct(data.values, classes, fold_of_sample)
    return pd.Series(100 * n_correct / n_samples, index=data.genes, name="one_r")
