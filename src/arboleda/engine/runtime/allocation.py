"""Memory for the structs that kernels use as scratch."""

import mmap
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import WORDS_APART
from arboleda.engine.runtime.lanes import WIDTH

Struct = TypeVar("Struct")

_CACHE_LINE = 64
_LARGE = 1 << 22


def allocate(cls: type[Struct], size: int = 0, /, **given: Any) -> Struct:
    """A struct with the given fields. An array may be given as its length, and is otherwise `size` long.

    Such arrays are scratch: kernels write them before reading. Other numbers are 0 and structs `unused`.
    Each array takes an odd number of cache lines: vectors then straddle none, and arrays that are read in
    step do not compete for the same part of the cache.
    """
    instance, places, used = object.__new__(cls), [], 0
    empty_fields, arrays = _fields_of(cls)  # type: ignore[arg-type]
    values = vars(instance)
    values.update(empty_fields)
    for name, dtype in arrays:
        n = given.pop(name, size)
        if isinstance(n, np.ndarray):
            setattr(instance, name, n)
        elif n:
            places.append((name, n, dtype, used))
            used += (n * dtype.itemsize // _CACHE_LINE + 1 | 1) * _CACHE_LINE
    values.update(given)
    if places:
        memory = _memory(used)
        for name, n, dtype, start in places:
            values[name] = np.ndarray(n, dtype, memory, start)
    return instance


def records(cls: type[Struct], n: int) -> Struct:
    """A struct whose arrays are the fields of n records of zeros, so that an item's fields share a line."""
    words = zeros(n * WORDS_APART, np.int64)[: n * WORDS_APART]
    instance, arrays = object.__new__(cls), _fields_of(cls)[1]  # type: ignore[arg-type]
    vars(instance).update(
        (name, words[at::WORDS_APART].view(dtype)) for at, (name, dtype) in enumerate(arrays)
    )
    return instance


def unused(cls: type[Struct]) -> Struct:
    """For a stage that a fit does not need. All fits share it, so nothing may write to it."""
    return _unused(cls)  # type: ignore[arg-type]


@cache
def _unused(cls: type) -> Any:
    return allocate(cls)


def scratch(size: int, dtype: type = np.float64) -> NDArray[Any]:
    """With room for a last vector that starts at or before `size`."""
    return _memory((size + 2 * WIDTH) * np.dtype(dtype).itemsize).view(dtype)


def zeros(size: int, dtype: type = np.float64) -> NDArray[Any]:
    """Like `scratch`, for sums that start at zero and for indices that idle lanes follow."""
    return _zero_bytes((size + 2 * WIDTH) * np.dtype(dtype).itemsize).view(dtype)


def _memory(size: int) -> NDArray[np.uint8]:
    """The tests fill this with poison. It is cleared only because tiny floats are slow in idle lanes."""
    return _zero_bytes(size)


def _zero_bytes(size: int) -> NDArray[np.uint8]:
    """Aligned, and free until touched. NumPy would put a large array in pages of megabytes."""
    if size >= _LARGE:
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size]


@cache
def _fields_of(cls: type) -> tuple[dict[str, Any], list[tuple[str, np.dtype[Any]]]]:
    """Each field as a zero, an empty array or an unused struct, and each array's type."""
    kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
    arrays = {
        name: np.dtype(kind.__metadata__[0].dtype)
        for name, kind in kinds.items()
        if hasattr(kind, "__metadata__")
    }
    others = {
        name: _unused(kind) if hasattr(kind, "__dataclass_fields__") else kind()
        for name, kind in kinds.items()
        if name not in arrays
    }
    return {name: np.zeros(0, dtype) for name, dtype in arrays.items()} | others, list(arrays.items())
