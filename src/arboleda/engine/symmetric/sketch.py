"""The gradients that choose a tree's splits, as a few channels of integers.

Each column of the scores is a channel. If there are more columns than channels, they are shuffled into them
and added up, with random signs. That keeps the expected gain of every split (Iosipoi and Vakhrushev, 2022).

A row's word in a channel is [ negative gradient | hessian ], in units such that the sums just fit 31 bits.
"""

import numpy as np

from arboleda.engine.boosting.objectives import Objective, differentiate
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.integer_sums import high_bits_as_floats, round_to_longs
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    magnitude,
    numbered,
    splat,
    store,
    total,
    where,
)
from arboleda.engine.runtime.random_numbers import random_below

MOST_CHANNELS = 4

_HALF = 32
_UNITS_IN_SUM = 2.0**30


@struct
class Sketch:
    n_columns: int
    n_channels: int
    stride: int
    gradients: Floats
    hessians: Floats
    words: Longs
    """By channel and row."""
    gradient_units: Floats
    hessian_units: Floats
    """By channel."""
    shuffled: Longs


def new_sketch(n_columns: int, n_rows: int) -> Sketch:
    n_channels, stride = min(n_columns, MOST_CHANNELS), -(-n_rows // WIDTH) * WIDTH
    return allocate(
        Sketch,
        n_channels * stride,
        n_columns=n_columns,
        n_channels=n_channels,
        stride=stride,
        shuffled=np.arange(n_columns, dtype=np.int64),
    )


@inlined
def gradients_of(words: Lanes) -> Lanes:
    return high_bits_as_floats(words, _HALF)


@inlined
def hessians_of(words: Lanes) -> Lanes:
    return high_bits_as_floats(words << _HALF, _HALF)


@routine
def set_derivatives(
    objective: Objective, column: int, n: int, adds: bool, sign: float, gradients: Floats, hessians: Floats
) -> None:
    """Of the first n rows, in place of what is there unless it `adds` them."""
    for row in range(0, n, WIDTH):
        _, gradient, hessian = differentiate(objective, row, column)
        gradient, hessian = (
            where(numbered(row) < n, gradient * sign, 0.0),
            where(numbered(row) < n, hessian, 0.0),
        )
        if adds:
            gradient, hessian = gradient + load(gradients, row), hessian + load(hessians, row)
        store(gradients, row, gradient)
        store(hessians, row, hessian)


@inlined
def fill_sketch(sketch: Sketch, objective: Objective, n: int, seed: int) -> None:
    shuffled, n_channels = sketch.shuffled, sketch.n_channels
    for turn in range(sketch.n_columns):
        sign, at = 1.0, turn % n_channels * sketch.stride
        if sketch.n_columns > n_channels:
            pick = turn + random_below(seed, 2 * turn, sketch.n_columns - turn)
            shuffled[turn], shuffled[pick] = shuffled[pick], shuffled[turn]
            sign = 1.0 - 2 * random_below(seed, 2 * turn + 1, 2)
        adds = turn >= n_channels
        set_derivatives(objective, shuffled[turn], n, adds, sign, sketch.gradients[at:], sketch.hessians[at:])
    for channel in range(n_channels):
        _pack(sketch, channel, n)


@inlined
def _pack(sketch: Sketch, channel: int, n: int) -> None:
    at, gradient_sizes, hessian_sizes = channel * sketch.stride, splat(1e-100), splat(1e-100)
    gradients, hessians, words = sketch.gradients[at:], sketch.hessians[at:], sketch.words[at:]
    for row in range(0, n, WIDTH):
        gradient_sizes = gradient_sizes + magnitude(load(gradients, row))
        hessian_sizes = hessian_sizes + load(hessians, row)
    per_gradient, per_hessian = _UNITS_IN_SUM / total(gradient_sizes), _UNITS_IN_SUM / total(hessian_sizes)
    sketch.gradient_units[channel], sketch.hessian_units[channel] = 1 / per_gradient, 1 / per_hessian
    for row in range(0, n, WIDTH):
        high = round_to_longs(load(gradients, row) * per_gradient) << _HALF
        store(words, row, high + round_to_longs(load(hessians, row) * per_hessian))
