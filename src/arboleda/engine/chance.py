"""Random numbers as a pure function of a seed and a counter, so no state is shared between trees.

A saved model repeats its draws from their seeds, so changing them changes the model file's format.
"""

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
                is_passed_on = random_fraction(seed, -1 - n_draws - draw) >= keep[np.uint64(item)]
                item += (alias[np.uint64(item)] - item) & -int(is_passed_on)
            drawn[np.uint64(item)] += 1.0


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
