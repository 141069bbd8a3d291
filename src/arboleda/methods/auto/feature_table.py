"""Everything that the symmetric trees of one fit may split on, as bins."""

from typing import Any, NamedTuple

import numpy as np

from arboleda.engine.data.binned_table import dense_bins
from arboleda.engine.data.quantile_bins import bin_columns
from arboleda.engine.runtime.arrays import ROWS_IN_STEP, Bytes, Flags, Floats, Longs
from arboleda.engine.symmetric.features import Features
from arboleda.methods.auto.derivations import training_values, with_latest_merged
from arboleda.methods.auto.encoding import MOST_BINS, CategoryEncoder, Encoding, numeric_targets
from arboleda.methods.auto.folds import Fold, Folds, Structure
from arboleda.methods.derived import Derivation, Operation
from arboleda.methods.problem import Problem

_PAIR_SHARE = 0.3
"""How often a pair of columns is tried at first, against a column of X."""


class Block(NamedTuple):
    """Some features. The arrays are as in `Features`."""

    bins: Bytes
    n_bins: Longs
    has_missing: Flags
    columns: Longs
    edges: Floats
    """As (features, bins)."""
    shares: Floats


class FeatureTable:
    """Numbers are binned once. Categories are encoded for each fold, from its training rows alone."""

    def __init__(
        self, problem: Problem, structure: Structure, folds: Folds, seed: int, n_threads: int
    ) -> None:
        self.derivations: dict[Derivation, int] = {}
        """Every derived column so far, with the number that trees know it by."""
        self._problem, self._monotonic, self._n_threads = problem, structure.monotonic, n_threads
        X, n_columns = with_latest_merged(problem.X, structure.dates), problem.X.shape[1]
        is_category = np.zeros(n_columns, np.bool_) if problem.categorical is None else problem.categorical
        targets = (
            numeric_targets(problem, np.random.default_rng(seed)) if is_category.any() else problem.targets
        )
        self._encoders = {
            column: CategoryEncoder(X[:, column], targets, problem.weights, folds)
            for column in np.flatnonzero(is_category).tolist()
        }
        numbers = np.flatnonzero(~is_category)
        self._shared = [
            self._bin_numbers(X[:, numbers] if self._encoders else X, numbers, np.ones(len(numbers))),
            self._look_up(
                [(c, one) for c, encoder in self._encoders.items() for one in encoder.for_all_folds()]
            ),
        ]
        self._by_fold: dict[bytes, Block] = {}

    def derive(self, derivations: list[Derivation]) -> list[Block]:
        if not derivations:
            return []
        shares = np.array([1.0 if one.first == one.second else _PAIR_SHARE for one in derivations])
        columns = np.array([self._number(one) for one in derivations])
        return [self._bin_numbers(training_values(self._problem.X, derivations), columns, shares)]

    def blocks_for(self, fold: Fold) -> list[Block]:
        key = fold.is_training_part.tobytes()
        if key not in self._by_fold:
            encoders = self._encoders.items()
            encodings = [
                (c, one) for c, encoder in encoders for one in encoder.for_fold(fold.is_training_part)
            ]
            self._by_fold[key] = self._look_up(encodings)
        return [*self._shared, self._by_fold[key]]

    def features(self, blocks: list[Block], fold: Fold) -> Features:
        """With the fold's rows in its order, and each feature's share in place of its chance."""
        rows = np.append(fold.training, fold.held_out)
        n_bins, has_missing, columns, edges, shares = (
            np.concatenate(arrays) for arrays in list(zip(*blocks, strict=True))[1:]
        )
        bins, filled = np.zeros(len(columns) * len(rows) + ROWS_IN_STEP, np.uint8), 0
        for block in blocks:
            own = bins[filled * len(rows) :][: len(block.bins) * len(rows)]
            block.bins.take(rows, axis=1, out=own.reshape(-1, len(rows)), mode="clip")
            filled += len(block.bins)
        return Features(
            n_features=len(columns),
            n_training=len(fold.training),
            n_rows=len(rows),
            bins=bins,
            n_bins=n_bins,
            has_missing=has_missing,
            columns=columns,
            edge_starts=np.arange(len(columns), dtype=np.int64) * MOST_BINS,
            edges=edges.ravel(),
            monotonic=np.append(self._monotonic, 0)[np.minimum(columns, len(self._monotonic))],
            chances=shares,
            gains=np.zeros(len(columns)),
        )

    def _number(self, derivation: Derivation) -> int:
        return self.derivations.setdefault(derivation, self._problem.X.shape[1] + len(self.derivations))

    def _bin_numbers(self, X: Any, columns: Longs, shares: Floats) -> Block:
        if not len(columns):
            return self._look_up([])
        n_rows = X.shape[0]
        bins = bin_columns(X, np.ones(n_rows, np.bool_), MOST_BINS, 1, self._n_threads)
        # A constant column stands in if there is no other, so that a tree has something to try.
        kept = np.flatnonzero(bins.n_uncommon) if bins.n_uncommon.any() else np.zeros(1, np.int64)
        by_feature = dense_bins(bins, kept, n_rows)
        edges = bins.edges.take(bins.edge_starts[kept, None] + np.arange(MOST_BINS), mode="clip")
        return Block(
            by_feature, bins.n_bins[kept], by_feature.min(axis=1) == 0, columns[kept], edges, shares[kept]
        )

    def _look_up(self, encodings: list[tuple[int, Encoding]]) -> Block:
        """The value of such a column is its bin."""
        n = len(encodings)
        lookups = [Derivation(Operation.LOOKUP, c, c, table=one.of_level.tobytes()) for c, one in encodings]
        bins = np.array([one.of_row for _, one in encodings], np.uint8).reshape(n, self._problem.n_rows)
        return Block(
            bins=bins,
            n_bins=bins.max(axis=1, initial=1).astype(np.int64),
            has_missing=np.zeros(n, np.bool_),
            columns=np.array(list(map(self._number, lookups)), np.int64),
            edges=np.broadcast_to(np.arange(MOST_BINS) + 1.5, (n, MOST_BINS)),
            shares=np.ones(n),
        )
