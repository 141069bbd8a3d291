"""Vector lanes: WIDTH numbers that move and combine as one value.

Lanes hold float64, int32 or bool and take the usual operators, with each other or with a scalar.
The bodies here say what each operation means, and run when the engine is interpreted.
A loop over n items loads and stores whole vectors, so every array it touches has WIDTH spare items.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import NODE, SORTED_RUN, VECTOR_WIDTH
from arboleda.engine.runtime.compiler import COMPILED, inlined, primitive

# The interpreter pays for each operation rather than for each item, so it takes wide vectors.
WIDTH = VECTOR_WIDTH if COMPILED else 64

RUN = SORTED_RUN if COMPILED else 1 << 10
"""How many 32-bit integers are sorted as one value."""

Lanes = NDArray[Any]
Array = NDArray[Any]
Start = int | slice


def _span(start: Start) -> slice:
    return start if isinstance(start, slice) else slice(start, start + WIDTH)


@inlined
def whole_vectors(n: int) -> int:
    return (n + WIDTH - 1) & -WIDTH


@primitive
def each(n: int) -> Iterable[Any]:
    """`range(n)` for iterations that are independent: the interpreter runs them all at once."""
    return [np.arange(n)]


@primitive
def each_vector(n: int) -> Iterable[Any]:
    """`range(0, n, WIDTH)` where lanes are not summed across turns: the interpreter takes one long vector."""
    return [slice(0, n)]


@primitive
def bit_length(number: int) -> int:
    return int(number).bit_length()


@primitive
def numbered(start: Start) -> Lanes:
    return np.arange(_span(start).start, _span(start).stop, dtype=np.int32)


@primitive
def splat(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float64 if isinstance(value, float) else np.int32)


@primitive
def load(array: Array, start: Start) -> Lanes:
    span = _span(start)
    return array[span].copy().reshape(span.stop - span.start)


@primitive
def load_pairs(array: Array, start: int) -> tuple[Lanes, Lanes]:
    """The first and the second items of WIDTH pairs."""
    firsts, seconds = array[start : start + 2 * WIDTH].reshape(WIDTH, 2).T.copy()
    return firsts, seconds


@primitive
def store(array: Array, start: Start, values: Lanes) -> None:
    array[_span(start)] = values


@primitive
def gather(array: Array, indices: Lanes) -> Lanes:
    return array[indices]


@primitive
def gather_listed(array: Array, indices: Array, start: Start) -> Lanes:
    """Quicker than `gather`, for indices that are in memory."""
    return array[load(indices, start)]


@primitive
def gather_records(records: Array, indices: Array, start: Start) -> tuple[Lanes, Lanes, Lanes]:
    """The three fields of listed `NODE` records."""
    found = records.view(NODE)[load(indices, start)]
    return found["threshold"], found["feature"], found["jump"]


@primitive
def prefetch(array: Array, start: Start) -> None:
    """Start to bring a vector's worth of 16-byte records into the cache. They need not exist."""


@primitive
def read_bytes(array: Array, start: Any, size: int) -> Any:
    """The number that takes `size` bytes, lowest first. There must be four to read."""
    words = np.ndarray(len(array) - 3, "<i4", array, strides=1)
    return words[start] & min((1 << 8 * int(size)) - 1, 2**31 - 1)


@primitive
def gather_bytes(array: Array, step: int, size: int, indices: Array) -> Lanes:
    """`read_bytes` at `step` times each of the first WIDTH indices."""
    return read_bytes(array, load(indices, 0) * step, size)


@primitive
def append(array: Array, start: int, values: Lanes, keep: Lanes) -> None:
    """Store the kept lanes side by side. Other lanes may overwrite the rest of a vector after them."""
    array[start : start + np.count_nonzero(keep)] = values[keep]


@primitive
def append_exactly(array: Array, start: int, values: Lanes, keep: Lanes) -> None:
    """Like `append`, but touch nothing else. Very slow on a page that has never been written."""
    append(array, start, values, keep)


