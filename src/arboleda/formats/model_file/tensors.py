"""Arrays as safetensors, in as few bytes as bring back every bit.

An array's items take one of four forms, which nest:

- {"plain": name}: a tensor of the narrowest type that holds them exactly;
- {"bits": name}: booleans, eight to a byte;
- {"nonzero": form, "values": form}: which items are not zero, and those items;
- {"table": name, "index": form}: the distinct items, and which of them each item is.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.formats.model_file.faults import require

Form = dict[str, Any]

_FEW_ITEMS = 256
"""Fewer than these cannot pay for a second tensor's entry in the header."""

_SHORT_TABLE = 1 << 16


class Tensors:
    """The tensors of one file. Each is taken only once, so a file cannot ask for much more than its size."""

    def __init__(self, by_name: dict[str, NDArray[Any]] | None = None) -> None:
        self.by_name = {} if by_name is None else by_name

    def put(self, array: NDArray[Any], longest_table: int = _SHORT_TABLE) -> Form:
        """Store booleans or numbers. A long table saves space, but is slow to build."""
        items = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
        return {"dtype": items.dtype.name, "shape": list(array.shape), **self._put(items, longest_table)}

    def take(self, form: Form) -> NDArray[Any]:
        dtype, shape = np.dtype(str(form["dtype"])), form["shape"]
        require(dtype.kind in "biuf" and dtype.isnative, "an array is not of numbers")
        require(all(type(n) is int and n >= 0 for n in shape), "an array has an impossible shape")
        return self._take(form, math.prod(shape)).astype(dtype, copy=False).reshape(shape)

    def _put(self, items: NDArray[Any], longest_table: int) -> Form:
        if items.dtype == np.bool_:
            return {"bits": self._add(np.packbits(items))}
        items = _narrowest(items)
        if len(items) > _FEW_ITEMS:
            bits = _bits(items)
            if (len(items) - np.count_nonzero(bits)) * items.itemsize > len(items) / 4:
                nonzero = bits != 0
                return {"nonzero": self._put(nonzero, 0), "values": self._put(items[nonzero], longest_table)}
            if (table := _table(bits, longest_table)) is not None:
                index = np.searchsorted(table, bits)
                return {"table": self._add(table.view(items.dtype)), "index": self._put(index, 0)}
        return {"plain": self._add(items)}

    def _take(self, form: Form, size: int) -> NDArray[Any]:
        if "bits" in form:
            return np.unpackbits(self._remove(form["bits"], -(-size // 8)), count=size).view(np.bool_)
        if "nonzero" in form:
            places = np.flatnonzero(self._take(form["nonzero"], size))
            values = self._take(form["values"], len(places))
            items = np.zeros(size, values.dtype)
            items[places] = values
            return items
        if "table" in form:
            return self.by_name.pop(form["table"]).take(self._take(form["index"], size))
        return self._remove(form["plain"], size)

    def _add(self, tensor: NDArray[Any]) -> str:
        name = str(len(self.by_name))
        self.by_name[name] = tensor
        return name

    def _remove(self, name: str, size: int) -> NDArray[Any]:
        tensor = self.by_name.pop(name)
        require(tensor.shape == (size,), "an array has the wrong length")
        return tensor


def _bits(items: NDArray[Any]) -> NDArray[Any]:
    """Comparing these tells 0 from -0, and finds NaN equal to itself."""
    return items.view(f"u{items.itemsize}")


def _narrowest(items: NDArray[Any]) -> NDArray[Any]:
    if len(items) == 0:
        return items
    low, high = items.min().item(), items.max().item()
    whole: list[Any] = [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32]
    candidates = [kind for kind in whole if np.iinfo(kind).min <= low <= high <= np.iinfo(kind).max]
    if items.dtype.kind != "f":
        return items.astype(candidates[0], copy=False) if candidates else items
    for kind in [*candidates[:1], np.float32]:
        if (
            np.dtype(kind).itemsize < items.itemsize
            and _fits(items[:_FEW_ITEMS], kind)
            and _fits(items, kind)
        ):
            return items.astype(kind)
    return items


def _fits(items: NDArray[Any], kind: Any) -> bool:
    with np.errstate(all="ignore"):
        return np.array_equal(_bits(items.astype(kind).astype(items.dtype)), _bits(items))


def _table(bits: NDArray[Any], longest: int) -> NDArray[Any] | None:
    """The distinct items, if listing them saves a fifth of the space."""
    if longest == 0 or bits.itemsize == 1:
        return None
    if len(bits) > 4 * longest and len(_distinct(bits[: 2 * longest])) > longest:
        return None
    table = _distinct(bits)
    size = table.nbytes + len(bits) * np.min_scalar_type(len(table) - 1).itemsize
    return table if len(table) <= longest and size < 0.8 * bits.nbytes else None


def _distinct(bits: NDArray[Any]) -> NDArray[Any]:
    # Many times faster than np.unique, which hashes integers.
    ordered = np.sort(bits)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]
