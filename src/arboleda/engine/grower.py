"""The Python side of growing: room for the results, and a workspace for each thread."""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Floats, Ints, Longs
from arboleda.engine.grow import Batch, grow_trees
from arboleda.engine.ranks import RankedTable
from arboleda.engine.rules import DISTANCES, Rules
from arboleda.engine.trees import Trees
from arboleda.engine.workspace import Workspace, new_workspace

_FIRST_VECTOR_CELLS = 1 << 24
_NO_INTS = np.zeros(0, np.int32)


class Cancelled(Exception):
    """The fit was cancelled from another thread."""


class Grower:
    """Grows trees on one table by one set of rules. Safe to call from many threads."""

    def __init__(self, table: RankedTable, rules: Rules) -> None:
        self.table, self.rules = table, rules
        self.width = (
            rules.n_outputs if rules.n_classes == 0 else 1 if rules.n_classes == 2 else rules.n_classes
        )
        self._all_features = np.arange(table.n_columns, dtype=np.int32)
        self._most_leaves = min(
            table.n_rows // rules.min_leaf_rows + 1, rules.max_leaves, 2 ** min(rules.max_depth, 31)
        )
        self._level_counts = table.n_levels[table.n_levels > 0]
        self._cancelled = np.zeros(1, np.bool_)
        self._idle: list[Workspace] = []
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
        features = self._all_features if features is None else features
        if weights.shape[-1] != n_rows or targets.shape[-2:] != (self.rules.n_outputs, n_rows):
            raise ValueError(f"Weights and targets must have {n_rows} rows, like the table.")
        batch = Batch(
            seeds=seeds,
            weights=weights.ravel(),
            weight_step=n_rows * (weights.ndim == 2),
            targets=targets.ravel(),
            target_step=targets[0].size * (targets.ndim == 3),
            target_ranks=self._rank_targets(targets) if self.rules.criterion == DISTANCES else _NO_INTS,
            features=features.ravel(),
            feature_step=features.shape[-1] * (features.ndim == 2),
            n_features=features.shape[-1],
            leaves=_NO_INTS if leaves is None else leaves.ravel(),
            leaf_step=0 if leaves is None else n_rows,
            vector_room=0,
            cancelled=self._cancelled,
        )
        try:
            work = self._idle.pop()
        except IndexError:
            work = new_workspace(self.table, self.rules)
        n_nodes, counts = 2 * self._most_leaves * n_trees, self._level_counts
        batch.vector_room = min(n_nodes, _FIRST_VECTOR_CELLS // self.width) + 4
        while True:
            trees = Trees.with_room(
                n_trees, self.width, n_nodes, batch.vector_room, n_trees * len(counts), n_trees * sum(counts)
            )
            if grow_trees(work, batch, trees.packed):
                self._idle.append(work)
                return trees[:]
            if self._cancelled[0]:
                raise Cancelled
            batch.vector_room *= 4

    def _rank_targets(self, targets: Floats) -> Ints:
        if self._ranked_targets[0] is not targets:
            ranks = [np.unique(output, return_inverse=True)[1] for output in targets]
            self._ranked_targets = targets, np.array(ranks, np.int32).ravel()
        return self._ranked_targets[1]