@primitive
def add_at(array: Array, indices: Array, amounts: Array, n: int) -> None:
    """array[indices[i]] += amounts[i] for each i below n."""
    np.add.at(array, indices[:n], amounts[:n])


@primitive
def add_pairs_at(pairs: Array, indices: Array, firsts: Array, seconds: Array, n: int) -> None:
    """Add firsts[i] and seconds[i] to pair number indices[i], for each i below n."""
    np.add.at(pairs, 2 * indices[:n], firsts[:n])
    np.add.at(pairs, 2 * indices[:n] + 1, seconds[:n])


@primitive
def add_same_at(array: Array, indices: Array, n: int, amount: float) -> None:
    """Add the same number to each of n different items."""
    array[indices[:n]] += amount


@primitive
def add_pair_at(pairs: Array, indices: Array, n: int, first: float, second: float) -> None:
    """Add the same two numbers to each of n different pairs."""
    pairs[2 * indices[:n]] += first
    pairs[2 * indices[:n] + 1] += second


@primitive
def where(condition: Lanes, yes: Lanes | float, no: Lanes | float) -> Lanes:
    return np.where(condition, yes, no)


@primitive
def minimum(first: Lanes, second: Lanes | float) -> Lanes:
    return np.where(first < second, first, second)


@primitive
def maximum(first: Lanes, second: Lanes | float) -> Lanes:
    return np.where(first > second, first, second)


@primitive
def is_nan(values: Lanes) -> Lanes:
    return np.isnan(values)


@primitive
def magnitude(values: Lanes) -> Lanes:
    return np.abs(values)


@primitive
def log(values: Lanes) -> Lanes:
    """The natural logarithm of positive numbers; finite for zero."""
    return np.log(np.maximum(values, np.finfo(np.float64).tiny))


@primitive
def exp(values: Lanes) -> Lanes:
    """For values up to 700; those below -700 count as -700."""
    return np.exp(np.maximum(values, -700.0))


@primitive
def as_ints(values: Lanes) -> Lanes:
    return values.astype(np.int32)


@primitive
def as_floats(values: Lanes) -> Lanes:
    return values.astype(np.float64)


@primitive
def total(values: Lanes) -> Any:
    return values.sum()


@primitive
def smallest(values: Lanes) -> Any:
    return values.min()


@primitive
def largest(values: Lanes) -> Any:
    return values.max()


@primitive
def count(condition: Lanes) -> int:
    return int(np.count_nonzero(condition))


@primitive
def as_bits(condition: Lanes) -> int:
    """A number with a bit for each lane."""
    return int.from_bytes(np.packbits(condition, bitorder="little"), "little")


@primitive
def as_mask(bits: int) -> Lanes:
    return (np.int64(bits) >> np.arange(WIDTH)) & 1 == 1


@primitive
def first_bit(bits: int) -> int:
    return (int(bits) & -int(bits)).bit_length() - 1


@primitive
def sums_through(values: Lanes) -> Lanes:
    """For each lane, the sum of itself and those before it."""
    return np.cumsum(values)


@primitive
def sums_after(values: Lanes) -> Lanes:
    """For each lane, the sum of those after it."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)


@primitive
def sort_run(items: Array, start: int) -> None:
    items[start : start + RUN].sort()


@primitive
def sort_bitonic_run(items: Array, start: int) -> None:
    """Sort a run that rises and then falls, or is a rotation of such a run."""
    items[start : start + RUN].sort()


@primitive
def exchange_runs(items: Array, first: int, second: int, mirrored: bool) -> None:
    """Put the lower of each two items that face each other in the first run, and the higher in the second."""
    lows, highs = items[first : first + RUN], items[second : second + RUN][:: -1 if mirrored else 1]
    lows[:], highs[:] = np.minimum(lows, highs), np.maximum(lows, highs)


@primitive
def repeat_first(values: Lanes) -> Lanes:
    return np.full(WIDTH, values[0])


@primitive
def repeat_last(values: Lanes) -> Lanes:
    return np.full(WIDTH, values[-1])
