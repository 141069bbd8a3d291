"""Out of bag, in parts: a row is scored by the trees of other parts, and by its own that left it out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from distributed import Future

from arboleda.distributed.cluster import Cluster
from arboleda.distributed.remote_trees import RankedJob
from arboleda.distributed.shuffle import Rows
from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.methods.ensemble import Ensemble

MOST_ROWS = 1_000_000
"""A longer table is scored on a random sample of about this many rows."""


class Batch(NamedTuple):
    """Some of one part's trees."""

    part: int
    members: range
    forest: Future


@dataclass(frozen=True, eq=False)
class OutOfBagSample:
    """The rows of a part that will be scored, and which of its trees drew each, as (trees, rows)."""

    rows: Rows
    in_bag: Flags

    def __sizeof__(self) -> int:
        return self.rows.__sizeof__() + self.in_bag.nbytes


def draw_sample(ranked: RankedJob, share: float, *shards: Rows) -> OutOfBagSample:
    bag = ranked.job.bag
    chosen = np.random.default_rng([bag.seeds[0], 2]).random(bag.rows.n_rows) < share
    by_shard = np.split(chosen, np.cumsum([len(shard) for shard in shards])[:-1])
    rows = Rows.join(*map(Rows.take, shards, map(np.flatnonzero, by_shard)))
    in_bag = [bag.in_bag(range(member, member + 1))[0, chosen] for member in range(len(bag.seeds))]
    return OutOfBagSample(rows, np.array(in_bag))


def out_of_bag_rows(cluster: Cluster, samples: list[Future], batches: list[Batch]) -> tuple[Rows, Floats]:
    """The scored rows in the table's order, without their columns, and their scores.

    The forest need not fit on a worker: each part's sums meet one batch of trees at a time.
    """
    sums: list[Future | None] = [None] * len(samples)
    for step, batch in enumerate(batches):
        for part, sample in enumerate(samples):
            own = batch.members if part == batch.part else None
            sums[part] = cluster.submit(_add_scores, sample, batch.forest, own, sums[part], priority=-step)
    n_trees = sum(len(batch.members) for batch in batches)
    means = [
        cluster.submit(_means, sample, total, n_trees) for sample, total in zip(samples, sums, strict=True)
    ]
    parts, scores = zip(*cluster.client.gather(means), strict=True)
    rows = Rows.join(*parts)
    order = rows.numbers.argsort()
    return rows.take(order), np.concatenate(scores)[order]


def _add_scores(sample: OutOfBagSample, forest: Ensemble, own: range | None, sums: Floats | None) -> Floats:
    # A task may run twice, so it changes none of its inputs; nor may the forest keep a predictor in memory.
    sums = np.zeros((len(sample.rows), forest.trees.width)) if sums is None else sums.copy()
    if len(sums):
        forest[:].add_scores(sample.rows.X, sums, 1, None if own is None else sample.in_bag[own])
    return sums


def _means(sample: OutOfBagSample, sums: Floats, n_trees: int) -> tuple[Rows, Floats]:
    rows, counts = sample.rows, n_trees - sample.in_bag.sum(axis=0)
    bare = Rows(rows.numbers, np.zeros((len(rows), 0)), rows.y, rows.weights, None)
    return bare, sums / np.where(counts > 0, counts, np.nan)[:, None]
