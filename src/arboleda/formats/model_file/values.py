"""A model's parameters and fitted attributes as JSON, with their arrays put aside as tensors.

None, booleans, integers, finite floats, text and lists stand for themselves. Anything else is an object
with one key, which says what it is. Only the classes listed here are ever built.
"""

import math
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arboleda
from arboleda.engine.trees import Trees
from arboleda.formats.fitted import OWN_NAMES, SHARED_NAMES, ensemble_of, full_name, is_own
from arboleda.formats.model_file.checks import check_model
from arboleda.formats.model_file.tensors import Inconsistent, Tensors, require
from arboleda.formats.model_file.trees import put_trees, take_trees
from arboleda.methods.bagging import Bag
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.sampling import ColumnSampling, Sampling
from arboleda.table.schema import Schema

_RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Ensemble, Bag, Sampling, ColumnSampling)}
_SKLEARN_TREES = SHARED_NAMES[:4]

_HOLDERS_OF_RECORDS = ("ensemble_", "bag_")
"""Records reach kernels, so they may stand only where `check_model` looks."""

_NOT_STATE = ("_sk", "_metadata_request")
"""How the attributes start that scikit-learn's machinery leaves on an estimator."""

_TWISTER_WORDS = 624
_MOST_TEXT_BYTES = 1 << 30


class Unstorable(ValueError):
    """A value that only pickle could keep."""


def put_estimator(model: Any, tensors: Tensors, prefix: str = "") -> dict[str, Any]:
    parameters = model.get_params(deep=False)
    state = model.__getstate__() if is_own(type(model)) else {}
    attributes = {k: v for k, v in state.items() if k not in parameters and not k.startswith(_NOT_STATE)}
    if attributes:
        ensemble_of(model, "A model file")
        check_model(model)
    return {
        "class": full_name(type(model)),
        "parameters": {name: put(value, tensors, prefix + name) for name, value in parameters.items()},
        "attributes": {name: put(value, tensors, prefix + name) for name, value in attributes.items()},
    }


def put(value: Any, tensors: Tensors, name: str) -> Any:
    """`name` is the parameter or attribute that holds the value."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind in (list, tuple):
        items = [put(item, tensors, name) for item in value]
        return items if kind is list else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[put(part, tensors, name) for part in pair] for pair in value.items()]}
    if kind is range:
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, np.generic):
        return {"scalar": _put_array(np.array(value), tensors, name)}
    if isinstance(value, np.ndarray) or (hasattr(value, "__array__") and np.ndim(value) == 1):
        return _put_array(np.asarray(value), tensors, name)
    if kind is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
        return {"random_state": put(value.get_state(), tensors, name)}
    if kind is Schema:
        return {"schema": value.to_json()}
    is_checked = name.rpartition("__")[2] in _HOLDERS_OF_RECORDS
    if is_checked and kind is Trees:
        return {"trees": put_trees(value, tensors)}
    if is_checked and kind in _RECORDS.values():
        return {kind.__name__: {f.name: put(getattr(value, f.name), tensors, name) for f in fields(value)}}
    if is_own(kind) or (kind.__module__ == "sklearn.tree._classes" and kind.__name__ in _SKLEARN_TREES):
        return {"estimator": put_estimator(value, tensors, f"{name}__")}
    what = f"the function {value.__name__}" if hasattr(value, "__code__") else f"a {full_name(kind)}"
    raise Unstorable(f"A model file cannot hold {name}, which is {what}.")


def take_estimator(stored: dict[str, Any], tensors: Tensors) -> Any:
    package, _, name = stored["class"].partition(".")
    parameters = {key: take(value, tensors) for key, value in stored["parameters"].items()}
    if package == "sklearn" and name in _SKLEARN_TREES:
        import sklearn.tree

        # Another version of scikit-learn may lack a parameter; the fitted trees do not depend on it.
        tree = getattr(sklearn.tree, name)()
        return tree.set_params(**{key: parameters[key] for key in tree.get_params() if key in parameters})
    require(package == "arboleda" and name in OWN_NAMES, "it names an unknown estimator")
    model = getattr(arboleda, name)(**parameters)
    for key, value in stored["attributes"].items():
        require(not hasattr(model, key), "an attribute would replace part of the estimator")
        vars(model)[key] = (_take_record if key in _HOLDERS_OF_RECORDS else take)(value, tensors)
    if stored["attributes"]:
        check_model(model)
    return model


def take(stored: Any, tensors: Tensors) -> Any:
    if isinstance(stored, list):
        return [take(item, tensors) for item in stored]
    if not isinstance(stored, dict):
        return stored
    [(tag, content)] = stored.items()
    match tag:
        case "float":
            return float(content)
        case "tuple":
            return tuple(take(content, tensors))
        case "dict":
            return dict(take(content, tensors))
        case "range":
            return range(*content)
        case "scalar":
            return take(content, tensors)[()]
        case "numbers":
            return tensors.take(content)
        case "labels":
            return _take_labels(content, tensors)
        case "random_state":
            return _random_state(take(content, tensors))
        case "schema":
            return Schema.from_json(content)
        case "estimator":
            return take_estimator(content, tensors)
    raise Inconsistent("it holds an unknown kind of value")


def _take_record(stored: Any, tensors: Tensors) -> Any:
    [(tag, content)] = stored.items() if isinstance(stored, dict) else [(None, stored)]
    if tag == "trees":
        return take_trees(content, tensors)
    if tag in _RECORDS:
        return _RECORDS[tag](**{name: _take_record(value, tensors) for name, value in content.items()})
    return take(stored, tensors)


def _put_array(array: NDArray[Any], tensors: Tensors, name: str) -> dict[str, Any]:
    kind = array.dtype.kind
    if kind in "biuf" and array.itemsize <= 8:
        return {"numbers": tensors.put(array)}
    if kind not in "OUmM":
        raise Unstorable(f"A model file cannot hold {name}, which is an array of {array.dtype}.")
    items = (array.astype(np.int64) if kind in "mM" else array).ravel().tolist()
    return {"labels": {"dtype": array.dtype.str, "shape": array.shape, "items": put(items, tensors, name)}}


def _take_labels(stored: dict[str, Any], tensors: Tensors) -> NDArray[Any]:
    dtype, items = np.dtype(str(stored["dtype"])), take(stored["items"], tensors)
    require(dtype.kind in "OUmM" and dtype.itemsize * len(items) <= _MOST_TEXT_BYTES, "a label is malformed")
    return np.fromiter(items, object, len(items)).astype(dtype).reshape(stored["shape"])


def _random_state(state: Any) -> np.random.RandomState:
    require(0 <= state[2] <= _TWISTER_WORDS, "random_state is malformed")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
