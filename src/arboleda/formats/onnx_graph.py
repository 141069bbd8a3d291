"""An ONNX graph under construction, written as one writes NumPy: an operator takes values and gives one."""

from typing import Any

import numpy as np

import arboleda
from arboleda.formats.fitted import from_extra

_ML = "ai.onnx.ml"
_ML_VERSIONS = {"LabelEncoder": 4, "TreeEnsembleRegressor": 4, "TreeEnsemble": 5}
_OPSET, _IR_VERSION = 21, 10


class Graph:
    """A value is a name. NumPy arrays and lists given in its place become constants."""

    def __init__(self) -> None:
        self._onnx = from_extra("onnx", "onnx")
        self._model = self._onnx.ModelProto(
            ir_version=_IR_VERSION, producer_name="arboleda", producer_version=arboleda.__version__
        )
        self._graph, self._ml_version = self._model.graph, 0
        self._names: set[str] = set()

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._names.add(name)
        self._graph.input.append(self._described(name, dtype, [width]))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: list[int]) -> None:
        self._graph.output.append(self._described(self.apply("Identity", value, name=name), dtype, shape))

    def apply(self, operator: str, *values: Any, name: str | None = None, **attributes: Any) -> str:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in values]
        node = self._graph.node.add(op_type=operator, input=inputs, output=[self._new_name(name or operator)])
        if operator in _ML_VERSIONS:
            node.domain, self._ml_version = _ML, max(self._ml_version, _ML_VERSIONS[operator])
        for key, value in attributes.items():
            if isinstance(value, list) and type(value[0]) is int:
                # The helper would look at the type of each of millions of items.
                node.attribute.add(name=key, type=self._onnx.AttributeProto.INTS, ints=value)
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
        self._graph.name = name
        self._model.opset_import.add(domain="", version=_OPSET)
        self._model.opset_import.add(domain=_ML, version=self._ml_version)
        self._onnx.helper.set_model_props(self._model, metadata)
        return self._model

    def _constant(self, value: Any) -> str:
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
