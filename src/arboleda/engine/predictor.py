"""Run trees over a matrix: lay out blocks, share rows among threads, and keep scratch between calls."""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Flags, Floats, Longs, flat_matrix
from arboleda.engine.lanes import padded
from arboleda.engine.threads import for_each, spans
from arboleda.engine.trees import LEAF, Trees
from arboleda.engine.walk import WALKS, Walker, walk_dense, walk_sparse

_FEW_ROWS = 16
_WALKS_FOR_THREADS = 1 << 15
_WALKS_AT_ONCE = 1 << 22
"""A fraction of a second's work, after which Python can hear Ctrl-C."""

_SMALL_BLOCK, _LARGE_BLOCK = 1 << 16, 1 << 22


class Predictor:
    """Adds each tree's prediction, times its weight, to the output from its column on, then divides.

    With `lists_leaves`, that column receives the number of the leaf instead. Safe to call from many threads.
    """

    def __init__(
        self,
        trees: Trees,
        n_features: int,
        weights: Floats,
        columns: Longs,
        lists_leaves: bool = False,
        divisor: float = 1.0,
    ) -> None:
        self._trees, self._n_features, self._lists_leaves = trees, n_features, lists_leaves
        self._weights, self._columns = np.ascontiguousarray(weights, np.float64), columns.astype(np.int64)
        self.n_columns = int(columns.max()) + (1 if lists_leaves else trees.width)
        # Copying only the columns in use pays when the trees are small beside the table's width.
        features = trees.nodes["feature"] if len(trees.nodes) < 8 * n_features else np.arange(n_features)
        self._used = np.unique(features[features != LEAF]).astype(np.int32)
        self._places = np.arange(1, n_features + 1, dtype=np.int32)
        categorical = np.unique(trees.order_feature)
        self._places[categorical] = 1 + n_features + np.arange(len(categorical))
        self._row_width = 1 + n_features + len(categorical)
        self._divisor = divisor
        self._idle: list[Walker] = []

    def __call__(
        self, X: Any, n_threads: int = 1, skipped: Flags | None = None, out: Floats | None = None
    ) -> Floats:
        """X is a float matrix, dense or SciPy sparse. Tree t leaves out row r if skipped[t, r]."""
        n_rows, n_features = X.shape
        if n_features != self._n_features:
            raise ValueError(f"X has {n_features} columns, but the trees were grown on {self._n_features}.")
        out = np.zeros((n_rows, self.n_columns)) if out is None else out
        is_dense = isinstance(X, np.ndarray)
        walk, source = _flatten(X)
        if n_rows <= _FEW_ROWS and skipped is None and is_dense:
            try:
                walker = self._idle.pop()
            except IndexError:
                walker = self._new_walker(min(_FEW_ROWS, _SMALL_BLOCK // self._row_width + 1), None)
            walk(walker, *source, 0, n_rows, out.ravel())
            self._idle.append(walker)
            return out

        # A large tree is worth many rows while it is in the cache. Sparse rows touch little of their block,
        # and need only be enough to keep the walks busy.
        n_trees = len(self._trees)
        wanted_rows = 2 * len(self._trees.nodes) // n_trees if is_dense else WALKS // n_trees
        block_rows = (
            min(max(_SMALL_BLOCK, wanted_rows * self._row_width), _LARGE_BLOCK) // self._row_width + 1
        )
        block_rows = block_rows // WALKS * WALKS or block_rows

        def walk_rows(rows: range) -> None:
            walker = self._new_walker(min(block_rows, len(rows)), skipped)
            walk(walker, *source, rows.start, rows.stop, out.ravel())

        n_threads = n_threads if n_rows * n_trees > _WALKS_FOR_THREADS else 1
        for_each(walk_rows, spans(n_rows, _WALKS_AT_ONCE // n_trees, n_threads), n_threads)
        return out

    def _new_walker(self, block_rows: int, skipped: Flags | None) -> Walker:
        block = np.zeros(block_rows * self._row_width)
        block[:: self._row_width] = -np.inf
        return Walker(
            trees=self._trees.packed,
            tree_weights=self._weights,
            tree_columns=self._columns,
            n_columns=self.n_columns,
            depth=max((len(self._trees.nodes) // len(self._trees)).bit_length() - 1, 1),
            lists_leaves=self._lists_leaves,
            divisor=self._divisor,
            n_used=len(self._used),
            used_features=self._used,
            place_of_feature=self._places,
            block_rows=block_rows,
            row_width=self._row_width,
            block=block,
            has_missing=False,
            mask_step=0 if skipped is None else skipped.shape[1],
            skipped=np.zeros(0, np.bool_) if skipped is None else skipped.ravel(),
            rows=padded(WALKS, np.int32),
            nodes=padded(WALKS, np.int32),
            places=padded(WALKS, np.int32),
            offsets=padded(WALKS, np.int32),
            active=padded(WALKS, np.int32),
            jumps=padded(WALKS, np.int32),
            ends=padded(WALKS, np.int32),
        )


def _flatten(X: Any) -> tuple[Any, tuple[Any, ...]]:
    """The kernel for X and its arguments."""
    if not isinstance(X, np.ndarray):
        rows = X.tocsr()
        rows.check_format()
        return walk_sparse, (
            rows.data.astype(np.float64),
            rows.indices.astype(np.int32),
            rows.indptr.astype(np.int64),
        )
    return walk_dense, flat_matrix(X)
