"""Collect trees as they are grown."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.trees import PARTS, Trees


class TreeBuffer:
    """The first `n_trees` of `storage` are trees. Kernels write the next ones straight after them."""

    def __init__(self, width: int, most_trees: int) -> None:
        self.storage, self.n_trees = Trees.with_room(most_trees, width, 0, 0, 0, 0), 0

    def __getitem__(self, trees: slice) -> Trees:
        """Shares this memory."""
        first, last, _ = trees.indices(self.n_trees)
        return self.storage[first:last]

    def reserve(self, sizes: Sequence[int], growth: float = 2.0) -> None:
        """Make room for this many more items of each of the `PARTS`. An array that must grow, grows ahead."""
        for (starts, names), size in zip(PARTS.items(), sizes, strict=True):
            used = getattr(self.storage, starts).item(self.n_trees) if size else 0
            if used + size > len(getattr(self.storage, names[0])):
                length = int((used + size) * growth)
                larger = {name: _lengthened(getattr(self.storage, name), used, length) for name in names}
                self.storage = replace(self.storage, **larger)

    def add(self, batch: Trees, growth: float = 2.0) -> None:
        self.reserve([getattr(batch, starts).item(-1) for starts in PARTS], growth)
        for starts, names in PARTS.items():
            ends = getattr(self.storage, starts)[self.n_trees : self.n_trees + len(batch) + 1]
            np.add(getattr(batch, starts), ends[0], out=ends)
            for name in names if ends[-1] > ends[0] else ():
                _plain(getattr(self.storage, name))[ends[0] : ends[-1]] = _plain(getattr(batch, name))
        self.n_trees += len(batch)

    def copy(self) -> Trees:
        parts = {}
        for starts, names in PARTS.items():
            parts[starts] = bounds = getattr(self.storage, starts)[: self.n_trees + 1].copy()
            used = bounds.item(-1)
            parts |= {name: _lengthened(getattr(self.storage, name), used, used) for name in names}
        return Trees(**parts)


def join(batches: Iterable[Trees], n_trees: int) -> Trees:
    """Copy batches that hold `n_trees` in all as they arrive, so that each can be freed in turn."""
    buffer = None
    for batch in batches:
        buffer = buffer or TreeBuffer(batch.width, n_trees)
        # Pages that are never written cost nothing, so err on the large side.
        buffer.add(batch, 1.5 * n_trees / (buffer.n_trees + len(batch)))
    assert buffer is not None
    return buffer[:]


def _lengthened(array: NDArray[Any], used: int, length: int) -> NDArray[Any]:
    longer = np.empty((length, *array.shape[1:]), array.dtype)
    if used:
        _plain(longer)[:used] = _plain(array)[:used]
    return longer


def _plain(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy copies records a field at a time, but any other 16-byte items as one block."""
    return array.view(np.complex128) if array.dtype.names else array
