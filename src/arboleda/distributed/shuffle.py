"""The second pass: every piece is cut into a shard for each part, so that each part is a random sample."""

from dataclasses import dataclass, fields
from hashlib import blake2b
from operator import getitem
from typing import Any, Self

import numpy as np
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from distributed import Future
from numpy.typing import NDArray

from arboleda.distributed.cluster import Cluster, unique
from arboleda.distributed.pieces import Piece, Pieces
from arboleda.distributed.statistics import targets_and_weights
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.targets import group_codes
from arboleda.estimators.interface.partwise_fit import PartwiseFit


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows. `numbers` are their places in the whole table."""

    numbers: Longs
    X: Any
    y: NDArray[Any]
    """(rows, outputs): numbers or class codes."""
    weights: Floats
    groups: Longs | None

    @classmethod
    def join(cls, *several: Self) -> Self:
        return cls(*(_stacked([getattr(rows, field.name) for rows in several]) for field in fields(cls)))

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(None if v is None else v[rows] for v in vars(self).values()))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.numbers)

    def __sizeof__(self) -> int:
        """Dask spills and places by this."""
        return sum(map(sizeof, vars(self).values()))


@dataclass(frozen=True, eq=False)
class ShufflePlan:
    fit: PartwiseFit
    """It knows the columns and classes."""
    starts: Longs
    """The number of each piece's first row, and then that of rows in all."""
    n_parts: int
    seed: int


def start_shuffle(cluster: Cluster, pieces: Pieces, plan: ShufflePlan) -> list[list[Future]]:
    """For each part, its shard from each piece. Dask keeps on disk what does not fit in memory."""
    shared, name = cluster.share(plan), unique("shard")
    tasks = zip(pieces.tasks(_shards, TaskRef(shared.key)).items(), np.diff(plan.starts), strict=True)
    sharded = {key: task for (key, task), n_rows in tasks if n_rows}
    shards = {
        (name, part, index): Task((name, part, index), getitem, TaskRef(key), part)
        for part in range(plan.n_parts)
        for index, key in enumerate(sharded)
    }
    futures, n = cluster.start(pieces.graph | sharded | shards, list(shards)), len(sharded)
    return [futures[start : start + n] for start in range(0, len(futures), n)]


def _shards(piece: Piece, index: int, plan: ShufflePlan) -> list[Rows]:
    numbers = np.arange(*plan.starts[index : index + 2])
    if piece.X.shape[0] != len(numbers):
        raise ValueError("The table changed between two passes over it. Persist it, or save it first.")
    rows = _encoded(piece, numbers, plan)
    # Consecutive keys make the parts equal; a group's rows stay together, or they would leak out of bag.
    keys = (
        np.random.default_rng([plan.seed, index]).permutation(numbers) if rows.groups is None else rows.groups
    )
    parts = keys % plan.n_parts
    shards = np.split(parts.argsort(kind="stable"), np.bincount(parts, minlength=plan.n_parts).cumsum()[:-1])
    return [rows.take(shard) for shard in shards]


def _encoded(piece: Piece, numbers: Longs, plan: ShufflePlan) -> Rows:
    targets, weights = targets_and_weights(piece, plan.fit)
    X, y = plan.fit.encode(piece.X, targets)
    groups = group_codes(piece.groups, len(numbers))
    X = X.tocsr() if hasattr(X, "tocsr") else X
    return Rows(numbers, X, y, weights, None if groups is None else _hashed(groups, plan.seed))


def _hashed(groups: NDArray[Any], seed: int) -> Longs:
    """A random number for each group, the same in every process and whether a piece holds 7 or 7.0."""
    labels, places = np.unique(groups, return_inverse=True)
    texts = (
        int(label) if isinstance(label, float) and label.is_integer() else label for label in labels.tolist()
    )
    digests = b"".join(blake2b(f"{seed} {text}".encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")[places]


def _stacked(arrays: list[Any]) -> Any:
    if not hasattr(arrays[0], "tocsr"):
        if arrays[0] is None:
            return None
        # By columns, which is how they are ranked.
        shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
        return np.concatenate(arrays, out=np.empty(shape, np.result_type(*{a.dtype for a in arrays}), "F"))
    from scipy.sparse import vstack

    return vstack(arrays, format="csr")
