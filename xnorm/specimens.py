"""Recognize a specimen by its expression, on the same platform or another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xnorm._kernels.moments import moments
from xnorm.cohort import Cohort
from xnorm.genes import match_genes
from xnorm.scale import LINEAR_SCALES

FINGERPRINT_GENES = 2000
MIN_GENES = 50
MIN_SAMPLES = 10  # fewer do not tell what is usual for a gene
MAX_SCORE = 4  # limits the effect of one outlying value
BLOCK_SAMPLES = 1000  # limits the memory that correlations take
LEADING_COMPONENTS = 10

# One specimen on two platforms correlates at about 0.5 to 0.9. Strangers of one tissue can too, but not by a margin.
CLEAR_CORRELATION = 0.7
CLEAR_MARGIN = 0.25
COPY_CORRELATION = 0.99
COPY_TOLERANCE = 1e-4  # allows for float32 and for values written as text
MIN_DISTINCT_VALUES = 3  # samples of only zeros, or zeros and ones, can be equal by chance


def fingerprints(cohorts: Sequence[Cohort], genes: pd.Index) -> list[np.ndarray] | None:
    """Describe each sample by its departure from its own cohort, over the most variable genes.

    Parameters
    ----------
    cohorts : list of Cohort
    genes : Index
        Genes that all the cohorts have.

    Returns
    -------
    list of arrays, samples x genes
        The product of two rows is their correlation. None if there are too few genes or samples.
    """
    if len(genes) < MIN_GENES or min(map(len, cohorts)) < MIN_SAMPLES:
        return None
    matrices = [_log_values(cohort, genes) for cohort in cohorts]
    gene_moments = [moments(values) for values in matrices]
    spread = np.prod([own.sd[0] for own in gene_moments], axis=0)
    variable = np.argsort(-spread, kind="stable")[:FINGERPRINT_GENES]
    prints = []
    for values, own in zip(matrices, gene_moments):
        scores = (values[:, variable] - own.mean[0, variable]) / np.maximum(own.sd[0, variable], 1e-6)
        scores = np.clip(np.nan_to_num(scores), -MAX_SCORE, MAX_SCORE).astype(np.float32)
        prints.append(unit_rows(scores))
    return prints


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Centre each row and give it length 1, so that the product of two rows is their correlation."""
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def _log_values(cohort: Cohort, genes: pd.Index) -> np.ndarray:
    values = match_genes(genes, cohort.expression.columns).take(cohort.expression.to_numpy())
    if cohort.scale in LINEAR_SCALES:
        return np.log2(np.maximum(values, 0) + 1)
    return values


def mutual_matches(first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
    """Find the pairs of samples that are each other's best match.

    Parameters
    ----------
    first, second : arrays from `fingerprints`

    Returns
    -------
    DataFrame
        Each pair's ``first_row`` and ``second_row``, its ``correlation``, the ``margin`` over either
        sample's next best match, and whether that makes them clearly ``one_specimen``.
    """
    best, correlation, runner_up = best_two(first, second)
    best_back, _, runner_up_back = best_two(second, first)
    rows = np.arange(len(first))
    margin = correlation - np.maximum(runner_up, runner_up_back[best])
    stands_out = (correlation > CLEAR_CORRELATION) & (margin > CLEAR_MARGIN)
    matches = pd.DataFrame(
        {
            "first_row": rows,
            "second_row": best,
            "correlation": correlation,
            "margin": margin,
            "one_specimen": stands_out | (correlation > COPY_CORRELATION),
        }
    )
    return matches[best_back[best] == rows]


def best_two(
    first: np.ndarray, second: np.ndarray, skip_self: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of ``first``, return its closest row of ``second``, that correlation, and the runner-up's."""
    best = np.empty(len(first), int)
    top_two = np.empty((len(first), 2))
    for start in range(0, len(first), BLOCK_SAMPLES):
        block = slice(start, start + BLOCK_SAMPLES)
        correlations = first[block] @ second.T
        if skip_self:
            np.fill_diagonal(correlations[:, block], -1)
        best[block] = correlations.argmax(axis=1)
        top_two[block] = np.partition(correlations, -2, axis=1)[:, -2:]
    return best, top_two[:, 1], top_two[:, 0]


def pairing_score(first: np.ndarray, second: np.ndarray) -> float:
    """Measure whether row i of ``first`` is more like row i of ``second`` than like its other rows, on average.

    This can show that pairs come from one person though they are different specimens. The leading
    components are removed first, since cohorts that are sorted by class would pair up through the class.

    Returns
    -------
    float
        A z-score: standard normal if the pairing is arbitrary.
    """
    n_pairs = len(first)
    n_components = min(LEADING_COMPONENTS, n_pairs // 5)
    correlations = _without_leading(first, n_components) @ _without_leading(second, n_components).T
    return float(np.diag(correlations).mean() * np.sqrt(n_pairs) / max(correlations.std(), 1e-12))


def _without_leading(prints: np.ndarray, n_components: int) -> np.ndarray:
    centred = prints - prints.mean(axis=0)
    components = np.linalg.eigh(centred @ centred.T).eigenvectors[:, -n_components:]
    return unit_rows(centred - components @ (components.T @ centred))


def are_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tell for each pair of rows whether they hold the same values. This needs no cohort around them."""
    equal = np.isclose(first, second, rtol=COPY_TOLERANCE, atol=0, equal_nan=True).all(axis=1)
    for row in np.flatnonzero(equal):
        equal[row] = pd.Series(first[row]).nunique() >= MIN_DISTINCT_VALUES
    return equal
