"""The Python side of growing: room for the results, and a workspace for each thread."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.engine.allocation import blank
from arboleda.engine.arrays import Floats, Ints, Longs
from arboleda.engine.compiler import COMPILED
from arboleda.engine.grid import lay_grid, no_grid
from arboleda.engine.grow import Batch, grow_trees
from arboleda.engine.ranks import RankedTable
from arboleda.engine.rules import DISTANCES, SQUARES, Rules
from arboleda.engine.scratch import new_workspace
from arboleda.engine.trees import Trees
from arboleda.engine.twigs import TWIG_ROWS
from arboleda.engine.workspace import Workspace

_FIRST_VECTOR_CELLS = 1 << 24
_GRID_ROWS = 128 if COMPILED else 1024
_GRID_CELLS = 1 << 27
"""A grid takes as much memory as the ranks, so the largest tables go without."""

_NO_INTS = np.zeros(0, np.int32)


class Cancelled(Exception):
    """The fit was cancelled from another thread."""


@dataclass(eq=False)
class _Bench:
    """What one thread reuses from call to call. Memory that is already mapped is much faster to write."""

    work: Workspace
    batch: Batch
    room: Trees | None = None
    targets: Floats | None = None


class Grower:
    """Grows trees on one table by one set of rules. Safe to call from many threads."""

    def __init__(self, table: RankedTable, rules: Rules) -> None:
        self.table, self.rules = table, rules
        self.width = 1 if rules.n_classes == 2 else rules.n_classes or rules.n_outputs
        is_plain_number = (table.n_levels == 0) & (rules.monotonic == 0)
        self._grid = lay_grid(table, is_plain_number, rules) if _suits_grid(table, rules) else no_grid()
        self._all_features = np.arange(table.n_columns, dtype=np.int32)
        self._cancelled = np.zeros(1, np.bool_)
        self._idle: list[_Bench] = []
        self._ranked_targets: tuple[Any, Ints] = (None, _NO_INTS)

    def cancel(self) -> None:
        self._cancelled[0] = True

    def grow(
        self,
        weights: Floats,
        targets: Floats,
        seeds: Longs,
        features: Ints | None = None,
        leaves: Ints | None = None,
    ) -> Trees:
        """Grow a tree for each seed.

        `weights` is (trees, rows), `targets` (trees, outputs, rows) and `features` (trees, any number of
        columns). Each may leave out its first axis to serve every tree. Every tree needs a row with weight,
        and targets are finite numbers or class codes. `leaves`, (trees, rows), receives each such row's leaf.
        """
        n_trees, n_rows = len(seeds), self.table.n_rows
        if weights.shape[-1] != n_rows or targets.shape[-2:] != (self.rules.n_outputs, n_rows):
            raise ValueError(f"Weights and targets must have {n_rows} rows, like the table.")
        try:
            bench = self._idle.pop()
        except IndexError:
            bench = _Bench(new_workspace(self.table, self._grid, self.rules), blank(Batch, 0))
            bench.batch.cancelled = self._cancelled
        batch, features = bench.batch, self._all_features if features is None else features
        batch.n_trees, batch.seeds = n_trees, seeds
        batch.weights, batch.weight_step = weights.ravel(), n_rows * (weights.ndim == 2)
        batch.targets, batch.has_last_targets = (
            targets.ravel(),
            targets is bench.targets and targets.ndim == 2,
        )
        bench.targets = targets
        batch.target_step = self.rules.n_outputs * n_rows * (targets.ndim == 3)
        batch.features, batch.n_features = features.ravel(), features.shape[-1]
        batch.feature_step = batch.n_features * (features.ndim == 2)
        batch.leaves, batch.leaf_step = (_NO_INTS, 0) if leaves is None else (leaves.ravel(), n_rows)
        if self.rules.criterion == DISTANCES:
            batch.target_ranks = self._rank_targets(targets)
        if bench.room is None or len(bench.room) < n_trees:
            bench.room = self._make_room(batch, _FIRST_VECTOR_CELLS // self.width)
        while not grow_trees(bench.work, batch, bench.room.packed):
            if self._cancelled[0]:
                raise Cancelled
            bench.room = self._make_room(batch, 4 * batch.vector_room)
        trees = bench.room.copy_first(n_trees)
        self._idle.append(bench)
        return trees

    def _make_room(self, batch: Batch, most_vectors: int) -> Trees:
        table, rules, n_trees = self.table, self.rules, batch.n_trees
        n_leaves = min(
            table.n_rows // rules.min_leaf_rows + 1, rules.max_leaves, 2 ** min(rules.max_depth, 31)
        )
        batch.vector_room = min(2 * n_leaves * n_trees, most_vectors) + TWIG_ROWS + 1
        n_orders, n_positions = int(np.count_nonzero(table.n_levels)), int(table.n_levels.sum())
        return Trees.with_room(
            n_trees,
            self.width,
            2 * n_leaves * n_trees,
            batch.vector_room,
            n_orders * n_trees,
            n_positions * n_trees,
        )

    def _rank_targets(self, targets: Floats) -> Ints:
        if self._ranked_targets[0] is not targets:
            ranks = [np.unique(output, return_inverse=True)[1] for output in targets]
            self._ranked_targets = targets, np.array(ranks, np.int32).ravel()
        return self._ranked_targets[1]


def _suits_grid(table: RankedTable, rules: Rules) -> bool:
    tries_every_cut = rules.max_features == table.n_columns > 1 and not rules.cuts_at_random
    is_one_target = rules.criterion == SQUARES and rules.n_outputs == 1 and rules.n_classes <= 64
    is_sized = table.n_rows >= _GRID_ROWS and table.n_rows * table.n_columns <= _GRID_CELLS
    return tries_every_cut and is_one_target and is_sized and not table.is_sparse and rules.has_every_column
