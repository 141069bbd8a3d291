"""Memory for the structs that kernels use as scratch."""

import mmap
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

import numpy as np

from arboleda.engine.arrays import Floats

Struct = TypeVar("Struct")

_CACHE_LINE = 64
_LARGE = 1 << 22


def blank(cls: type[Struct], size: int, **other_sizes: int) -> Struct:
    """A struct of zeros. Pages that are never touched cost nothing.

    Each array takes an odd number of cache lines: vectors then straddle none, and arrays that are read in
    step do not compete for the same part of the cache.
    """
    instance, places, used = object.__new__(cls), [], 0
    empty_fields, arrays = _fields_of(cls)  # type: ignore[arg-type]
    values = vars(instance)
    values.update(empty_fields)
    for name, dtype in arrays:
        if n := other_sizes.get(name, size):
            places.append((name, n, dtype, used))
            used += (n * dtype.itemsize // _CACHE_LINE + 1 | 1) * _CACHE_LINE
    if places:
        memory = _memory(used, np.zeros)
        for name, n, dtype, start in places:
            values[name] = np.ndarray(n, dtype, memory, start)
    return instance


def unset(size: int) -> Floats:
    """For sums that each use clears first."""
    return np.ndarray(size, np.float64, _memory(8 * size, np.empty))


def _memory(size: int, allocate: Callable[..., Any]) -> Any:
    """Aligned bytes. NumPy puts large arrays in huge pages, where touching one item would cost megabytes."""
    if size >= _LARGE:
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    memory = allocate(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :]


@cache
def _fields_of(cls: type) -> tuple[dict[str, Any], list[tuple[str, np.dtype[Any]]]]:
    """Each field as a zero or an empty array, and each array's type."""
    kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
    arrays = {
        name: np.dtype(kind.__metadata__[0].dtype)
        for name, kind in kinds.items()
        if hasattr(kind, "__metadata__")
    }
    empty_fields = {name: np.zeros(0, arrays[name]) if name in arrays else kinds[name]() for name in kinds}
    return empty_fields, list(arrays.items())
