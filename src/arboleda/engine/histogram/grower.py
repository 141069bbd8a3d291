"""The Python side of growing: memory for the stages, room for the trees, and the helpers."""

from functools import partial

import numpy as np

from arboleda.engine.boosting.objectives import Objective
from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.histogram.categories import new_bin_orders
from arboleda.engine.histogram.eligibility import new_eligibility
from arboleda.engine.histogram.filling import new_histograms
from arboleda.engine.histogram.gradients import new_gradients
from arboleda.engine.histogram.growing_tree import Splits, new_tree
from arboleda.engine.histogram.limits import Limits
from arboleda.engine.histogram.loop import GROW, HELP, MEASURE_LOSS, run
from arboleda.engine.histogram.partition import new_row_lists
from arboleda.engine.histogram.splitting import new_splitter
from arboleda.engine.histogram.tasks import Stages
from arboleda.engine.runtime.allocation import allocate, records, unused
from arboleda.engine.runtime.arrays import (
    CELLS_BY_FEATURE,
    MOST_FEATURES_AT_ONCE,
    WORDS_APART,
    Bytes,
    Floats,
    Ints,
    Longs,
)
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.engine.runtime.team import Helpers, new_board
from arboleda.engine.tree_buffer import TreeBuffer
from arboleda.engine.trees import PackedTrees

_EFFORT_BY_THREAD = 1 << 15
"""The least cells of the table, and of a tree's histograms, that keep one more thread busy."""

_CELLS_BY_SPARSE_GROUP = 1 << 12


class HistogramGrower:
    """Grows one tree at a time on the objective's scores, and adds it to them. Close it after use.

    `is_training` is a flag for each row, in whole vectors. `units` has two numbers for each column of scores,
    which start as ones. With `lists_leaves`, the scores are left alone and `leaves` has each row's leaf.
    """

    def __init__(
        self,
        table: BinnedTable,
        limits: Limits,
        objective: Objective,
        is_training: Bytes,
        units: Floats,
        has_unit_hessians: bool,
        lists_leaves: bool,
        n_threads: int,
    ) -> None:
        effort = table.n_rows * table.n_features + 30 * int(table.n_bins.sum())
        n_threads = max(min(n_threads if COMPILED else 1, effort // _EFFORT_BY_THREAD), 1)
        most_nodes = 2 * limits.max_leaves
        lists = new_row_lists(is_training, table.n_rows, limits.subsample, most_nodes, n_threads)
        gradients = new_gradients(table.n_rows, lists.n_blocks, has_unit_hessians, units)
        most_kept = (
            limits.max_leaves if limits.is_leaf_wise else min(limits.max_depth, limits.max_leaves, 64) + 1
        )
        group_starts = _group_features(table, n_threads)
        nodes, splits, job, frontier = new_tree(most_nodes)
        self._stages = allocate(
            Stages,
            table=table,
            limits=limits,
            objective=objective,
            board=new_board(n_threads, max(lists.n_blocks, len(group_starts))),
            job=job,
            nodes=nodes,
            splits=splits,
            frontier=frontier,
            lists=lists,
            gradients=gradients,
            histograms=new_histograms(table, gradients.packing.n_words, most_kept, n_threads),
            orders=new_bin_orders(table, n_threads),
            eligibility=new_eligibility(table, limits),
            splitter=new_splitter(gradients.packing, limits.min_leaf_rows, n_threads),
            goes_left=CELLS_BY_FEATURE,
            n_groups=len(group_starts) - 1,
            group_starts=group_starts,
            group_splits=records(Splits, 2 * len(group_starts)),
            lists_leaves=lists_leaves,
            leaves=table.n_rows * lists_leaves,
            leaf_weights=lists.n_blocks * lists.most_nodes * objective.has_weights,
            block_losses=lists.n_blocks * WORDS_APART,
        )
        self.leaves: Ints = self._stages.leaves
        self.is_drawn: Bytes = lists.is_drawn[: table.n_rows]
        self._largest_tree = most_nodes, 0, int(np.count_nonzero(table.n_levels)), int(table.n_levels.sum())
        self._helpers = Helpers(self._stages.board, partial(_help, self._stages))

    def grow(self, buffer: TreeBuffer, column: int, seed: int) -> None:
        self._helpers.wake()
        buffer.reserve(self._largest_tree)
        run(self._stages, GROW, 0, column, seed + column * 2**31, buffer.storage.packed, buffer.n_trees)
        buffer.n_trees += 1

    def grow_several(self, buffer: TreeBuffer, columns: range, seed: int) -> None:
        """A tree for each column of the scores."""
        buffer.reserve([size * len(columns) for size in self._largest_tree], 2.0 if buffer.n_trees else 1.0)
        for column in columns:
            self.grow(buffer, column, seed)

    def summed_losses(self) -> Floats:
        """Of the training rows, and of the others."""
        run(self._stages, MEASURE_LOSS, 0, 0, 0, unused(PackedTrees), 0)
        return self._stages.block_losses.reshape(-1, WORDS_APART)[:, :2].sum(axis=0)

    def close(self) -> None:
        self._helpers.close()


def _help(stages: Stages, thread: int) -> None:
    run(stages, HELP, thread, 0, 0, unused(PackedTrees), 0)


def _group_features(table: BinnedTable, n_threads: int) -> Longs:
    """Where each group starts. A group is all dense, and narrow enough to fill in one pass, or all sparse."""
    n_dense_groups = min(-(-table.n_dense // (MOST_FEATURES_AT_ONCE * n_threads)) * n_threads, table.n_dense)
    starts = [table.n_dense * group // n_dense_groups for group in range(n_dense_groups)]
    sparse_cells = table.cell_starts[table.n_dense : table.n_features] // _CELLS_BY_SPARSE_GROUP
    sparse_starts = (
        table.n_dense + np.flatnonzero(np.diff(sparse_cells, prepend=-1)) if len(sparse_cells) else ()
    )
    return np.array([*starts, *sparse_starts, table.n_features], np.int64)
