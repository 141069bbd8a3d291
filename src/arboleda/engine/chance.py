"""Random numbers as a pure function of a seed and a counter, so no state is shared between trees."""

import numpy as np

from arboleda.engine.arrays import Floats, Longs
from arboleda.engine.compiler import inlined, kernel


@inlined
def _random_bits(seed: int, counter: int) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(seed) + np.uint64(np.int64(counter)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_fraction(seed: int, counter: int) -> float:
    return int(np.int64(_random_bits(seed, counter) >> np.uint64(11))) * 2.0**-53


@inlined
def random_below(seed: int, counter: int, limit: int) -> int:
    return int(np.int64(((_random_bits(seed, counter) >> np.uint64(31)) * np.uint64(limit)) >> np.uint64(33)))


@kernel
def draw_with_replacement(seeds: Longs, n_draws: int, keep: Floats, alias: Longs, counts: Floats) -> None:
    """Add to counts[s] how often seed s draws each item: all alike, or by an alias table if one is given."""
    n_items, weighted = counts.shape[1], len(keep) > 0
    for s in range(len(seeds)):
        seed, drawn = seeds[s], counts[s]
        for draw in range(n_draws):
            item = random_below(seed, -1 - draw, n_items)
            if weighted:
                other = alias[item]
                item = item if random_fraction(seed, -1 - n_draws - draw) < keep[item] else other
            drawn[np.uint64(item)] += 1.0


@kernel
def fill_alias_table(keep: Floats, alias: Longs) -> None:
    """Turn chances with mean 1, given in `keep`, into Walker's table for drawing in constant time."""
    n = len(keep)
    donor = 0
    for first in range(n):
        item = first
        # A donor that falls below 1 behind the sweep is served at once; one ahead of it waits its turn.
        while keep[item] < 1.0 and item <= first:
            while donor < n and keep[donor] < 1.0:
                donor += 1
            if donor == n:
                return
            alias[item] = donor
            keep[donor] -= 1.0 - keep[item]
            item = donor
