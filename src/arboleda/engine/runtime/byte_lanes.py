"""Operations on 64 bytes at a time. As in `lanes`, the bodies say what they mean."""

import numpy as np

from arboleda.engine.runtime.arrays import Bytes, Shorts
from arboleda.engine.runtime.compiler import primitive


@primitive
def advance(nodes: Bytes, n: int, node: int, jump: int, ranks: Bytes, shift: int, highest_left: int) -> None:
    """Move the rows that are at a node to its children. It may touch rows up to the next multiple of 64."""
    goes_right = ranks[:n] - np.uint8(shift) > highest_left
    nodes[:n] += ((nodes[:n] == node) * (jump + goes_right)).astype(np.uint8)


@primitive
def find_places(
    places: Shorts,
    n: int,
    bins: Bytes,
    nodes: Shorts,
    start: int,
    width: int,
    slope: int,
    offset: int,
    missing_cell: int,
) -> None:
    """Where rows go in a histogram by cell and node. It may touch rows up to the next multiple of 32."""
    cells = np.where(bins[:n] == 0, missing_cell, 1 + ((bins[:n].astype(np.int64) - 1) * slope + offset >> 8))
    places[:n] = start + cells * width + nodes[:n]
