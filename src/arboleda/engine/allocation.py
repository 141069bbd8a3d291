"""Memory for the structs that kernels use as scratch."""

from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

import numpy as np

from arboleda.engine.arrays import Floats

Struct = TypeVar("Struct")

_CACHE_LINE = 64


def blank(cls: type[Struct], size: int, **other_sizes: int) -> Struct:
    """A struct of zeros. Pages that are never touched cost nothing.

    Each array takes an odd number of cache lines: vectors then straddle none, and arrays that are read in
    step do not compete for the same part of the cache.
    """
    instance, places, used = object.__new__(cls), [], 0
    scalars, arrays = _fields_of(cls)  # type: ignore[arg-type]
    for name, dtype in arrays:
        places.append((name, other_sizes.get(name, size), dtype, used))
        used += (places[-1][1] * dtype.itemsize // _CACHE_LINE + 1 | 1) * _CACHE_LINE
    memory = _aligned(np.zeros(used + _CACHE_LINE, np.uint8))
    vars(instance).update(
        scalars, **{name: np.ndarray(n, dtype, memory, at) for name, n, dtype, at in places}
    )
    return instance


def unset(size: int) -> Floats:
    """For sums that each use clears first."""
    return np.ndarray(size, np.float64, _aligned(np.empty(8 * size + _CACHE_LINE, np.uint8)))


def _aligned(memory: np.ndarray) -> np.ndarray:
    return memory[-memory.ctypes.data % _CACHE_LINE :]


@cache
def _fields_of(cls: type) -> tuple[dict[str, Any], list[tuple[str, np.dtype[Any]]]]:
    """Each scalar's zero, and each array's type."""
    kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
    arrays = {
        name: np.dtype(kind.__metadata__[0].dtype)
        for name, kind in kinds.items()
        if hasattr(kind, "__metadata__")
    }
    return {name: kind() for name, kind in kinds.items() if name not in arrays}, list(arrays.items())
