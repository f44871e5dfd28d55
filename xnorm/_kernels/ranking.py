"""The one sorting kernel behind every rank method.

A *line* is a row of the array passed in: a sample, or a gene if the caller transposes.
Ranks start at 0, ties share their mean rank, and gaps stay gaps. Mean ranks are multiples of
one half, so any function of rank is a table of ``2k - 1`` entries for ``k`` observed values.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xnorm._kernels.threads import compiled, in_blocks

_RANKS, _SORTED, _RANKS_AND_SUM = range(3)
_GATHER = 8  # lines copied together, so that a strided read uses its whole cache line


class Ranked(NamedTuple):
    """One row of ranks or sorted values per line, and each line's number of observed values."""

    values: np.ndarray
    observed: np.ndarray


def mean_ranks(lines: np.ndarray) -> Ranked:
    """Rank the values within each line."""
    return _run(lines, _RANKS)[0]


def sort_lines(lines: np.ndarray) -> Ranked:
    """Sort each line, with its gaps last."""
    return _run(lines, _SORTED)[0]


def ranks_and_mean_quantiles(lines: np.ndarray) -> tuple[Ranked, np.ndarray]:
    """Rank each line, and average the sorted lines after stretching those with gaps to full length."""
    ranked, total = _run(lines, _RANKS_AND_SUM)
    if not ranked.observed.any():
        raise ValueError("The matrix holds only gaps.")
    return ranked, total / np.count_nonzero(ranked.observed)


def ranks_among(lines: np.ndarray, frozen: Ranked) -> Ranked:
    """Rank each value among the matching sorted line of ``frozen``; between two values, halfway."""
    out = np.empty(lines.shape, lines.dtype)
    in_blocks(lambda p: _search(lines[p], frozen.values[p], frozen.observed[p], out[p]), *lines.shape)
    return Ranked(out, frozen.observed)


def by_rank(lines: np.ndarray, table_for: Callable[[int], np.ndarray]) -> np.ndarray:
    """Rank and `look_up` in one pass. Only the lines with gaps take a second."""
    values, observed = _run(lines, _RANKS, table_for(lines.shape[1]))[0]
    return look_up(Ranked(values, np.where(observed < lines.shape[1], observed, 0)), table_for)


def look_up(ranked: Ranked, table_for: Callable[[int], np.ndarray]) -> np.ndarray:
    """Replace rank ``r`` in a line of ``k`` values by ``table_for(k)[2 * r]``, in place."""
    ranks, observed = ranked

    def replace(lines: np.ndarray, table: np.ndarray) -> None:
        in_blocks(lambda part: _look_up(ranks, lines[part], table), len(lines), ranks.shape[1])

    for k in np.unique(observed[observed > 0]):
        replace(np.flatnonzero(observed == k), table_for(int(k)).astype(ranks.dtype))
    return ranks


def to_own_quantiles(ranked: Ranked, targets: Ranked) -> np.ndarray:
    """Replace each rank by that quantile of its own line of sorted ``targets``, in place."""
    in_blocks(lambda p: _to_quantiles(*(array[p] for array in (*ranked, *targets))), *ranked.values.shape)
    return ranked.values


def half_ranks(k: int) -> np.ndarray:
    """Return every mean rank that ``k`` values can have, counted from 1."""
    return np.arange(2, 2 * k + 1) / 2


def quantile_table(target: np.ndarray, k: int) -> np.ndarray:
    """Interpolate a sorted target at (r - 1) / (k - 1) for every mean rank r, as preprocessCore does."""
    places = np.arange(2 * k - 1) * (len(target) - 1) / (2 * k - 2) if k > 1 else [(len(target) - 1) / 2]
    return np.interp(places, np.arange(len(target)), target)


def _run(lines: np.ndarray, job: int, table: np.ndarray | None = None) -> tuple[Ranked, np.ndarray]:
    """Run a job on every line. Lines without gaps get their values from ``table`` in place of ranks."""
    ranks = half_ranks(lines.shape[1]) - 1
    tables = (ranks, ranks if table is None else table.astype(float))
    out, observed = np.empty(lines.shape, lines.dtype), np.empty(len(lines), np.int64)
    lines = lines.view()
    lines.flags.writeable = False  # one compiled version then serves both kinds of array
    totals = in_blocks(lambda part: _rank(lines[part], job, tables, out[part], observed[part]), *lines.shape)
    return Ranked(out, observed), sum(totals[1:], totals[0])


@compiled
def _rank(lines: np.ndarray, job: int, tables: tuple, out: np.ndarray, observed: np.ndarray) -> np.ndarray:
    n = lines.shape[1]
    total = np.zeros(n if job == _RANKS_AND_SUM else 0)
    bits = min(max(int(np.log2(n)) - 1, 2), 11)
    counters, keys = np.empty((2, 1 << bits), np.uint32), np.empty((2, n), np.uint64)
    order, ordered = np.empty(n, np.uint32), np.empty(n)
    for first in range(0, len(lines), _GATHER):
        last = min(first + _GATHER, len(lines))
        _copy(lines[first:last], out[first:last])
        for line in range(first, last):
            row = out[line]
            k = observed[line] = _sort(row, bits, counters, keys, order, ordered)
            if job == _SORTED:
                for i in range(n):
                    row[i] = ordered[i] if i < k else np.nan
                continue
            _write_ranks(ordered[:k], order, tables[int(k == n)], row)
            if job == _RANKS_AND_SUM and k == n:
                total += ordered
            elif job == _RANKS_AND_SUM and k > 0:
                for i in range(n):
                    total[i] += _at(ordered, k, i * (k - 1) / (n - 1))
    return total


