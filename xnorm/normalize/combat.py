"""ComBat: empirical Bayes batch correction (Johnson, Li and Rabinovic, 2007)."""

from typing import Any

import numpy as np
import pandas as pd

from xnorm._kernels.moments import Moments, moments, rescale
from xnorm._kernels.threads import in_blocks
from xnorm.expression import Expression, ExpressionLike
from xnorm.matrix import Matrix, first_few, gene_names, with_names_of
from xnorm.normalize.base import warn_genes
from xnorm.normalize.design import add_product, batch_codes, covariate_columns, least_squares
from xnorm.normalize.genewise import MomentMatcher

TOLERANCE = 1e-4  # sva's, so that both stop after the same iteration


def combat(
    X: ExpressionLike,
    batch: Any,
    covariates: Any = None,
    reference: Any = None,
    mean_only: bool = False,
    parametric: bool = True,
    scale: str | None = None,
) -> Matrix:
    """Correct batches jointly, as sva's ``ComBat`` does.

    Each gene is standardized to z. Its shift g and variance d in each batch are shrunk toward
    those of the batch's other genes, and (z - g) / sqrt(d) is put back on the gene's scale.
    Gaps stay gaps. Genes that are constant within any batch are passed through and listed in
    a `GeneWarning`.

    Parameters
    ----------
    X : Cohort, DataFrame or array, samples x genes
        Values on a log scale. Counts and linear values are refused.
    batch : one entry per sample
    covariates : one entry per sample, or a DataFrame, optional
        Effects to keep. This is sva's ``mod``.
    reference : batch name, optional
        A batch to leave as it is and move the others onto.
    mean_only : bool
        Correct shifts but not variances.
    parametric : bool
        Use normal and inverse-gamma priors. Otherwise the other genes serve as the prior,
        which takes time in proportion to the square of their number.
    scale : str, optional
        The scale of the values, if `infer_scale` would get it wrong.

    Returns
    -------
    DataFrame or array, like ``X``

    Examples
    --------
    >>> X = [[1, 5], [2, 7], [3, 6], [11, 15], [13, 16], [12, 17]]
    >>> combat(X, list("aaabbb"), reference="a", mean_only=True)[3:].mean(axis=0)
    array([2., 6.])
    """
    data = Expression(X, scale)
    data.require_logs("ComBat")
    X = data.matrix
    values = data.values
    codes, names = batch_codes(batch, X)
    if reference is not None and reference not in names:
        raise ValueError(f"The reference {reference!r} is not a batch. The batches are {first_few(names, 20)}.")
    base = None if reference is None else names.get_loc(reference)
    membership = np.eye(len(names))[codes]
    kept = covariate_columns(covariates, X, pd.DataFrame({"batch": names[codes]}), membership)
    found = moments(values, codes)
    varies, work = found.squares.min(axis=0) > 0, values
    if kept.size:
        effects = least_squares(np.hstack([membership, kept]), values)[len(names) :]
        work = add_product(values.copy(order="K"), kept, -effects)
        total, found = found.squares, moments(work, codes)
        varies &= (found.squares > np.finfo(values.dtype).eps * total).all(axis=0)
    warn_genes(gene_names(X)[~varies], "are constant within a batch and were passed through")
    slope, offset = _correction(found, varies, np.bincount(codes), base, mean_only, parametric)
    if not kept.size:
        return with_names_of(rescale(values, slope, offset, codes), X)
    del work
    # The covariates' part is kept at full size, so it gets back what the slope takes from it.
    out = rescale(values, slope, offset, codes)
    by_batch = (membership[:, :, None] * kept[:, None, :]).reshape(len(values), -1)
    return with_names_of(add_product(out, by_batch, ((1 - slope)[:, None] * effects).reshape(-1, len(varies))), X)


