"""The small data sets of the labs. Classes are coded 0 and 1, and drawn as -1 and +1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats

SINE_NOISE = 0.6
CIRCLE_RADIUS = 0.72


class Rows(NamedTuple):
    X: Floats
    y: NDArray[Any]


def laptops() -> Rows:
    """Gigabytes of RAM and prices of six laptops."""
    return Rows(np.c_[[4.0, 4, 8, 8, 16, 16]], np.array([6500.0, 7200, 10500, 12000, 21000, 24000]))


def true_sine(x: Floats) -> Floats:
    return 2 * np.sin(x) + 0.3 * x


def noisy_sine(n: int, seed: int) -> Rows:
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(0, 10, n)).round(2)
    return Rows(x[:, None], (true_sine(x) + random.normal(0, SINE_NOISE, n)).round(2))


def true_slope(X: Floats) -> Floats:
    """Every one of five features matters, the first far more than the rest."""
    return X @ np.array([2.0, 1.0, 0.5, 0.5, 0.5])


def noisy_slope(n: int, seed: int) -> Rows:
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (n, 5))
    return Rows(X, true_slope(X) + random.normal(0, 1.5, n))


def houses(n: int, raffle_numbers: int, seed: int) -> tuple[dict[str, Floats], Floats]:
    """Columns by name, and prices in thousands, which depend on area, age and garage alone.

    The advertised area is a near copy of the true one. A raffle number is noise with that many values.
    """
    random = np.random.default_rng(seed)
    area, age, garage = random.integers(50, 151, n), random.integers(0, 51, n), random.integers(0, 2, n)
    prices = (100 + 1.2 * area - 1.2 * age + 24 * garage + random.normal(0, 22, n)).round()
    advertised, raffle = area + random.integers(-3, 4, n), 1 + np.floor(random.random(n) * raffle_numbers)
    columns = {"area": area, "age": age, "garage": garage, "advertised": advertised, "raffle": raffle}
    return {name: values.astype(float) for name, values in columns.items()}, prices


def ten_points() -> Rows:
    return Rows(np.arange(1.0, 11)[:, None], np.array([1, 1, 1, 0, 0, 0, 1, 1, 1, 0]))


def circle(n: int, seed: int) -> Rows:
    """Points in the square from -1 to 1, of class 1 inside a circle."""
    X = np.random.default_rng(seed).uniform(-1, 1, (n, 2))
    return Rows(X, (np.hypot(*X.T) < CIRCLE_RADIUS).astype(int))


def moons(n: int, seed: int) -> Rows:
    """Two interlocking half rings, which fit in the square from -1 to 1."""
    random = np.random.default_rng(seed)
    y = np.arange(n) % 2
    angle, side = random.uniform(0, np.pi, n), 2 * y[:, None] - 1
    X = side * np.c_[np.cos(angle) - 0.5, np.sin(angle) - 0.25] + random.normal(0, 0.22, (n, 2))
    return Rows((X / [2, 1.25]).clip(-0.98, 0.98), y)


def flip_labels(rows: Rows, share: float, seed: int) -> Rows:
    """Flip that share of the labels. A larger share flips the same ones and more."""
    if not 0 <= share <= 1:
        raise ValueError(f"The share of labels to flip must be from 0 to 1, not {share}. For 30%, write 0.3.")
    n = len(rows.y)
    is_flipped = np.random.default_rng([seed, 1]).permutation(n) < round(share * n)
    return Rows(rows.X, rows.y ^ is_flipped)
