"""What every selector takes, and the one table that any selector's answer is put into."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from xnorm.expression import Expression, ExpressionLike
from xnorm.matrix import Matrix, PerSample, gene_names, refuse_missing_values


def complete_labelled(X: ExpressionLike, y: PerSample | str) -> tuple[Expression, np.ndarray]:
    """Return the samples that have a label, and their classes as 0, 1, 2... Refuse missing values among them."""
    data, classes = Expression(X).labelled(y)
    refuse_missing_values(data.matrix, data.values)
    return data, classes


def gene_table(selector: Callable, X: Matrix, y: PerSample) -> pd.DataFrame:
    """Call a selector, and return its ``statistic`` and ``p_value`` for the genes of ``X``, in their order.

    A DataFrame or Series is aligned by gene name, and a gene that it leaves out gets NaN. An array, or
    scikit-learn's pair of arrays (statistic, p-value), is in the order of the columns.
    """
    genes = gene_names(X)
    answer = selector(X, y)
    if isinstance(answer, pd.Series):
        answer = pd.DataFrame({"statistic": answer, "p_value": np.nan})
    if isinstance(answer, pd.DataFrame):
        return answer.reindex(genes)
    if isinstance(answer, tuple):
        statistic, p_value = answer
        return pd.DataFrame({"statistic": statistic, "p_value": p_value}, index=genes)
    return pd.DataFrame({"statistic": answer, "p_value": np.nan}, index=genes)
