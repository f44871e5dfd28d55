"""The input check that the gene scores share."""

import numpy as np

from xnorm.expression import Expression, ExpressionLike
from xnorm.matrix import PerSample, refuse_missing_values


def complete_labelled(X: ExpressionLike, y: PerSample | str) -> tuple[Expression, np.ndarray]:
    """Return the samples that have a label, and their classes as 0, 1, 2... Refuse missing values among them."""
    data, classes = Expression(X).labelled(y)
    refuse_missing_values(data.matrix, data.values)
    return data, classes
