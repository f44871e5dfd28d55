"""Sort one line of values, faster than a general sort can. `ranking` is the only caller.

1. Give each value a short integer *key* that never decreases as the value rises.
2. Sort by key, in two passes of a radix sort: by the key's low digit, and then by its high digit.
3. Values that share a key may still be out of order. An insertion sort on the exact values settles them.
4. If too many share a key, as when one outlier dwarfs the rest, a merge sort takes over.

Steps 1 and 2 decide only the speed: step 3 gives the right order whatever the keys are.
Indices are unsigned wherever it matters, which spares numba its test for negative ones.

numba keeps this code inside its cache of `ranking`, so delete ``__pycache__`` here after an edit.
"""

import numpy as np

from xnorm._kernels.threads import compiled, inlined

FEWEST_DIGIT_BITS = 2
MOST_DIGIT_BITS = 11  # the counters of both digits then fit in the processor's fastest cache

MANTISSA_BITS = 52  # of a float64; the exponent lies above them
EXPONENT_BITS = 4  # of the key, which therefore spans 16 doublings
KEY_RANGE = 2**15  # the line's range over the smallest distance that gets a doubling of its own

POSITION_BITS = 32  # an *item* is one uint64, with a value's position in these low bits and its key above
MOST_MOVES_PER_VALUE = 32  # beyond this, insertion sort is slower than merge sort


@compiled
def workspace(length: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the bits per digit, the counters and the items that `sort_line` needs for lines of this length."""
    digit_bits = int(np.log2(length)) - 1  # about one counter for every two values
    digit_bits = min(max(digit_bits, FEWEST_DIGIT_BITS), MOST_DIGIT_BITS)
    counters = np.empty((2, 1 << digit_bits), np.uint32)
    items = np.empty((2, length), np.uint64)
    return digit_bits, counters, items


@compiled
def sort_line(
    line: np.ndarray,
    digit_bits: int,
    counters: np.ndarray,
    items: np.ndarray,
    order: np.ndarray,
    sorted_values: np.ndarray,
) -> int:
    """Sort a line's observed values, and return their number k.

    The values go into ``sorted_values[:k]``, and their positions in the line into ``order[:k]``.
    ``digit_bits``, ``counters`` and ``items`` come from `workspace`.
    """
    unsorted = items[0]
    by_low_digit = items[1]
    low_counters = counters[0]
    high_counters = counters[1]
    digit_mask = np.uint64((1 << digit_bits) - 1)
    high_digit_shift = np.uint64(digit_bits)
    key_shift = np.uint64(POSITION_BITS)

    # 1. Make the keys, and count each digit. A float's bits rise with its logarithm, so the leading bits
    # of the distance from the minimum tell skewed counts apart as well as they do logs.
    minimum, maximum = _extremes(line)
    padding = (maximum - minimum) / KEY_RANGE
    bits_of_minimum = np.float64(padding).view(np.uint64)
    dropped_bits = np.uint64(MANTISSA_BITS + EXPONENT_BITS - 2 * digit_bits)
    counters[:] = 0
    n_observed = 0
    for position in range(len(line)):
        if not np.isnan(line[position]):
            distance = (np.float64(line[position]) - minimum) + padding
            key = (np.float64(distance).view(np.uint64) - bits_of_minimum) >> dropped_bits
            low_counters[key & digit_mask] += 1
            high_counters[(key >> high_digit_shift) & digit_mask] += 1
            unsorted[np.uint64(n_observed)] = (key << key_shift) | np.uint64(position)
            n_observed += 1

    # 2. Turn each digit's count into the place where its items start, and deal the items out.
    low_start = 0
    high_start = 0
    for digit in range(1 << digit_bits):
        low_count = low_counters[digit]
        high_count = high_counters[digit]
        low_counters[digit] = low_start
        high_counters[digit] = high_start
        low_start += low_count
        high_start += high_count
    for item in unsorted[:n_observed]:
        low_digit = (item >> key_shift) & digit_mask
        by_low_digit[low_counters[low_digit]] = item
        low_counters[low_digit] += 1
    for item in by_low_digit[:n_observed]:
        high_digit = (item >> (key_shift + high_digit_shift)) & digit_mask
        order[high_counters[high_digit]] = np.uint32(item)  # drops the key and leaves the position
        high_counters[high_digit] += 1

    # 3. Settle the values that share a key, by moving each back past any larger ones.
    n_moves = 0
    largest_so_far = -np.inf
    for i in range(n_observed):
        position = order[i]
        value = line[position]
        sorted_values[i] = value
        if value >= largest_so_far:
            largest_so_far = value
            continue

        place = i
        while place > 0 and sorted_values[place - 1] > value:
            sorted_values[place] = sorted_values[place - 1]
            order[place] = order[place - 1]
            place -= 1
        sorted_values[place] = value
        order[place] = position

        n_moves += i - place
        if n_moves > MOST_MOVES_PER_VALUE * n_observed:
            # 4. Too many values share a key.
            _merge_sort(line, order[:n_observed], sorted_values)
            break
    return n_observed


@inlined
def _extremes(line: np.ndarray) -> tuple[float, float]:
    """Return the minimum and maximum. A missing value fails both comparisons, and so is skipped."""
    minimum = np.inf
    maximum = -np.inf
    for value in line:
        minimum = value if value < minimum else minimum
        maximum = value if value > maximum else maximum
    return minimum, maximum


@compiled
def _merge_sort(line: np.ndarray, order: np.ndarray, sorted_values: np.ndarray) -> None:
    """Sort the positions in ``order`` by their values, and fill ``sorted_values``."""
    positions = order.copy()
    for i in range(len(order)):
        sorted_values[i] = line[positions[i]]
    permutation = np.argsort(sorted_values[: len(order)], kind="mergesort")
    for i in range(len(order)):
        order[i] = positions[permutation[i]]
        sorted_values[i] = line[order[i]]
