"""The Python side of growing: room for the results, and a set of stages for each thread."""

import numpy as np

from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.loop import Batch, Stages, grow_trees, new_stages
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.split.screen import bins_to_screen_by
from arboleda.engine.exact.twigs import TWIG_ROWS
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import set_numbers
from arboleda.engine.tree_buffer import TreeBuffer

_FIRST_VECTOR_CELLS = 1 << 24
_NO_INTS = np.zeros(0, np.int32)


class Cancelled(Exception):
    """The fit was cancelled from another thread."""


class Grower:
    """Grows trees on one table by one set of rules. Safe to call from many threads.

    `targets` are (outputs, rows): finite numbers, or class codes.
    """

    def __init__(self, table: RankedTable, targets: Floats, rules: Rules, grows_many: bool) -> None:
        self.table, self.rules = table, rules
        self.width = 1 if rules.n_classes == 2 else rules.n_classes or rules.n_outputs
        self._targets, self._target_ranks = targets, self._ranks_of(targets)
        self._bins = bins_to_screen_by(table, rules, grows_many)
        self._all_features = np.arange(table.n_columns, dtype=np.int32)
        n_leaves = min(
            table.n_rows // rules.min_leaf_rows + 1, rules.max_leaves, 2 ** min(rules.max_depth, 31)
        )
        self._largest_tree = 2 * n_leaves, int(np.count_nonzero(table.n_levels)), int(table.n_levels.sum())
        self._cancelled = np.zeros(1, np.bool_)
        self._idle: list[tuple[Stages, Batch]] = []

    def cancel(self) -> None:
        self._cancelled[0] = True

    def grow(
        self,
        buffer: TreeBuffer,
        weights: Floats,
        seeds: Longs,
        features: Ints | None = None,
        gradients: Floats | None = None,
        leaves: Ints | None = None,
    ) -> None:
        """Add a tree for each seed to the buffer.

        `weights` is (trees, rows), and `features` (trees, any number of columns). Either may leave out its
        first axis to serve every tree. Every tree needs a row with weight. `gradients`, (trees, rows), take
        the place of one output of numbers. `leaves`, (trees, rows), receives each weighted row's leaf.
        """
        n_trees, n_rows = len(seeds), self.table.n_rows
        targets = self._targets if gradients is None else gradients
        if weights.shape[-1] != n_rows or targets.shape[-1] != n_rows:
            raise ValueError(f"Weights and targets must have {n_rows} rows, like the table.")
        if gradients is not None and (self.rules.most_channels > 1 or len(gradients) != n_trees):
            raise ValueError("Gradients are for trees that predict one number, and each needs its own.")
        if buffer.n_trees + n_trees > len(buffer.storage) or buffer.storage.width != self.width:
            raise ValueError("The buffer was not made for these trees.")
        try:
            stages, batch = self._idle.pop()
        except IndexError:
            stages = new_stages(self.table, self._bins, self.rules)
            batch = allocate(Batch, cancelled=self._cancelled, target_ranks=self._target_ranks)
        features = self._all_features if features is None else features
        batch.seeds, batch.weights, batch.targets = seeds, weights.ravel(), targets.ravel()
        batch.features, batch.leaves = features.ravel(), _NO_INTS if leaves is None else leaves.ravel()
        if not self.rules.criterion.is_additive:
            batch.target_ranks = self._target_ranks if gradients is None else self._ranks_of(gradients)
        set_numbers(
            batch,
            first_tree=buffer.n_trees,
            n_trees=n_trees,
            weight_step=n_rows * (weights.ndim == 2),
            target_step=0 if gradients is None else n_rows,
            n_features=features.shape[-1],
            feature_step=features.shape[-1] * (features.ndim == 2),
            leaf_step=0 if leaves is None else n_rows,
        )
        self._run(stages, batch, buffer)
        buffer.n_trees += n_trees
        self._idle.append((stages, batch))

    def _run(self, stages: Stages, batch: Batch, buffer: TreeBuffer) -> None:
        """Room for every leaf's vector could be vast, so it is made only once the kernel runs out."""
        n_nodes, n_orders, n_positions = (size * batch.n_trees for size in self._largest_tree)
        n_vectors = min(n_nodes, _FIRST_VECTOR_CELLS // self.width) + TWIG_ROWS + 1
        while True:
            buffer.reserve((n_nodes, n_vectors, n_orders, n_positions), 2.0 if buffer.n_trees else 1.0)
            if stages.writer.out is not buffer.storage.packed:
                stages.writer.out = buffer.storage.packed
            if grow_trees(stages, batch, len(buffer.storage.vectors)):
                return
            if self._cancelled[0]:
                raise Cancelled
            n_vectors *= 4

    def _ranks_of(self, targets: Floats) -> Ints:
        if self.rules.criterion.is_additive:
            return _NO_INTS
        return np.array([np.unique(output, return_inverse=True)[1] for output in targets], np.int32).ravel()
