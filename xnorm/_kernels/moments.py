"""Each gene's mean and spread by group in one pass, and the pass that rescales them.

Every loop exists in two orders, because pandas may store a matrix by sample or by gene and
walking across the grain is several times slower.
"""

from typing import NamedTuple

import numpy as np

from xnorm._kernels.threads import compiled, compiled_sum, in_blocks


class Moments(NamedTuple):
    """Groups x genes arrays over the observed values. ``squares`` is exactly 0 where they are all equal."""

    count: np.ndarray  # type: ignore[assignment]
    mean: np.ndarray
    squares: np.ndarray

    @property
    def sd(self) -> np.ndarray:
        """Standard deviation with n - 1, and 0 for fewer than two values."""
        return np.sqrt(self.squares / np.maximum(self.count - 1, 1))


def moments(values: np.ndarray, codes: np.ndarray | None = None) -> Moments:
    """Count, average and sum the squared deviations of each gene within groups 0, 1, 2..."""
    n, genes = values.shape
    codes = np.zeros(n, np.intp) if codes is None else codes
    order = np.argsort(codes, kind="stable").astype(np.uint32)
    edges = np.append(0, np.cumsum(np.bincount(codes)))
    # Sums are taken around each group's first value, which avoids cancellation.
    origin = np.ascontiguousarray(values[order[edges[:-1]]], dtype=np.float64)
    for group in np.flatnonzero(np.isnan(origin).any(axis=1)):
        gaps = np.isnan(origin[group])
        origin[group, gaps] = np.fmax.reduce(values[np.ix_(codes == group, gaps)], axis=0)
    sums = np.zeros((3, *origin.shape))
    loop, data = (_sum_by_gene, values.T) if _stored_by_gene(values) else (_sum_by_sample, values)
    in_blocks(lambda part: loop(data, order, edges, origin, sums, part.start, part.stop), genes, n, 2000)
    count, total, squares = sums
    shift = total / np.maximum(count, 1)
    return Moments(count, origin + shift, np.maximum(squares - total * shift, 0))


def same_cohort(a: Moments, b: Moments) -> bool:
    """Tell whether two sets of moments come from the same samples, in any order."""
    return all(np.allclose(x, y, rtol=1e-10, atol=1e-12, equal_nan=True) for x, y in zip(a, b))


def rescale(values: np.ndarray, slope: np.ndarray, offset: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
    """Return ``values * slope[codes] + offset[codes]`` without its temporary matrices."""
    n, genes = values.shape
    codes = np.zeros(n, np.uint32) if codes is None else codes.astype(np.uint32)
    out = np.empty_like(values)
    slope, offset = np.atleast_2d(slope, offset)
    if by_gene := _stored_by_gene(values):
        slope, offset = slope.T, offset.T
    slope, offset = (np.ascontiguousarray(array, dtype=np.float64) for array in (slope, offset))
    if by_gene:
        in_blocks(lambda p: _rescale_by_gene(values.T[p], codes, slope[p], offset[p], out.T[p]), genes, n)
    else:
        in_blocks(lambda p: _rescale_by_sample(values[p], codes[p], slope, offset, out[p]), n, genes)
    return out


def _stored_by_gene(values: np.ndarray) -> bool:
    return len(values) > 1 and abs(values.strides[0]) < abs(values.strides[1])


@compiled
def _sum_by_sample(
    values: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    origin: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for group in range(len(origin)):
        centre, count = origin[group, start:stop], sums[0, group, start:stop]
        total, squares = sums[1, group, start:stop], sums[2, group, start:stop]
        for sample in order[edges[group] : edges[group + 1]]:
            row = values[sample, start:stop]
            for gene in range(len(row)):
                seen = row[gene] == row[gene]
                step = row[gene] - centre[gene] if seen else 0.0
                count[gene] += seen
                total[gene] += step
                squares[gene] += step * step


@compiled_sum
def _sum_by_gene(
    genes: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    origin: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    steps = np.empty(len(order))
    for gene in range(start, stop):
        line = genes[gene]
        for group in range(len(origin)):
            members, centre = order[edges[group] : edges[group + 1]], origin[group, gene]
            for i in range(len(members)):
                steps[i] = line[members[i]] - centre
            count = total = squares = 0.0
            for i in range(len(members)):
                seen = steps[i] == steps[i]
                step = steps[i] if seen else 0.0
                count += seen
                total += step
                squares += step * step
            sums[0, group, gene], sums[1, group, gene], sums[2, group, gene] = count, total, squares


@compiled
def _rescale_by_sample(
    values: np.ndarray, codes: np.ndarray, slope: np.ndarray, offset: np.ndarray, out: np.ndarray
) -> None:
    for sample in range(len(values)):
        times, plus = slope[codes[sample]], offset[codes[sample]]
        for gene in range(values.shape[1]):
            out[sample, gene] = values[sample, gene] * times[gene] + plus[gene]


@compiled
def _rescale_by_gene(
    genes: np.ndarray, codes: np.ndarray, slope: np.ndarray, offset: np.ndarray, out: np.ndarray
) -> None:
    for gene in range(len(genes)):
        times, plus = slope[gene], offset[gene]
        for sample in range(genes.shape[1]):
            out[gene, sample] = genes[gene, sample] * times[codes[sample]] + plus[codes[sample]]
