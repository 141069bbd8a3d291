"""Plain values as JSON, with their arrays put aside as tensors.

None, booleans, integers, finite floats, text and lists stand for themselves. Anything else is an object
with one key, which says what it is. Only the classes named here are ever built.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.formats.model_file.faults import Inconsistent, Unstorable, require
from arboleda.formats.model_file.tensors import Tensors
from arboleda.table.schema import Schema

_TWISTER_WORDS = 624
_MOST_TEXT_BYTES = 1 << 30


class ValueWriter:
    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors

    def put(self, value: Any, name: str) -> Any:
        """`name` is the parameter or attribute that holds the value, for an error's message."""
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind in (list, tuple):
            items = [self.put(item, name) for item in value]
            return items if kind is list else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": [[self.put(part, name) for part in pair] for pair in value.items()]}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if isinstance(value, np.generic):
            return {"scalar": self._put_array(np.array(value), name)}
        if isinstance(value, np.ndarray) or (hasattr(value, "__array__") and np.ndim(value) == 1):
            return self._put_array(np.asarray(value), name)
        if kind is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
            return {"random_state": self.put(value.get_state(), name)}
        if kind is Schema:
            return {"schema": value.to_json()}
        what = f"the function {value.__name__}" if hasattr(value, "__code__") else f"a {_full_name(kind)}"
        raise Unstorable(f"A model file cannot hold {name}, which is {what}.")

    def _put_array(self, array: NDArray[Any], name: str) -> dict[str, Any]:
        kind = array.dtype.kind
        if kind in "biuf" and array.itemsize <= 8:
            return {"numbers": self.tensors.put(array)}
        if kind not in "OUmM":
            raise Unstorable(f"A model file cannot hold {name}, which is an array of {array.dtype}.")
        items = (array.astype(np.int64) if kind in "mM" else array).ravel().tolist()
        return {"labels": {"dtype": array.dtype.str, "shape": array.shape, "items": self.put(items, name)}}


class ValueReader:
    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors

    def take(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.take(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        [(tag, content)] = stored.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.take(content))
            case "dict":
                return dict(self.take(content))
            case "range":
                return range(*content)
            case "scalar":
                return self.take(content)[()]
            case "numbers":
                return self.tensors.take(content)
            case "labels":
                return _labels(self.take(content["items"]), np.dtype(str(content["dtype"])), content["shape"])
            case "random_state":
                return _random_state(self.take(content))
            case "schema":
                return Schema.from_json(content)
        raise Inconsistent("it holds an unknown kind of value")


def _labels(items: list[Any], dtype: np.dtype[Any], shape: list[int]) -> NDArray[Any]:
    require(dtype.kind in "OUmM" and dtype.itemsize * len(items) <= _MOST_TEXT_BYTES, "a label is malformed")
    return np.fromiter(items, object, len(items)).astype(dtype).reshape(shape)


def _random_state(state: Any) -> np.random.RandomState:
    require(0 <= state[2] <= _TWISTER_WORDS, "random_state is malformed")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _full_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}".removeprefix("builtins.")
