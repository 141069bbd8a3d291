"""The first pass over a table in pieces: what all of its parts must agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from dask.task_spec import DataNode
from numpy.typing import NDArray

from arboleda.distributed.cluster import Cluster
from arboleda.distributed.pieces import Piece, Pieces
from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.targets import find_classes
from arboleda.estimators.interface.partwise_fit import ClassTotals, PartwiseFit
from arboleda.files.notes import Note
from arboleda.methods.problem import checked_weights
from arboleda.table.levels import Level, sorted_levels
from arboleda.table.schema import Schema


@dataclass(frozen=True, eq=False)
class Statistics:
    """Of one piece, or of them all."""

    schema: Schema
    holds_numbers: NDArray[np.bool_]
    """Which columns do. One with no value at all has no type yet."""
    n_bytes: int
    """Of X, encoded."""
    n_outputs: int
    class_totals: list[ClassTotals]
    """Empty for a regressor."""
    text_columns: set[int]
    """Those that may turn out to spell numbers or dates, once all their levels are known."""


@dataclass(frozen=True, eq=False)
class FirstPass:
    statistics: Statistics
    lengths: tuple[int, ...]
    """The number of rows in each piece."""
    notes: list[Note]

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)


def run_first_pass(cluster: Cluster, pieces: Pieces, fit: PartwiseFit) -> FirstPass:
    tasks = pieces.tasks(_statistics, DataNode(None, fit.for_workers()))
    total, lengths, notes = None, [], []
    for statistics, n_rows, found in cluster.client.gather(cluster.start(pieces.graph | tasks, list(tasks))):
        if statistics is not None:
            total = statistics if total is None else _merged(total, statistics)
        lengths.append(n_rows)
        notes += found
    if total is None:
        raise ValueError("X is empty: it has no rows.")
    schema = total.schema.with_text_read(total.text_columns, sum(lengths))
    return FirstPass(replace(total, schema=schema), tuple(lengths), notes)


def targets_and_weights(piece: Piece, fit: PartwiseFit) -> tuple[NDArray[Any], Floats]:
    """Checked as `fit` checks them, except that every row of one piece may weigh nothing."""
    n_rows = piece.X.shape[0]
    y = fit.checked_targets(piece.y, n_rows)
    weights = None if piece.sample_weight is None else np.asarray(piece.sample_weight)
    is_weightless = weights is not None and weights.shape == (n_rows,) and not weights.any()
    return y, np.zeros(n_rows) if is_weightless else checked_weights(weights, n_rows)


def _statistics(piece: Piece, _: int, fit: PartwiseFit) -> tuple[Statistics | None, int, Sequence[Note]]:
    if piece.X.shape[0] == piece.y.shape[0] == 0:
        return None, 0, piece.notes
    y, weights = targets_and_weights(piece, fit)
    schema, X, text_columns = fit.learn_columns(piece.X)
    is_empty = np.zeros(X.shape[1], bool) if hasattr(X, "tocsr") else np.isnan(X).all(axis=0)
    class_totals = [_class_totals(labels, weights) for labels in y.T] if fit.classifies else []
    holds_numbers = ~schema.categorical & ~is_empty
    statistics = Statistics(schema, holds_numbers, sizeof(X), y.shape[1], class_totals, text_columns)
    return statistics, len(y), piece.notes


def _class_totals(labels: NDArray[Any], weights: Floats) -> ClassTotals:
    classes, codes = find_classes(labels)
    return ClassTotals(classes, np.bincount(codes, weights))


def _merged(one: Statistics, other: Statistics) -> Statistics:
    names = one.schema.names
    if (names, one.schema.n_features) != (other.schema.names, other.schema.n_features):
        raise ValueError("The partitions of X do not all have the same columns.")
    schema = replace(one.schema, levels=tuple(map(_all_levels, one.schema.levels, other.schema.levels)))
    holds_numbers = one.holds_numbers | other.holds_numbers
    for column in np.flatnonzero(holds_numbers & schema.categorical).tolist():
        raise ValueError(
            f"Column {names[column] if names else column!r} holds numbers in some partitions and text in "
            "others. Give it one type, or name it in categorical_features."
        )
    class_totals = [
        _class_totals(np.append(mine.classes, theirs.classes), np.append(mine.weights, theirs.weights))
        for mine, theirs in zip(one.class_totals, other.class_totals, strict=True)
    ]
    n_bytes, text_columns = one.n_bytes + other.n_bytes, one.text_columns | other.text_columns
    return Statistics(schema, holds_numbers, n_bytes, one.n_outputs, class_totals, text_columns)


def _all_levels(one: tuple[Level, ...] | None, other: tuple[Level, ...] | None) -> tuple[Level, ...] | None:
    if one is None or other is None or one == other:
        return other if one is None else one
    return sorted_levels([*one, *other])
