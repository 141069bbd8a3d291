"""A forest for a table that no worker could hold: each tree grows on one random part of the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from distributed import Future

from arboleda.distributed import out_of_bag
from arboleda.distributed.cluster import Cluster
from arboleda.distributed.pieces import Pieces
from arboleda.distributed.remote_trees import RankedJob, drained, gather_forest, start_growing, task_batches
from arboleda.distributed.shuffle import Rows, ShufflePlan, start_shuffle
from arboleda.distributed.statistics import FirstPass, Statistics, run_first_pass
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.interface.partwise_fit import PartwiseFit, partwise_fit

_COPIES_OF_A_PART = 3
"""As shards, as joined, and its distinct values."""
_BYTES_PER_RANK = 4
_WORKING_BYTES_PER_ROW = 400
"""The grower's scratch, and the tree that it grows."""


@dataclass(frozen=True, eq=False)
class Outcome:
    first_pass: FirstPass
    n_parts: int
    scored: Rows | None
    """The rows behind the out-of-bag score, without their columns."""
    scores: Floats | None


def fit_in_parts(cluster: Cluster, model: Any, pieces: Pieces, n_parts: int | None = None) -> Outcome:
    """Fit `model` in place. By default there are as few parts as the workers' memory allows."""
    if n_parts is not None and (not isinstance(n_parts, Integral) or int(n_parts) < 1):
        raise ValueError(f"The number of parts must be a whole number from 1, not {n_parts!r}.")
    with partwise_fit(model) as fit:
        first_pass = run_first_pass(cluster, pieces, fit)
        table, n_rows = first_pass.statistics, first_pass.n_rows
        n_parts = _checked_parts(n_parts or _fewest_parts(cluster, table, n_rows), model.n_estimators, n_rows)
        seed, seeds = fit.draw_seeds()
        fit.describe(table.schema, table.n_outputs, table.class_totals, seeds)
        plan = ShufflePlan(fit.for_workers(), np.cumsum([0, *first_pass.lengths]), n_parts, seed)
        growth = _Growth(cluster, plan)
        with progress_bar(model.verbose, "Growing trees", len(seeds)) as progress:
            forests = growth.forests(start_shuffle(cluster, pieces, plan), np.array_split(seeds, n_parts))
            fit.keep(gather_forest(forests, len(seeds), progress))
        if not model.oob_score:
            return Outcome(first_pass, n_parts, None, None)
        scored, scores = out_of_bag.out_of_bag_rows(cluster, growth.samples, growth.batches)
        fit.score_out_of_bag(scored.y, scored.weights, scores, is_every_row=len(scored) == n_rows)
        return Outcome(first_pass, n_parts, scored, scores)


class _Growth:
    """Sets the parts growing a few at a time, and keeps what the out-of-bag score will need."""

    def __init__(self, cluster: Cluster, plan: ShufflePlan) -> None:
        self.cluster, self.plan = cluster, plan
        self.samples: list[Future] = []
        self.batches: list[out_of_bag.Batch] = []
        self._fit = cluster.share(plan.fit)

    def forests(self, shards: list[list[Future]], seeds: list[Longs]) -> Iterator[Future]:
        started = (self._start(part, shards.pop(0), own) for part, own in enumerate(seeds))
        for futures in self.cluster.ahead(started):
            yield from drained(futures)

    def _start(self, part: int, shards: list[Future], seeds: Longs) -> list[Future]:
        cluster, n_rows, n_parts = self.cluster, int(self.plan.starts[-1]), self.plan.n_parts
        ranked = cluster.submit(_rank, self._fit, seeds, *shards, priority=-part)
        batches = task_batches(len(seeds), n_rows // n_parts, cluster.n_threads / n_parts)
        forests = start_growing(cluster, ranked, batches, priority=-part)
        if self.plan.fit.model.oob_score:
            share = out_of_bag.MOST_ROWS / n_rows
            sample = cluster.submit(out_of_bag.draw_sample, ranked, share, *shards, priority=1 - part)
            self.samples.append(sample)
            self.batches += [out_of_bag.Batch(part, *pair) for pair in zip(batches, forests, strict=True)]
        return forests


def _rank(fit: PartwiseFit, seeds: Longs, *shards: Rows) -> RankedJob:
    rows = Rows.join(*shards)
    if not rows.weights.any():
        raise ValueError(
            "A part has no row with any weight: too few rows or groups have one for so many parts."
        )
    return RankedJob.of(fit.job(rows.X, rows.y, rows.weights, rows.groups, seeds), is_part=True)


def _fewest_parts(cluster: Cluster, table: Statistics, n_rows: int) -> int:
    ranks = min(table.n_bytes, _BYTES_PER_RANK * n_rows * table.schema.n_features)
    ranking = _COPIES_OF_A_PART * table.n_bytes + ranks
    growing = table.n_bytes + 2 * ranks + _WORKING_BYTES_PER_ROW * n_rows * table.n_outputs
    return math.ceil(max(ranking, growing) / cluster.bytes_per_thread)


def _checked_parts(n_parts: int, n_trees: int, n_rows: int) -> int:
    if n_parts > n_rows:
        raise ValueError(f"{n_rows} rows cannot be divided into {n_parts} parts.")
    if n_parts > n_trees:
        raise ValueError(
            f"The table is divided into {n_parts} parts and each needs a tree, but n_estimators is "
            f"{n_trees}. Raise it, or use fewer parts, which takes more memory for each thread."
        )
    return int(n_parts)
