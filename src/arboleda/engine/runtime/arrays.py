"""Array annotations. On a struct's field they also tell the compiler how the memory is laid out."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    """A flat array whose items lie `step` items apart."""

    dtype: type
    step: int = 1

    @property
    def strides(self) -> tuple[int]:
        return (self.step * np.dtype(self.dtype).itemsize,)


Floats = Annotated[NDArray[np.float64], Layout(np.float64)]
Singles = Annotated[NDArray[np.float32], Layout(np.float32)]
Ints = Annotated[NDArray[np.int32], Layout(np.int32)]
Longs = Annotated[NDArray[np.int64], Layout(np.int64)]
Bits = Annotated[NDArray[np.uint64], Layout(np.uint64)]
Shorts = Annotated[NDArray[np.uint16], Layout(np.uint16)]
Bytes = Annotated[NDArray[np.uint8], Layout(np.uint8)]
Flags = Annotated[NDArray[np.bool_], Layout(np.bool_)]

NODE = np.dtype([("threshold", np.float64), ("feature", np.int32), ("jump", np.int32)])

# The fields of an array of such 16-byte records.
RecordFloats = Annotated[NDArray[np.float64], Layout(np.float64, step=2)]
RecordInts = Annotated[NDArray[np.int32], Layout(np.int32, step=4)]


WORDS_APART = 16
"""Words this far apart share no cache line, nor pair of lines. The fields below are of records this long."""
LongField = Annotated[NDArray[np.int64], Layout(np.int64, step=WORDS_APART)]
FloatField = Annotated[NDArray[np.float64], Layout(np.float64, step=WORDS_APART)]

CELLS_BY_FEATURE = 264
"""How far apart features lie in a histogram that is being filled. At 256, they would share cache sets."""

MOST_FEATURES_AT_ONCE = 16
ROWS_AHEAD = 16

FEATURES_IN_STEP, ROWS_IN_STEP = 4, 1024
"""The symmetric grower fills several features at once, so that one's repeated cell holds up no other."""

MOST_OFFSET = 2**31 - 1
"""Lanes index arrays by 32-bit numbers."""

VECTOR_WIDTH, SORTED_RUN = 8, 16
"""In machine code: how many lanes a vector has, and how many integers are sorted as one value."""


def flat_matrix(X: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
    """The cells, and the steps between rows and between columns. Read-only, so that few variants compile."""
    is_by_column = X.flags.fnc
    cells = X.ravel("F" if is_by_column else "C")
    cells.setflags(write=False)
    return (cells, 1, X.shape[0]) if is_by_column else (cells, X.shape[1], 1)
