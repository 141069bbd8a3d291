"""The second pass: every piece deals its rows among the parts, so that each part is a random sample."""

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
from arboleda.estimators.common.parallel_ensemble import group_codes
from arboleda.estimators.common.targets import class_codes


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
class Deal:
    model: Any
    """With its columns and classes, but no trees."""
    starts: Longs
    """The number of each piece's first row, and then that of rows in all."""
    n_parts: int
    seed: int


def start_shuffle(cluster: Cluster, pieces: Pieces, deal: Deal) -> list[list[Future]]:
    """For each part, its rows from each piece. Dask keeps on disk what does not fit in memory."""
    shared, name = cluster.share(deal), unique("hand")
    tasks = zip(pieces.tasks(_deal, TaskRef(shared.key)).items(), np.diff(deal.starts), strict=True)
    dealt = {key: task for (key, task), n_rows in tasks if n_rows}
    hands = {
        (name, part, index): Task((name, part, index), getitem, TaskRef(key), part)
        for part in range(deal.n_parts)
        for index, key in enumerate(dealt)
    }
    futures, n = cluster.start(pieces.graph | dealt | hands, list(hands)), len(dealt)
    return [futures[start : start + n] for start in range(0, len(futures), n)]


def _deal(piece: Piece, index: int, deal: Deal) -> list[Rows]:
    numbers = np.arange(*deal.starts[index : index + 2])
    if piece.X.shape[0] != len(numbers):
        raise ValueError("The table changed between two passes over it. Persist it, or save it first.")
    rows = _encoded(piece, numbers, deal)
    # Consecutive turns make the parts equal; a group's rows stay together, or they would leak out of bag.
    turns = (
        np.random.default_rng([deal.seed, index]).permutation(numbers) if rows.groups is None else rows.groups
    )
    parts = turns % deal.n_parts
    hands = np.split(parts.argsort(kind="stable"), np.bincount(parts, minlength=deal.n_parts).cumsum()[:-1])
    return [rows.take(hand) for hand in hands]


def _encoded(piece: Piece, numbers: Longs, deal: Deal) -> Rows:
    model = deal.model
    y, weights = targets_and_weights(piece, model)
    if hasattr(model, "classes_"):
        y = np.array(list(map(class_codes, y.T, model._classes_by_output)), np.int32).T
    X, groups = model.schema_.encode(piece.X), group_codes(piece.groups, len(numbers))
    X = X.tocsr() if hasattr(X, "tocsr") else X
    return Rows(numbers, X, y, weights, None if groups is None else _hashed(groups, deal.seed))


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