@compiled
def _copy(lines: np.ndarray, out: np.ndarray) -> None:
    if abs(lines.strides[0]) < abs(lines.strides[1]):
        for i in range(lines.shape[1]):
            for line in range(len(lines)):
                out[line, i] = lines[line, i]
    else:
        for line in range(len(lines)):
            for i in range(lines.shape[1]):
                out[line, i] = lines[line, i]


@compiled
def _sort(
    row: np.ndarray, bits: int, counters: np.ndarray, keys: np.ndarray, order: np.ndarray, ordered: np.ndarray
) -> int:
    """Fill ``order`` and ``ordered`` with the row's observed values, and return how many there are.

    Two radix passes on a coarse key put nearly everything in place. An insertion pass on the
    exact values settles the rest, or hands over to merge sort if too many keys collided.
    """
    low, high, k = np.inf, -np.inf, 0
    for value in row:
        low = value if value < low else low
        high = value if value > high else high
    # The key is the leading bits of the distance from the minimum, over 16 octaves, so it
    # resolves skewed counts as well as logs.
    floor = (high - low) / 2**15
    origin, shift = np.float64(floor).view(np.uint64), np.uint64(56 - 2 * bits)
    mask, width, half = np.uint64((1 << bits) - 1), np.uint64(bits), np.uint64(32)
    first, second, lower, upper = keys[0], keys[1], counters[0], counters[1]
    counters[:] = 0
    for i in range(len(row)):
        if row[i] == row[i]:
            key = (np.float64((np.float64(row[i]) - low) + floor).view(np.uint64) - origin) >> shift
            lower[key & mask] += 1
            upper[(key >> width) & mask] += 1
            first[np.uint64(k)] = (key << half) | np.uint64(i)
            k += 1
    below = above = 0
    for digit in range(1 << bits):
        below, lower[digit] = below + lower[digit], below
        above, upper[digit] = above + upper[digit], above
    for item in first[:k]:
        digit = (item >> half) & mask
        second[lower[digit]] = item
        lower[digit] += 1
    for item in second[:k]:
        digit = (item >> (half + width)) & mask
        order[upper[digit]] = np.uint32(item)
        upper[digit] += 1
    moves, largest = 0, -np.inf
    for i in range(k):
        index = order[i]
        value = ordered[i] = row[index]
        if value >= largest:
            largest = value
            continue
        j = i
        while j > 0 and ordered[j - 1] > value:
            ordered[j], order[j] = ordered[j - 1], order[j - 1]
            j -= 1
        ordered[j], order[j] = value, index
        moves += i - j
        if moves > 32 * k:
            _merge_sort(row, order[:k], ordered)
            break
    return k


@compiled
def _merge_sort(row: np.ndarray, order: np.ndarray, ordered: np.ndarray) -> None:
    before = order.copy()
    for i in range(len(order)):
        ordered[i] = row[order[i]]
    for i, place in enumerate(np.argsort(ordered[: len(order)], kind="mergesort")):
        order[i], ordered[i] = before[place], row[before[place]]


@compiled
def _write_ranks(ordered: np.ndarray, order: np.ndarray, table: np.ndarray, row: np.ndarray) -> None:
    start = 0  # of the current run of ties
    for i in range(len(ordered)):
        if i + 1 == len(ordered) or ordered[i + 1] != ordered[i]:
            value = row[order[i]] = table[np.uint64(start + i)]  # unsigned indices skip a check
            for j in range(start, i):
                row[order[np.uint64(j)]] = value
            start = i + 1


@compiled
def _at(ordered: np.ndarray, k: int, place: float) -> float:
    below = np.uint32(place)
    above = np.uint32(min(int(below) + 1, k - 1))
    return ordered[below] + (place - below) * (ordered[above] - ordered[below])


@compiled
def _look_up(ranks: np.ndarray, lines: np.ndarray, table: np.ndarray) -> None:
    for line in lines:
        row = ranks[line]
        for i in range(len(row)):
            if row[i] == row[i]:
                row[i] = table[np.uint32(2 * row[i])]


@compiled
def _to_quantiles(ranks: np.ndarray, observed: np.ndarray, targets: np.ndarray, sizes: np.ndarray) -> None:
    for line in range(len(ranks)):
        row, target, k, size = ranks[line], targets[line], observed[line], sizes[line]
        step, start = ((size - 1) / (k - 1), 0.0) if k > 1 else (0.0, (size - 1) / 2)
        for i in range(len(row)):
            if row[i] == row[i]:
                row[i] = _at(target, size, start + row[i] * step) if size else np.nan


@compiled
def _search(lines: np.ndarray, frozen: np.ndarray, observed: np.ndarray, out: np.ndarray) -> None:
    for line in range(len(lines)):
        known = frozen[line, : observed[line]]
        for i, value in enumerate(lines[line]):
            if np.isnan(value) or len(known) == 0:
                out[line, i] = np.nan
            else:
                twice = np.searchsorted(known, value) + np.searchsorted(known, value, side="right") - 1
                out[line, i] = min(max(twice / 2, 0), len(known) - 1)
