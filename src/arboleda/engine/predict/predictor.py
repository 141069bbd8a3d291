"""Run trees over a matrix: share its rows among threads, and keep scratch between calls."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from arboleda.engine.predict.router import new_router
from arboleda.engine.predict.row_blocks import WALKS, Walker, walk_dense, walk_sparse
from arboleda.engine.predict.small_trees import RankedSplits, add_predictions, rank_splits
from arboleda.engine.predict.symmetric_trees import LeafTables, add_row, tabulate
from arboleda.engine.predict.traversal import new_walks
from arboleda.engine.runtime.allocation import scratch
from arboleda.engine.runtime.arrays import MOST_OFFSET, Flags, Floats, Ints, Longs, flat_matrix
from arboleda.engine.runtime.threads import for_each, spans
from arboleda.engine.trees import Trees

_WALKS_FOR_THREADS = 1 << 14
_WALKS_AT_ONCE = 1 << 22
"""A fraction of a second's work, after which Python can hear Ctrl-C."""

_ROWS_TO_RANK, _TREES_TO_RANK = 100, 10
"""Fewer do not repay ranking the thresholds."""

_SMALL_BLOCK, _LARGE_BLOCK = 1 << 16, 1 << 22
_NO_FLAGS = np.zeros(0, np.bool_)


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
        self._trees, self._n_trees, self._n_features = trees, len(trees), n_features
        self._weights, self._columns = np.ascontiguousarray(weights, np.float64), columns.astype(np.int64)
        self._lists_leaves, self._divisor = lists_leaves, divisor
        self.n_columns = int(columns.max()) + (1 if lists_leaves else trees.width)
        self._idle: list[Walker] = []

    def __call__(
        self, X: Any, n_threads: int = 1, skipped: Flags | None = None, out: Floats | None = None
    ) -> Floats:
        """X is a float matrix, dense or SciPy sparse. Tree t leaves out row r if skipped[t, r]."""
        n_rows, n_features = X.shape
        if n_features != self._n_features:
            raise ValueError(f"X has {n_features} columns, but the trees were grown on {self._n_features}.")
        out = np.zeros((n_rows, self.n_columns)) if out is None else out
        n_threads = n_threads if n_rows * self._n_trees > _WALKS_FOR_THREADS else 1
        if not isinstance(X, np.ndarray):
            walk: Callable[..., None] = partial(self._walk_sparse, _sparse_rows(X))
        else:
            # A walk finds its cells by 32-bit offsets, which only rows that lie together keep small.
            source = flat_matrix(X if X.size <= MOST_OFFSET else np.ascontiguousarray(X))
            if n_rows >= _ROWS_TO_RANK and skipped is None and self._ranked_splits is not None:
                blocks = spans(n_rows, _WALKS_AT_ONCE * 4 // self._n_trees, n_threads)
                for_each(partial(add_predictions, self._ranked_splits, source, out), blocks, n_threads)
                return out
            if n_rows < _ROWS_TO_RANK and skipped is None and (tables := self._tables) is not None:
                for row, sums in zip(np.array(X, np.float64, order="C"), out, strict=True):
                    add_row(self._trees.packed, tables, self._weights, self._columns, row, sums)
                return out
            if n_threads == 1 and n_rows * self._n_trees <= _WALKS_AT_ONCE:
                self._walk_dense(source, skipped, out, range(n_rows))
                return out
            walk = partial(self._walk_dense, source)
        for_each(
            partial(walk, skipped, out), spans(n_rows, _WALKS_AT_ONCE // self._n_trees, n_threads), n_threads
        )
        return out

    @property
    def _is_long_sum(self) -> bool:
        return not self._lists_leaves and self._divisor == 1 and self._n_trees >= _TREES_TO_RANK

    @cached_property
    def _tables(self) -> LeafTables | None:
        return tabulate(self._trees) if self._is_long_sum else None

    @cached_property
    def _ranked_splits(self) -> RankedSplits | None:
        if not self._is_long_sum:
            return None
        return rank_splits(self._trees, self._weights, self._columns, self.n_columns, self._tables)

    def _walk_dense(
        self, source: tuple[Any, int, int], skipped: Flags | None, out: Floats, rows: range
    ) -> None:
        idle = self._idle if skipped is None else []
        try:
            walker = idle.pop()
        except IndexError:
            walker = self._new_walker(skipped)
        walk_dense(walker, *source, rows.start, rows.stop, out.ravel())
        idle.append(walker)

    def _walk_sparse(
        self, source: tuple[Floats, Ints, Longs], skipped: Flags | None, out: Floats, rows: range
    ) -> None:
        # Sparse rows need only be enough to keep the walks busy.
        walker = self._new_walker(skipped)
        walker.block_rows = min(_rows_in_block(WALKS // self._n_trees, self._n_features), len(rows))
        block = np.zeros(walker.block_rows * self._n_features)
        walk_sparse(walker, *source, block, rows.start, rows.stop, out.ravel())

    def _new_walker(self, skipped: Flags | None) -> Walker:
        tree_size = len(self._trees.nodes) // self._n_trees
        return Walker(
            router=new_router(self._trees, self._n_features),
            walks=new_walks(WALKS),
            tree_weights=self._weights,
            tree_columns=self._columns,
            n_columns=self.n_columns,
            lists_leaves=self._lists_leaves,
            divisor=self._divisor,
            # A large tree is worth many rows while it is in the cache.
            block_rows=_rows_in_block(2 * tree_size, self._n_features),
            mask_step=0 if skipped is None else skipped.shape[1],
            skipped=_NO_FLAGS if skipped is None else skipped.ravel(),
            rows=scratch(WALKS, np.int32),
            ends=scratch(WALKS, np.int32),
        )


def _rows_in_block(wanted: int, n_features: int) -> int:
    n_rows = min(max(_SMALL_BLOCK, wanted * n_features), _LARGE_BLOCK) // n_features + 1
    return n_rows // WALKS * WALKS or n_rows


def _sparse_rows(X: Any) -> tuple[Floats, Ints, Longs]:
    rows = X.tocsr()
    rows.check_format()
    return rows.data.astype(np.float64), rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
