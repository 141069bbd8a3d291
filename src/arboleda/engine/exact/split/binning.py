"""Give each row a slot, a small number in the order of its key, by the cheapest means that fits."""

from arboleda.engine.exact.workspace import Sample, Slots
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, routine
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


@inlined
def slots_by_shift(slots: Slots, sample: Sample, shift: int) -> None:
    """Buckets of 2**shift keys. Stand-ins on the margins get buckets of their own."""
    keys, of_row, high = sample.keys, slots.of_row, sample.high
    origin = sample.low - (sample.margin << shift)
    last = ((high - origin) >> shift) + sample.margin
    for i in range(0, sample.n, WIDTH):
        key = load(keys, i)
        store(of_row, i, where(key > high, last, (key - origin) >> shift))
    slots.used, slots.shift, slots.is_regular = last + 1, shift, True


@inlined
def highest_key(slots: Slots, sample: Sample, slot: int) -> int:
    """A key that parts the rows up to this slot from those after it."""
    if slots.is_regular:
        return min(sample.low + ((slot + 1 - sample.margin) << slots.shift) - 1, sample.high)
    highest = splat(-1)
    for i in range(0, sample.n, WIDTH):
        is_in_slot = (load(slots.of_row, i) == slot) & (numbered(i) < sample.n)
        highest = where(is_in_slot, maximum(highest, load(sample.keys, i)), highest)
    return largest(highest)


@routine
def exact_slots(slots: Slots, keys: Ints, n: int, low: int, high: int) -> None:
    """Slots that never mix two keys, and number at most 2n."""
    of_row = slots.of_row
    slots.shift, slots.is_regular = 0, False
    if high - low < n:
        for i in range(0, n, WIDTH):
            store(of_row, i, load(keys, i) - low)
        slots.used = high - low + 1
    elif n <= FEW_KEYS:
        for i in range(0, n, WIDTH):
            key, n_lower = load(keys, i), splat(0)
            for j in range(n):
                n_lower = n_lower + as_ints(key > keys[j])
            store(of_row, i, n_lower)
        slots.used = n
    else:
        order = _radix_sort(slots, keys, n, low, high)
        slot, previous = 0, keys[order[0]]
        for i in range(n):
            row = order[i]
            slot += int(keys[row] != previous)
            of_row[row], previous = slot, keys[row]
        slots.used = slot + 1


@routine
def order_by_slot(slots: Slots, n: int) -> Ints:
    """The rows in the order of their slots; equal ones keep their order."""
    unsorted = slots.spare_order
    for i in each(n):
        unsorted[i] = i
    _sort_by_digit(slots.of_row, n, 0, 0, -1, slots.used, slots.tally, unsorted, slots.order)
    return slots.order


@inlined
def _radix_sort(slots: Slots, keys: Ints, n: int, low: int, high: int) -> Ints:
    key_bits, widest = bit_length(high - low), min(bit_length(n), _MAX_DIGIT_BITS)
    n_passes = (key_bits + widest - 1) // widest
    bits = (key_bits + n_passes - 1) // n_passes
    order, spare = slots.order, slots.spare_order
    for i in each(n):
        order[i] = i
    for shift in range(0, key_bits, bits):
        _sort_by_digit(keys, n, low, shift, (1 << bits) - 1, 1 << bits, slots.tally, order, spare)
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
