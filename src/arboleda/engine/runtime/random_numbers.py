"""Random numbers as a pure function of a seed and a counter, so no state is shared between trees.

A saved model repeats its draws from their seeds, so changing them changes the model file's format.
"""

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel

_BLOCK = 1024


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


def draw_with_replacement(seeds: Longs, n_draws: int, keep: Floats, alias: Longs, counts: Floats) -> None:
    """Add to counts[s] how often seed s draws each item: all alike, or by an alias table if one is given."""
    _draw(seeds, n_draws, keep, alias, counts, np.empty(_BLOCK, np.int32), np.empty(_BLOCK))


@kernel
def _draw(
    seeds: Longs, n_draws: int, keep: Floats, alias: Longs, counts: Floats, items: Ints, chances: Floats
) -> None:
    # A block of numbers is made in vector lanes, and then counted.
    for s in range(len(seeds)):
        seed, drawn, n_items = seeds[s], counts[s], counts.shape[1]
        for first in range(0, n_draws, _BLOCK):
            n = min(_BLOCK, n_draws - first)
            for i in range(n):
                items[i] = random_below(seed, -1 - first - i, n_items)
            if len(keep) > 0:
                for i in range(n):
                    chances[i] = random_fraction(seed, -1 - n_draws - first - i)
                for i in range(n):
                    item = np.uint32(items[i])
                    items[i] += (alias[item] - items[i]) & -int(chances[i] >= keep[item])
            for i in range(n):
                drawn[np.uint32(items[i])] += 1.0


def alias_table(chances: Floats) -> tuple[Floats, Longs]:
    """Walker's table for drawing in constant time: an item keeps its turn by chance, or passes it on."""
    keep, alias = chances * (1 / chances.mean()), np.full(len(chances), chances.argmax(), np.int64)
    _pair_off(keep, alias, np.empty(len(keep) + 1, np.int64), np.empty(len(keep) + 1, np.int64))
    return keep, alias


@kernel
def _pair_off(keep: Floats, alias: Longs, needy: Longs, donors: Longs) -> None:
    """Vose's method, with arithmetic in place of branches that could not be predicted."""
    n_needy, n_donors = np.uint64(0), np.uint64(0)
    for item in range(len(keep)):
        needy[n_needy] = donors[n_donors] = item
        n_needy, n_donors = n_needy + np.uint64(keep[item] < 1), n_donors + np.uint64(keep[item] >= 1)
    served, spent = np.uint64(0), np.uint64(0)
    while (served < n_needy) & (spent < n_donors):
        taker, donor = np.uint64(needy[served]), np.uint64(donors[spent])
        alias[taker], needy[n_needy] = donor, donor
        keep[donor] = left = keep[donor] + (keep[taker] - 1)
        served = served + np.uint64(1)
        n_needy = n_needy + np.uint64(left < 1)
        spent = spent + np.uint64(left < 1)
