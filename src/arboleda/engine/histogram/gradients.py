"""Gradients as integers, whose sums are exact in any order. So any number of threads gives the same tree.

A row has two words, which one instruction adds to a cell of a histogram:

    [ negative gradient | zeros ]  [ hessian | a count of 1 ]

If every hessian is 1, the count serves for it, and the row is one word: [ negative gradient | 1 ].
A unit is a power of four, chosen for each tree so that the sum over all rows just fits. Up to a million
rows, it is under 2**-38 of the sum of the sizes of the gradients, or of the hessians.
"""

import math

import numpy as np

from arboleda.engine.boosting.objectives import Objective, differentiate
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import WORDS_APART, Bytes, Floats, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.integer_sums import high_bits_as_floats, long_zeros, round_to_longs, store_pairs
from arboleda.engine.runtime.lanes import WIDTH, Lanes, as_ints, load, magnitude, splat, store, total, where

GRADIENT, HESSIAN = 0, 1

_LEAST_SHIFT = 12
"""A sum must fit the 52 bits of a float."""


@struct
class Packing:
    n_words: int
    gradient_shift: int
    count_bits: int
    hessian_left_shift: int
    hessian_right_shift: int


@struct
class Gradients:
    packing: Packing
    words: Longs
    units: Floats
    """For each column of the scores: what 1 stands for in a gradient, and in a hessian."""
    block_sums: Longs
    block_sizes: Floats
    """For each block of rows: the sums of its words, and of the sizes of its gradients and hessians."""


def new_gradients(n_rows: int, n_blocks: int, has_unit_hessians: bool, units: Floats) -> Gradients:
    count_bits = max(n_rows.bit_length() + 1, _LEAST_SHIFT)
    if has_unit_hessians:
        packing = Packing(1, count_bits, count_bits, 64 - count_bits, 64 - count_bits)
    else:
        packing = Packing(2, _LEAST_SHIFT, count_bits, 0, count_bits)
    words = (n_rows + WIDTH) * packing.n_words
    return allocate(Gradients, n_blocks * WORDS_APART, packing=packing, words=words, units=units)


@inlined
def count_of(packing: Packing, second_word: int) -> int:
    return second_word & ((1 << packing.count_bits) - 1)


@inlined
def gradient_of(packing: Packing, first_word: int) -> float:
    return float(first_word >> packing.gradient_shift)


@inlined
def hessian_of(packing: Packing, second_word: int) -> float:
    return float((second_word << packing.hessian_left_shift) >> packing.hessian_right_shift)


@inlined
def gradients_of(packing: Packing, first_words: Lanes) -> Lanes:
    return high_bits_as_floats(first_words, packing.gradient_shift)


@inlined
def hessians_of(packing: Packing, second_words: Lanes) -> Lanes:
    return high_bits_as_floats(second_words << packing.hessian_left_shift, packing.hessian_right_shift)


@routine
def pack_block(
    gradients: Gradients,
    objective: Objective,
    column: int,
    is_drawn: Bytes,
    block: int,
    first: int,
    last: int,
) -> None:
    """In the units of the column's last tree. If `fit_units` then changes them, the words are of no use."""
    packing, words, units = gradients.packing, gradients.words, gradients.units[2 * column :]
    per_gradient, per_hessian = 1 / units[GRADIENT], 1 / units[HESSIAN]
    gradient_sizes, hessian_sizes, firsts, seconds = splat(0.0), splat(0.0), long_zeros(), long_zeros()
    for row in range(first, last, WIDTH):
        _, gradient, hessian = differentiate(objective, row, column)
        counts = as_ints(load(is_drawn, row)) != 0
        gradient, hessian = where(counts, gradient, 0.0), where(counts, hessian, 0.0)
        gradient_sizes, hessian_sizes = gradient_sizes + magnitude(gradient), hessian_sizes + hessian
        first_words = round_to_longs(gradient * per_gradient) << packing.gradient_shift
        if packing.n_words == 1:
            first_words = second_words = where(counts, first_words + 1, first_words)
            store(words, row, first_words)
        else:
            second_words = round_to_longs(hessian * per_hessian) << packing.count_bits
            second_words = where(counts, second_words + 1, second_words)
            store_pairs(words, 2 * row, first_words, second_words)
        firsts, seconds = firsts + first_words, seconds + second_words
    sums, sizes = gradients.block_sums[block * WORDS_APART :], gradients.block_sizes[block * WORDS_APART :]
    sums[0], sums[1] = total(firsts), total(seconds)
    sizes[GRADIENT], sizes[HESSIAN] = total(gradient_sizes), total(hessian_sizes)


@routine
def fit_units(gradients: Gradients, column: int, n_blocks: int) -> bool:
    """Choose the column's units from the sizes that packing found. Returns whether they changed."""
    packing, units, has_changed = gradients.packing, gradients.units[2 * column :], False
    for part in range(packing.n_words):
        size = 1e-280
        for block in range(n_blocks):
            size += gradients.block_sizes[block * WORDS_APART + part]
        # One bit is for the sign, and one for what rounding adds.
        n_bits = 62 - (packing.gradient_shift if part == GRADIENT else packing.count_bits)
        exponent = math.frexp(min(size, 1e308))[1] - n_bits
        unit = math.ldexp(1.0, exponent + (exponent & 1))
        has_changed, units[part] = has_changed or unit != units[part], unit
    return has_changed


@inlined
def sum_of_words(gradients: Gradients, n_blocks: int) -> tuple[int, int]:
    first, second = np.int64(0), np.int64(0)
    for block in range(n_blocks):
        first += gradients.block_sums[block * WORDS_APART]
        second += gradients.block_sums[block * WORDS_APART + 1]
    return first, second  # type: ignore[return-value]
