"""A checksum of a matrix that depends on its values alone, not on their type, layout or sparsity.

It is the sum, modulo 2**64, of each cell's bits times a key for its row and a key for its column. Zeros add
nothing and the order of the terms is free, so any storage takes one pass. It catches accidents, not forgery.
"""

from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Bits, Floats
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.threads import spans

_CELLS_AT_ONCE = 1 << 16
_HALF_WORD = np.uint64(32)
_BITS_OF_NAN = np.uint64(0x7FF8 << 48)


def checksum(X: Any) -> int:
    keys = np.random.PCG64(0).random_raw(sum(X.shape)) | np.uint64(1)
    row_keys, column_keys = keys[: X.shape[0]], keys[X.shape[0] :]
    if hasattr(X, "tocoo"):
        entries = (X if X.has_canonical_format else X.tocoo().tocsr()).tocoo(copy=False)
        keys = row_keys[entries.row] * column_keys[entries.col]
        return _sum_block(entries.data, np.ones(1, np.uint64), keys)
    if abs(X.strides[0]) < abs(X.strides[1]):
        X, row_keys, column_keys = X.T, column_keys, row_keys
    blocks = (slice(rows.start, rows.stop) for rows in spans(len(X), max(_CELLS_AT_ONCE // X.shape[1], 1)))
    return sum(_sum_block(X[rows], row_keys[rows], column_keys) for rows in blocks) % 2**64


def _sum_block(cells: Any, row_keys: Bits, column_keys: Bits) -> int:
    flat = np.require(cells, np.float64, ["C", "A"]).reshape(-1)
    flat.flags.writeable = False  # One signature serves memory maps too.
    return int(_keyed_sum(flat, flat.view(np.uint64), row_keys, column_keys))


@kernel
def _keyed_sum(cells: Floats, bits: Bits, row_keys: Bits, column_keys: Bits) -> np.uint64:
    total, width = np.uint64(0), np.uint64(len(column_keys))
    for row in range(len(row_keys)):
        row_sum, start = np.uint64(0), np.uint64(row) * width
        for column in range(width):
            at = start + np.uint64(column)
            cell, word = cells[at], bits[at]
            word = word if cell == cell else _BITS_OF_NAN
            word = word if cell != 0 else np.uint64(0)
            # Products only carry upwards, and a small whole number has nothing but high bits.
            row_sum += (word ^ (word >> _HALF_WORD)) * column_keys[column]
        total += row_sum * row_keys[row]
    return total
