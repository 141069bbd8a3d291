"""Constraints that name their columns, as the engine takes them: by position."""

from numbers import Integral
from typing import Any

from arboleda.table.schema import Schema


def monotonic_by_position(constraints: Any, schema: Schema) -> Any:
    if not isinstance(constraints, dict):
        return constraints
    directions: dict[int, int] = {}
    for column, direction in constraints.items():
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst[{column!r}] must be either -1, 0 or 1. Got {direction!r}.")
        position = _position(column, schema, "monotonic_cst")
        if directions.setdefault(position, int(direction)) != direction:
            raise ValueError(f"monotonic_cst gives the column {column!r} two directions.")
    return [directions.get(position, 0) for position in range(schema.n_features)]


def interactions_by_position(constraints: Any, schema: Schema) -> Any:
    if constraints is None or isinstance(constraints, str):
        return constraints
    if any(isinstance(group, str) or not hasattr(group, "__iter__") for group in constraints):
        raise ValueError(
            f"Interaction constraints must be a sequence of tuples or lists, got: {constraints!r}."
        )
    return [[_position(column, schema, "interaction_cst") for column in group] for group in constraints]


def _position(column: Any, schema: Schema, parameter: str) -> int:
    if isinstance(column, Integral) and 0 <= int(column) < schema.n_features:
        return int(column)
    if not isinstance(column, str):
        raise ValueError(
            f"{parameter} takes names of columns, or positions from 0 to {schema.n_features - 1}, "
            f"and {column!r} is neither."
        )
    if schema.names is None:
        raise ValueError(f"{parameter} names the column {column!r}, but X has no column names.")
    if column not in schema.names:
        raise ValueError(f"{parameter} names the column {column!r}, but X has no such column.")
    return schema.names.index(column)
