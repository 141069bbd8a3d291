"""An ONNX graph under construction, written as one writes NumPy: an operator takes values and gives one."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arboleda
from arboleda.formats.optional_imports import from_extra

_ML = "ai.onnx.ml"
_ML_VERSIONS = {"LabelEncoder": 4, "TreeEnsembleRegressor": 4, "TreeEnsemble": 5}
_OPSET, _IR_VERSION = 21, 10
MOST_BYTES = 2**31 - 1
"""Protobuf, which ONNX is written in, reads and writes no larger message."""
_LABEL_BYTES = 128
"""Room for the names and headers around an operator, an attribute, an input or a constant."""


@dataclass(frozen=True)
class Integers:
    """An attribute that ONNX wants as a list of integers, none negative, and not as a tensor."""

    values: NDArray[Any]


class Graph:
    """A value is a name. NumPy arrays and lists given in its place become constants."""

    def __init__(self) -> None:
        self._onnx = from_extra("onnx", "onnx")
        self._model = self._onnx.ModelProto(
            ir_version=_IR_VERSION, producer_name="arboleda", producer_version=arboleda.__version__
        )
        self._graph, self._ml_version = self._model.graph, 0
        self._names: set[str] = set()
        self._n_bytes = 0

    def check_room(self, n_bytes: int) -> None:
        """Refuse the model if it cannot take this much more."""
        if self._n_bytes + n_bytes > MOST_BYTES:
            raise ValueError(
                "to_onnx cannot represent this model: it would pass ONNX's limit of 2 GB. Fit fewer or "
                "smaller trees (n_estimators, min_samples_leaf), or use fewer category levels."
            )

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._count(name)
        self._names.add(name)
        self._graph.input.append(self._described(name, dtype, [width]))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: list[int]) -> None:
        self._graph.output.append(self._described(self.apply("Identity", value, name=name), dtype, shape))

    def apply(self, operator: str, *values: Any, name: str | None = None, **attributes: Any) -> str:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in values]
        self._count(inputs, *attributes.values())
        node = self._graph.node.add(op_type=operator, input=inputs, output=[self._new_name(name or operator)])
        if operator in _ML_VERSIONS:
            node.domain, self._ml_version = _ML, max(self._ml_version, _ML_VERSIONS[operator])
        for key, value in attributes.items():
            if isinstance(value, Integers):
                # The helper would look at the type of each of millions of items.
                integers = value.values.astype(np.int64).tolist()
                node.attribute.add(name=key, type=self._onnx.AttributeProto.INTS, ints=integers)
            else:
                value = self._onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(self._onnx.helper.make_attribute(key, value))
        return node.output[0]

    def cast(self, value: str, dtype: Any) -> str:
        return self.apply("Cast", value, to=self._type(dtype))

    def sort_rows(self, value: str, width: int) -> tuple[str, str]:
        """Each row in rising order, and where its items came from."""
        ordered, order = self.apply("TopK", value, [width], axis=1, largest=0), self._new_name("order")
        self._graph.node[-1].output.append(order)
        return ordered, order

    def finish(self, name: str, metadata: dict[str, str]) -> Any:
        self._count(*metadata.values())
        self._graph.name = name
        self._model.opset_import.add(domain="", version=_OPSET)
        self._model.opset_import.add(domain=_ML, version=self._ml_version)
        self._onnx.helper.set_model_props(self._model, metadata)
        return self._model

    def _count(self, *values: Any) -> None:
        """Called before the values are copied in, which is the slow part."""
        n_bytes = sum(_LABEL_BYTES + _size(value) for value in values)
        self.check_room(n_bytes)
        self._n_bytes += n_bytes

    def _constant(self, value: Any) -> str:
        self._count(np.asarray(value))
        name = self._new_name("constant")
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _new_name(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            name = f"{wanted}_{len(self._names)}" if name == wanted else name + "_"
        self._names.add(name)
        return name

    def _described(self, name: str, dtype: Any, shape: list[int]) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape])

    def _type(self, dtype: Any) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _size(value: Any) -> int:
    """The bytes that Protobuf takes for a value."""
    if isinstance(value, Integers):
        # A tag, and then a byte for each seven bits.
        longer = (np.count_nonzero(value.values >= 1 << bits) for bits in (7, 14, 21, 28))
        return 2 * len(value.values) + int(sum(longer))
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return value.nbytes
    if isinstance(value, np.ndarray | list):
        return sum(_size(item) * count for item, count in Counter(value).items())
    if isinstance(value, str | bytes):
        # A tag, the length, and the text.
        length = len(value.encode() if isinstance(value, str) else value)
        return 2 + length.bit_length() // 7 + length
    return 0
