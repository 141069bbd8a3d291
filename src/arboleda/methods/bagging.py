"""Bagging, for trees or any other learner, and the out-of-bag sums."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.threads import map_in_background, map_in_order, spans
from arboleda.engine.tree_buffer import join
from arboleda.engine.trees import Trees
from arboleda.methods.ensemble import Ensemble, as_matrix
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import ColumnSampling, Sampling
from arboleda.methods.tree import TreeLearner, TreeSettings

Fitted = TypeVar("Fitted")
Progress = Callable[[int], object]
"""Told how many more learners are done."""

_ROWS_IN_A_BATCH = 1 << 16
"""Small trees are grown many to a call, so that Python's share of the time stays small."""

_TREES_IN_A_BATCH = 16
"""But not so many that the threads cannot share them evenly."""

_CELLS_IN_A_MASK = 1 << 26


@dataclass(frozen=True, eq=False)
class Bag:
    """The draws of an ensemble's members, which can be made again at any time."""

    rows: Sampling
    seeds: Longs
    columns: ColumnSampling | None = None

    def batches(self, n_threads: int = 1) -> list[range]:
        return spans(len(self.seeds), min(_ROWS_IN_A_BATCH // self.rows.n_rows, _TREES_IN_A_BATCH), n_threads)

    def draws_like(self, other: "Bag") -> bool:
        return self.columns == other.columns and self.rows.draws_like(other.rows)

    def in_bag(self, members: range | None = None, n_threads: int = 1) -> Flags:
        """Whether each member drew each row, as (members, rows)."""
        seeds = self.seeds if members is None else self.seeds[members]
        batches = spans(len(seeds), _ROWS_IN_A_BATCH // self.rows.n_rows)
        return np.concatenate(
            list(map_in_order(lambda batch: self.rows.counts(seeds[batch]) > 0, batches, n_threads))
        )


def fit_members(
    fit: Callable[[Floats, Longs, Ints | None], Fitted],
    bag: Bag,
    batches: list[range],
    run: Callable[[Callable[[range], Fitted], list[range]], Iterator[Fitted]] = map,
    progress: Progress | None = None,
) -> Iterator[Fitted]:
    """Call fit(weights, seeds, columns) on each batch of members, through `run`, a parallel `map`."""

    def fit_batch(members: range) -> Fitted:
        seeds = bag.seeds[members.start : members.stop]
        return fit(bag.rows.weights(seeds), seeds, None if bag.columns is None else bag.columns.draw(seeds))

    for fitted, members in zip(run(fit_batch, batches), batches, strict=True):
        if progress is not None:
            progress(len(members))
        yield fitted


def grow_forest(
    learner: TreeLearner, bag: Bag, n_threads: int = 1, progress: Progress | None = None
) -> Ensemble:
    def run(fit_batch: Callable[[range], Trees], batches: list[range]) -> Iterator[Trees]:
        if not learner.is_slow:
            return map_in_order(fit_batch, batches, n_threads)
        return map_in_background(fit_batch, batches, n_threads, learner.cancel)

    batches = fit_members(learner.fit, bag, bag.batches(n_threads), run, progress)
    return learner.average(join(batches, len(bag.seeds)))


def out_of_bag_means(
    add: Callable[[range, Flags, Floats], object], bag: Bag, n_columns: int, n_threads: int = 1
) -> Floats:
    """Each row's mean prediction by the members that left it out; NaN if none did.

    add(members, in_bag, sums) adds those members' predictions for the rows that they did not draw.
    """
    n_rows = bag.rows.n_rows
    sums, counts = np.zeros((n_rows, n_columns)), np.zeros(n_rows)
    for members in spans(len(bag.seeds), _CELLS_IN_A_MASK // n_rows):
        in_bag = bag.in_bag(members, n_threads)
        add(members, in_bag, sums)
        counts += len(members) - in_bag.sum(axis=0, dtype=np.int32)
    sums /= np.where(counts > 0, counts, np.nan)[:, None]
    return sums


def out_of_bag_scores(forest: Ensemble, X: Any, bag: Bag, n_threads: int = 1) -> Floats:
    """`forest.scores` of the training rows, each from the trees that left it out; NaN if none did."""

    def add(members: range, in_bag: Flags, sums: Floats) -> None:
        forest[members.start : members.stop].add_scores(X, sums, n_threads, in_bag)

    return out_of_bag_means(add, bag, forest.trees.width, n_threads)


def fit_forest(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_estimators: int = 100,
    bootstrap: bool = True,
    max_samples: int | float | None = None,
    classify: bool | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int | None = None,
    n_threads: int = 1,
    **settings: Any,
) -> Ensemble:
    """Bag trees: a random forest if `max_features` is set. `settings` are those of `TreeSettings`."""
    problem = Problem.of(as_matrix(X), y, classify, sample_weight)
    bag = Bag(Sampling.of(problem.weights, max_samples, bootstrap), new_seeds(seed, n_estimators))
    return grow_forest(TreeLearner(problem, TreeSettings(**settings), n_threads=n_threads), bag, n_threads)
