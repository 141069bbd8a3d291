"""The Python side of growing: room for the results, and a workspace for each thread."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.engine.data.bins import lay_grid, no_grid
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.loop import Batch, grow_trees
from arboleda.engine.exact.rules import DISTANCES, SQUARES, Rules
from arboleda.engine.exact.scratch import new_workspace
from arboleda.engine.exact.twigs import TWIG_ROWS
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.allocation import blank
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import COMPILED, set_numbers
from arboleda.engine.tree_buffer import Stock

_FIRST_VECTOR_CELLS = 1 << 24
_GRID_ROWS = 128 if COMPILED else 1024
_GRID_CELLS = 1 << 27
"""A grid takes as much memory as the ranks, so the largest tables go without."""

_NO_INTS = np.zeros(0, np.int32)


class Cancelled(Exception):
    """The fit was cancelled from another thread."""


@dataclass(eq=False)
class _Bench:
    """What one thread reuses from call to call."""

    work: Workspace
    batch: Batch
    targets: Floats | None = None


class Grower:
    """Grows trees on one table by one set of rules. Safe to call from many threads."""

    def __init__(self, table: RankedTable, rules: Rules, grows_many: bool) -> None:
        self.table, self.rules = table, rules
        self.width = 1 if rules.n_classes == 2 else rules.n_classes or rules.n_outputs
        is_plain_number = (table.n_levels == 0) & (rules.monotonic == 0)
        # One tree does not repay the laying of a grid.
        has_grid = grows_many and _suits_grid(table, rules)
        self._grid = lay_grid(table, is_plain_number, rules) if has_grid else no_grid()
        self._all_features = np.arange(table.n_columns, dtype=np.int32)
        n_leaves = min(
            table.n_rows // rules.min_leaf_rows + 1, rules.max_leaves, 2 ** min(rules.max_depth, 31)
        )
        self._largest_tree = 2 * n_leaves, int(np.count_nonzero(table.n_levels)), int(table.n_levels.sum())
        self._cancelled = np.zeros(1, np.bool_)
        self._idle: list[_Bench] = []
        self._ranked_targets: tuple[Any, Ints] = (None, _NO_INTS)

    def cancel(self) -> None:
        self._cancelled[0] = True

    def grow(
        self,
        stock: Stock,
        weights: Floats,
        targets: Floats,
        seeds: Longs,
        features: Ints | None = None,
        leaves: Ints | None = None,
    ) -> None:
        """Add a tree for each seed to the stock.

        `weights` is (trees, rows), `targets` (trees, outputs, rows) and `features` (trees, any number of
        columns). Each may leave out its first axis to serve every tree. Every tree needs a row with weight,
        and targets are finite numbers or class codes. `leaves`, (trees, rows), receives each such row's leaf.
        """
        n_trees, n_rows, n_outputs = len(seeds), self.table.n_rows, self.rules.n_outputs
        if weights.shape[-1] != n_rows or targets.shape[-2:] != (n_outputs, n_rows):
            raise ValueError(f"Weights and targets must have {n_rows} rows, like the table.")
        if stock.n_trees + n_trees > len(stock.room) or stock.room.width != self.width:
            raise ValueError("The stock was not made for these trees.")
        try:
            bench = self._idle.pop()
        except IndexError:
            bench = _Bench(new_workspace(self.table, self._grid, self.rules), blank(Batch, 0))
            bench.batch.cancelled = self._cancelled
        batch, features = bench.batch, self._all_features if features is None else features
        batch.seeds, batch.weights, batch.targets = seeds, weights.ravel(), targets.ravel()
        batch.features, batch.leaves = features.ravel(), _NO_INTS if leaves is None else leaves.ravel()
        set_numbers(
            batch,
            first_tree=stock.n_trees,
            n_trees=n_trees,
            weight_step=n_rows * (weights.ndim == 2),
            target_step=n_outputs * n_rows * (targets.ndim == 3),
            has_last_targets=targets is bench.targets and targets.ndim == 2,
            n_features=features.shape[-1],
            feature_step=features.shape[-1] * (features.ndim == 2),
            leaf_step=0 if leaves is None else n_rows,
        )
        if self.rules.criterion == DISTANCES:
            batch.target_ranks = self._rank_targets(targets)
        self._run(bench, stock)
        stock.n_trees, bench.targets = stock.n_trees + n_trees, targets
        self._idle.append(bench)

    def _run(self, bench: _Bench, stock: Stock) -> None:
        """Room for every leaf's vector could be vast, so it is made only once the kernel runs out."""
        n_nodes, n_orders, n_positions = (size * bench.batch.n_trees for size in self._largest_tree)
        n_vectors = min(n_nodes, _FIRST_VECTOR_CELLS // self.width) + TWIG_ROWS + 1
        while True:
            stock.reserve((n_nodes, n_vectors, n_orders, n_positions), 2.0 if stock.n_trees else 1.0)
            if grow_trees(bench.work, bench.batch, stock.room.packed, len(stock.room.vectors)):
                return
            if self._cancelled[0]:
                raise Cancelled
            n_vectors *= 4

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
