"""A table as it lies on the cluster: in pieces, each of which a task can make again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from arboleda.distributed.cluster import unique
from arboleda.estimators.common.lazy import is_lazy, row_blocks
from arboleda.files.notes import Note


@dataclass(frozen=True, eq=False)
class Piece:
    """Some rows, as `fit` takes them."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    notes: Sequence[Note] = ()
    """What reading them had to decide."""


@dataclass(frozen=True, eq=False)
class Pieces:
    """A Dask graph, and the key of each `Piece` in it."""

    graph: dict[Any, Any]
    keys: list[Any]

    def tasks(self, function: Callable[..., Any], *arguments: Any) -> dict[Any, Task]:
        """A task for each piece, in order, that calls function(piece, its number, *arguments)."""
        name = unique(function.__name__.strip("_"))
        return {
            (name, index): Task((name, index), function, TaskRef(key), index, *arguments)
            for index, key in enumerate(self.keys)
        }


def pieces_of(X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Pieces:
    """The partitions of a Dask frame or array, each with its share of the other arguments."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns, but has {X.ndim}.")
    if y is None:
        raise ValueError("fit_distributed requires y to be passed, but the target y is None.")
    X = row_blocks(X)
    given = {"y": y, "sample_weight": sample_weight, "groups": groups}
    collections = {"X": X} | {name: _cut_like(X, v, name) for name, v in given.items() if v is not None}
    graph: dict[Any, Any] = {}
    blocks = {}
    for name, collection in collections.items():
        # Optimized apart, X and y would each redo a shuffle that they share, and their rows would not match.
        blocks[name] = list(np.ravel(collection.to_delayed(optimize_graph=False)))
        graph |= blocks[name][0].dask
    label = unique("piece")
    keys = [(label, index) for index in range(X.npartitions)]
    for index, key in enumerate(keys):
        inputs: dict[str, Any] = {name: TaskRef(parts[index].key) for name, parts in blocks.items()}
        graph[key] = Task(key, Piece, **inputs)
    return Pieces(graph, keys)


def _cut_like(X: Any, column: Any, name: str) -> Any:
    """`column` in partitions as long as those of X. Counting rows takes a pass, so it is the last resort."""
    if is_lazy(column):
        column = row_blocks(column)
        own, wanted = _known_lengths(column), _known_lengths(X)
        if column.npartitions == X.npartitions and (own == wanted or None in (own, wanted)):
            return column
        column = _counted(column)
    elif np.ndim(column) == 0:
        raise ValueError(f"{name} must have a value for each row, such as a column of X, not {column!r}.")
    else:
        column = da.from_array(np.asarray(column), chunks=-1, name=False)
    lengths = _known_lengths(X) or dask.compute(*map(dask.delayed(_length), np.ravel(X.to_delayed())))
    if sum(lengths) != len(column):
        raise ValueError(f"X has {sum(lengths)} rows, but {name} has {len(column)}.")
    return column.rechunk({0: tuple(lengths)})


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def _counted(collection: Any) -> da.Array:
    if not isinstance(collection, da.Array):
        return collection.to_dask_array(lengths=True)
    return collection if _known_lengths(collection) else collection.copy().compute_chunk_sizes()


def _length(block: Any) -> int:
    return block.shape[0]
