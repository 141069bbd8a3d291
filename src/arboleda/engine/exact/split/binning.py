"""Give each row a bin, a small number in the order of its key, by the cheapest means that fits."""

from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    as_ints,
    bit_length,
    each,
    largest,
    load,
    maximum,
    numbered,
    splat,
    store,
    where,
)

FEW_KEYS = 96
"""Up to this many keys, comparing all pairs beats sorting."""

_MAX_DIGIT_BITS = 11


@struct
class Binning:
    n_bins: int
    of_row: Ints
    is_regular: bool
    """Whether the bins were made by a shift, rather than by counting or sorting."""
    shift: int
    """Each bin spans 2**shift keys; if 0, no bin mixes two keys."""
    low: int
    high: int
    margin: int
    """Regular bins cover low..high. If the margin is 1, a bin at each end takes the key just outside."""
    order: Ints
    spare_order: Ints
    tally: Ints


def new_binning(room: int) -> Binning:
    return allocate(Binning, room, tally=2 * room)


@inlined
def bin_by_shift(binning: Binning, keys: Ints, n: int, low: int, high: int, margin: int, shift: int) -> None:
    of_row, origin = binning.of_row, low - (margin << shift)
    last = ((high - origin) >> shift) + margin
    for i in range(0, n, WIDTH):
        key = load(keys, i)
        store(of_row, i, where(key > high, last, (key - origin) >> shift))
    binning.n_bins, binning.is_regular, binning.shift = last + 1, True, shift
    binning.low, binning.high, binning.margin = low, high, margin


@inlined
def highest_key(binning: Binning, keys: Ints, n: int, bin: int) -> int:
    """A key that parts the rows up to this bin from those after it."""
    if binning.is_regular:
        return min(binning.low + ((bin + 1 - binning.margin) << binning.shift) - 1, binning.high)
    highest = splat(-1)
    for i in range(0, n, WIDTH):
        is_in_bin = (load(binning.of_row, i) == bin) & (numbered(i) < n)
        highest = where(is_in_bin, maximum(highest, load(keys, i)), highest)
    return largest(highest)


@routine
def bin_exactly(binning: Binning, keys: Ints, n: int, low: int, high: int) -> None:
    """Bins that never mix two keys, and number at most 2n."""
    of_row = binning.of_row
    binning.shift, binning.is_regular = 0, False
    if high - low < n:
        for i in range(0, n, WIDTH):
            store(of_row, i, load(keys, i) - low)
        binning.n_bins = high - low + 1
    elif n <= FEW_KEYS:
        for i in range(0, n, WIDTH):
            key, n_lower = load(keys, i), splat(0)
            for j in range(n):
                n_lower = n_lower + as_ints(key > keys[j])
            store(of_row, i, n_lower)
        binning.n_bins = n
    else:
        order = _radix_sort(binning, keys, n, low, high)
        bin, previous = 0, keys[order[0]]
        for i in range(n):
            row = order[i]
            bin += int(keys[row] != previous)
            of_row[row], previous = bin, keys[row]
        binning.n_bins = bin + 1


@routine
def order_by_bin(binning: Binning, n: int) -> Ints:
    """The rows in the order of their bins; equal ones keep their order."""
    unsorted = binning.spare_order
    for i in each(n):
        unsorted[i] = i
    _sort_by_digit(binning.of_row, n, 0, 0, -1, binning.n_bins, binning.tally, unsorted, binning.order)
    return binning.order


@inlined
def _radix_sort(binning: Binning, keys: Ints, n: int, low: int, high: int) -> Ints:
    key_bits, widest = bit_length(high - low), min(bit_length(n), _MAX_DIGIT_BITS)
    n_passes = (key_bits + widest - 1) // widest
    bits = (key_bits + n_passes - 1) // n_passes
    order, spare = binning.order, binning.spare_order
    for i in each(n):
        order[i] = i
    for shift in range(0, key_bits, bits):
        _sort_by_digit(keys, n, low, shift, (1 << bits) - 1, 1 << bits, binning.tally, order, spare)
        order, spare = spare, order
    return order


@routine
def _sort_by_digit(
    keys: Ints,
    n: int,
    low: int,
    shift: int,
    mask: int,
    n_digits: int,
    tally: Ints,
    source: Ints,
    target: Ints,
) -> None:
    for digit in each(n_digits):
        tally[digit] = 0
    for i in range(n):
        tally[((keys[i] - low) >> shift) & mask] += 1
    start = 0
    for digit in range(n_digits):
        tally[digit], start = start, start + tally[digit]
    for i in range(n):
        row = source[i]
        digit = ((keys[row] - low) >> shift) & mask
        at = tally[digit]
        target[at], tally[digit] = row, at + 1