class ComBat(MomentMatcher):
    """ComBat for a batch never seen in fitting, with the training data as the reference batch.

    ``fit(train).transform(new)`` equals `combat` on both with ``reference`` set to the training
    batch. It needs no labels and leaves the training data as they are. It assumes that both
    cohorts have the same class mix.

    Parameters
    ----------
    mean_only, parametric, scale
        As in `combat`.

    Examples
    --------
    >>> model = ComBat(mean_only=True).fit([[1, 5], [2, 7], [3, 6]])
    >>> model.transform([[11, 15], [13, 16], [12, 17]]).round(9)
    array([[1., 5.],
           [3., 6.],
           [2., 7.]])
    """

    def __init__(self, mean_only: bool = False, parametric: bool = True, scale: str | None = None) -> None:
        self.mean_only = mean_only
        self.parametric = parametric
        self.scale = scale

    def _check(self, data: Expression) -> None:
        data.require_logs("ComBat")

    def _line(self, new: Moments) -> tuple[np.ndarray, np.ndarray]:
        both = Moments(*(np.vstack(pair) for pair in zip(self.reference_, new)))
        sizes = both.count.max(axis=1)
        slope, offset = _correction(both, self._adjustable(new), sizes, 0, self.mean_only, self.parametric)
        return slope[1], offset[1]


def _correction(
    found: Moments, varies: np.ndarray, sizes: np.ndarray, base: int | None, mean_only: bool, parametric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and offset that correct each gene in each batch."""
    slope, offset = np.ones_like(found.mean), np.zeros_like(found.mean)
    if len(sizes) == 1:
        return slope, offset
    if varies.sum() < 2:
        raise ValueError(
            f"ComBat pools information over genes, but only {varies.sum()} feature(s) vary within every batch."
        )
    count, mean, squares = (array[:, varies] for array in found)
    if base is None:
        centre, variance = (
            sizes @ mean / sizes.sum(),
            _pooled_variance(squares.sum(axis=0), count.sum(axis=0)),
        )
    else:
        centre, variance = mean[base], _pooled_variance(squares[base], count[base])
    sd = np.sqrt(variance)
    shrink = _parametric if parametric else _nonparametric
    for b in range(len(sizes)):
        if b != base:
            shift, spread = shrink(count[b], (mean[b] - centre) / sd, squares[b] / variance, mean_only)
            factor = 1 / np.sqrt(spread)
            slope[b, varies], offset[b, varies] = factor, centre - factor * (centre + shift * sd)
    return slope, offset


def _pooled_variance(squares: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Divide by n. sva switches to n - 1 for every gene once any value is missing; this does not."""
    return squares / n


def _parametric(n: np.ndarray, shift: np.ndarray, squares: np.ndarray, mean_only: bool) -> tuple[Any, Any]:
    """Shrink one batch's standardized shifts and variances toward their priors."""
    typical, scatter = shift.mean(), shift.var(ddof=1)
    if mean_only:
        return (scatter * shift + typical) / (scatter + 1), 1.0
    spread = squares / (n - 1)
    m, v = spread.mean(), spread.var(ddof=1)
    g, d = shift, spread
    for _ in range(1000):
        new_g = (scatter * n * shift + d * typical) / (scatter * n + d)
        # The inverse-gamma posterior mean, multiplied through by v so that v = 0 is allowed.
        new_d = (v * ((squares + n * (shift - new_g) ** 2) / 2 + m) + m**3) / (v * (n / 2 + 1) + m**2)
        settled = (abs(new_d - d) <= TOLERANCE * d) & ((g <= 0) | (abs(new_g - g) <= TOLERANCE * g))
        g, d = new_g, new_d
        if settled.all():
            break
    return g, d


def _nonparametric(n: np.ndarray, shift: np.ndarray, squares: np.ndarray, mean_only: bool) -> tuple[Any, Any]:
    """Average the other genes' shifts and variances, weighted by how well each explains this gene."""
    spread = np.ones_like(shift) if mean_only else squares / (n - 1)
    # The log-likelihood of gene i under gene j's estimates is own[i] @ other[:, j].
    own = np.column_stack([squares + n * shift**2, n * shift, n])
    other = np.vstack([-0.5 / spread, shift / spread, -0.5 * (shift**2 / spread + np.log(spread))])
    estimates = np.column_stack([shift, spread, np.ones_like(shift)])
    sums = np.empty_like(estimates)

    def work(part: slice) -> None:
        for start in range(part.start, part.stop, 4):
            genes = np.arange(start, min(start + 4, part.stop))
            weight = own[genes] @ other
            weight[np.arange(len(genes)), genes] = -np.inf
            weight -= weight.max(axis=1, keepdims=True)
            np.maximum(weight, -600, out=weight)  # exp is very slow where it underflows
            sums[genes] = np.exp(weight, out=weight) @ estimates

    in_blocks(work, len(shift), len(shift))
    return sums[:, 0] / sums[:, 2], sums[:, 1] / sums[:, 2]
