"""Boost on every fold in step, until the loss on all their held-out rows together stops falling.

One curve over all the rows is steadier than each fold's own, and flatters the held-out scores less. An
average of boosters overfits later than each of them, so the bag keeps a quarter more rounds than the best.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.threads import for_each
from arboleda.engine.trees import Trees
from arboleda.methods.auto.members import Member
from arboleda.methods.losses import LogLoss, Loss

_OVERSHOOT = 1.25
_LEAST_GAIN = 5e-4
_PATIENCE = 20
"""In rounds."""
_FEWEST_AT_ONCE, _GROWTH = 4, 8
"""The loss is measured whenever the rounds have grown by an eighth."""


@dataclass(frozen=True)
class Bag:
    """Scores are of the held-out rows, fold after fold, as (columns, rows)."""

    trees: list[Trees]
    """Of each member."""
    n_rounds: int
    starts: Floats
    changes: Floats
    """The members' baselines, and what their trees add."""


def boost_in_step(
    members: Sequence[Member],
    loss: Loss,
    y: Floats,
    weights: Floats,
    most_rounds: int,
    grow: Callable[[int], None],
) -> Bag:
    """`y` and `weights` are the held-out rows'. `grow` adds so many rounds to every member."""

    def measure() -> tuple[Floats, float]:
        scores = np.hstack([member.held_out_scores() for member in members])
        return scores, float(np.sum(loss.validation_losses(y, scores) * weights))

    starts, least_loss = measure()
    # Classes that can be told apart perfectly go on gaining for ever, by less and less.
    least_gain = _LEAST_GAIN * least_loss * isinstance(loss, LogLoss)
    n_rounds, best_round, n_kept, kept = 0, 0, 0, starts
    while n_rounds < min(most_rounds, max(_OVERSHOOT * best_round, best_round + _PATIENCE)):
        n_more = min(max(n_rounds // _GROWTH, _FEWEST_AT_ONCE), most_rounds - n_rounds)
        grow(n_more)
        n_rounds += n_more
        scores, summed_loss = measure()
        if summed_loss < least_loss - least_gain:
            best_round, least_loss = n_rounds, summed_loss
        if n_kept < _OVERSHOOT * best_round and n_rounds < 2 * best_round:
            n_kept, kept = n_rounds, scores
    return Bag([member.trees(max(n_kept, 1)) for member in members], n_kept, starts, kept - starts)


def grow_all(members: Sequence[Member], most_at_once: int, n_threads: int, n_rounds: int) -> None:
    """In calls that are short enough for Ctrl-C to be heard."""
    for n_done in range(0, n_rounds, most_at_once):
        for_each(methodcaller("grow", min(most_at_once, n_rounds - n_done)), members, n_threads)
