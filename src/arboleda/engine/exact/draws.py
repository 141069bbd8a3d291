"""A tree's random choices: which features a node tries, and where a random cut falls."""

from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import each
from arboleda.engine.runtime.random_numbers import random_below, random_fraction

FOR_THRESHOLD, FOR_MISSING_SIDE = 0, 1


@struct
class Draws:
    n_columns: int
    max_features: int
    shuffles_features: bool
    cuts_at_random: bool
    seed: int
    n_made: int
    n_features: int
    features: Ints
    """The tree's columns. A node moves those that it has drawn to the front."""


def new_draws(rules: Rules, n_columns: int) -> Draws:
    return allocate(
        Draws,
        n_columns=n_columns,
        max_features=rules.max_features,
        shuffles_features=rules.shuffles_features,
        cuts_at_random=rules.cuts_at_random,
        features=n_columns,
    )


@inlined
def seed_draws(draws: Draws, seed: int, features: Ints, n_features: int) -> None:
    draws.seed, draws.n_made, draws.n_features = seed, 0, n_features
    for i in each(n_features):
        draws.features[i] = features[i]


@inlined
def has_tried_enough(draws: Draws, n_drawn: int, n_varied: int) -> bool:
    """As in scikit-learn, constant columns count toward `max_features`, but one that varies is tried."""
    return (n_drawn >= draws.max_features) & (n_varied > 0)


@inlined
def draw_feature(draws: Draws, n_drawn: int) -> int:
    features, pick = draws.features, n_drawn
    if draws.shuffles_features:
        draws.n_made += 1
        pick += random_below(draws.seed, draws.n_made, draws.n_features - n_drawn)
    feature = features[pick]
    features[pick], features[n_drawn] = features[n_drawn], feature
    return int(feature)


@inlined
def draw_fraction(draws: Draws, node_index: int, column: int, purpose: int) -> float:
    """Fixed by the node and the column, so that a node that waited its turn draws the same again."""
    return random_fraction(draws.seed, (1 << 60) + 2 * (node_index * draws.n_columns + column) + purpose)
