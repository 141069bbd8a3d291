"""Trees grown on workers, from ranks that are computed once and fetched once by each worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from distributed import Future

from arboleda.distributed.cluster import Cluster, unique
from arboleda.engine.data.presort import rank_table
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.runtime.threads import spans
from arboleda.engine.tree_buffer import join
from arboleda.engine.trees import Trees
from arboleda.estimators.common.parallel_ensemble import ForestGrower, Job
from arboleda.methods.bagging import Progress, grow_forest
from arboleda.methods.ensemble import Ensemble

_TASKS_PER_THREAD = 16
"""Enough that threads finish together, and that a lost worker costs little."""
_ROWS_IN_A_TASK = 1 << 20
"""Summed over its trees. This bounds the size of a result."""


@dataclass(eq=False)
class RankedJob:
    """A job whose table has been replaced by its ranks."""

    job: Job
    table: RankedTable

    @classmethod
    def of(cls, job: Job, n_threads: int = 1, is_part: bool = False) -> Self:
        """A part is as large as memory allows, which leaves no room for a copy of its ranks."""
        problem = job.problem
        no_rows = replace(problem, X=np.zeros((0, problem.X.shape[1])))
        table = rank_table(problem.X, problem.categorical, n_threads, may_copy=not is_part)
        return cls(Job(no_rows, job.settings, job.bag), table)

    def __sizeof__(self) -> int:
        """Dask spills and places by this."""
        owners = {self.table, self.table.by_column, self.table.by_row, self.job.problem}
        return sum(getattr(array, "nbytes", 0) for owner in owners for array in vars(owner).values())


def grower_on(cluster: Cluster) -> ForestGrower:
    """Gives the forest that a job would grow here. The threads here only rank its table."""

    def grow(job: Job, n_threads: int, progress: Progress | None) -> Ensemble:
        n_trees = len(job.bag.seeds)
        batches = task_batches(n_trees, job.problem.n_rows, cluster.n_threads)
        futures = start_growing(cluster, cluster.share(RankedJob.of(job, n_threads)), batches)
        return gather_forest(drained(futures), n_trees, progress)

    return grow


def task_batches(n_trees: int, n_rows: int, n_threads: float) -> list[range]:
    return spans(n_trees, min(int(n_trees / n_threads / _TASKS_PER_THREAD), _ROWS_IN_A_TASK // n_rows))


def start_growing(cluster: Cluster, ranked: Future, batches: list[range], priority: int = 0) -> list[Future]:
    """A future forest for each batch of a `RankedJob`'s members."""
    name = unique("grow")
    keys = [(name, batch.start) for batch in batches]
    return cluster.client.map(_grow, [ranked] * len(batches), batches, key=keys, priority=priority)


def gather_forest(futures: Iterable[Future], n_trees: int, progress: Progress | None) -> Ensemble:
    """Join small forests in order, as they arrive."""
    latest: Ensemble

    def batches() -> Iterator[Trees]:
        nonlocal latest
        for future in futures:
            latest = future.result()
            if progress is not None:
                progress(len(latest))
            yield latest.trees

    trees = join(batches(), n_trees)
    return replace(latest, trees=trees, tree_weights=np.ones(n_trees))


def drained(futures: list[Future]) -> Iterator[Future]:
    """Each future in turn, taken off the list so that the cluster can forget it once it is used."""
    futures.reverse()
    while futures:
        yield futures.pop()


def _grow(ranked: RankedJob, members: range) -> Ensemble:
    bag = ranked.job.bag
    return grow_forest(ranked.job.learner(table=ranked.table), replace(bag, seeds=bag.seeds[members]))
