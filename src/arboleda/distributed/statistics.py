"""The first pass over a table in pieces: what all of its parts must agree on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from dask.task_spec import DataNode
from numpy.typing import NDArray
from sklearn.base import is_classifier

from arboleda.distributed.cluster import Cluster
from arboleda.distributed.pieces import Piece, Pieces
from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.targets import as_numbers, as_targets, find_classes
from arboleda.methods.problem import checked_weights
from arboleda.table.frames import Level
from arboleda.table.notes import Note
from arboleda.table.schema import Schema, sorted_levels


@dataclass(frozen=True, eq=False)
class Tally:
    """The classes of one output, and the weight of each."""

    classes: NDArray[Any]
    weights: Floats


@dataclass(frozen=True, eq=False)
class Survey:
    """Of one piece, or of them all."""

    schema: Schema
    holds_numbers: NDArray[np.bool_]
    """Which columns do. One with no value at all has no type yet."""
    n_bytes: int
    """Of X, encoded."""
    n_outputs: int
    tallies: list[Tally]
    """Empty for a regressor."""


@dataclass(frozen=True, eq=False)
class Census:
    survey: Survey
    lengths: tuple[int, ...]
    notes: list[Note]


def take_census(cluster: Cluster, pieces: Pieces, model: Any, categorical_features: Any) -> Census:
    tasks = pieces.tasks(_survey, DataNode(None, model), DataNode(None, categorical_features))
    total, lengths, notes = None, [], []
    for survey, n_rows, found in cluster.client.gather(cluster.start(pieces.graph | tasks, list(tasks))):
        if survey is not None:
            total = survey if total is None else _merged(total, survey)
        lengths.append(n_rows)
        notes += found
    if total is None:
        raise ValueError("X is empty: it has no rows.")
    return Census(total, tuple(lengths), notes)


def targets_and_weights(piece: Piece, model: Any) -> tuple[NDArray[Any], Floats]:
    """Checked as `fit` checks them, except that every row of one piece may weigh nothing."""
    n_rows, owner = piece.X.shape[0], type(model).__name__
    y = as_targets(piece.y, n_rows, owner, model._takes_several_outputs, warn_of_column=False)
    weights = None if piece.sample_weight is None else np.asarray(piece.sample_weight)
    is_weightless = weights is not None and weights.shape == (n_rows,) and not weights.any()
    return (
        y if is_classifier(model) else as_numbers(y, owner),
        np.zeros(n_rows) if is_weightless else checked_weights(weights, n_rows),
    )


def _survey(
    piece: Piece, _: int, model: Any, categorical_features: Any
) -> tuple[Survey | None, int, Sequence[Note]]:
    if piece.X.shape[0] == piece.y.shape[0] == 0:
        return None, 0, piece.notes
    y, weights = targets_and_weights(piece, model)
    schema, X = Schema.learn(piece.X, categorical_features)
    is_empty = np.zeros(X.shape[1], bool) if hasattr(X, "tocsr") else np.isnan(X).all(axis=0)
    tallies = [_tally(labels, weights) for labels in y.T] if is_classifier(model) else []
    return (
        Survey(schema, ~schema.categorical & ~is_empty, sizeof(X), y.shape[1], tallies),
        len(y),
        piece.notes,
    )


def _tally(labels: NDArray[Any], weights: Floats) -> Tally:
    classes, codes = find_classes(labels)
    return Tally(classes, np.bincount(codes, weights))


def _merged(one: Survey, other: Survey) -> Survey:
    names = one.schema.names
    if (names, one.schema.n_features) != (other.schema.names, other.schema.n_features):
        raise ValueError("The partitions of X do not all have the same columns.")
    schema = Schema(names, tuple(map(_all_levels, one.schema.levels, other.schema.levels)))
    holds_numbers = one.holds_numbers | other.holds_numbers
    for column in np.flatnonzero(holds_numbers & schema.categorical).tolist():
        raise ValueError(
            f"Column {names[column] if names else column!r} holds numbers in some partitions and text in "
            "others. Give it one type, or name it in categorical_features."
        )
    tallies = [
        _tally(np.append(mine.classes, theirs.classes), np.append(mine.weights, theirs.weights))
        for mine, theirs in zip(one.tallies, other.tallies, strict=True)
    ]
    return Survey(schema, holds_numbers, one.n_bytes + other.n_bytes, one.n_outputs, tallies)


def _all_levels(one: tuple[Level, ...] | None, other: tuple[Level, ...] | None) -> tuple[Level, ...] | None:
    if one is None or other is None or one == other:
        return other if one is None else one
    return sorted_levels([*one, *other])
