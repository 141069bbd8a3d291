"""An estimator as JSON, by its record: its `class`, `parameters`, `fitted` fields and `extras`.

Extras are the attributes that a user has set. They and the parameters hold plain values or other estimators.
Trees and bags reach kernels, so they are built only where a record declares them and checks them.
"""

from typing import Any

from arboleda.estimators.interface.fitted_model import ensemble_of
from arboleda.formats.model_file.faults import require
from arboleda.formats.model_file.fields import Field, Record
from arboleda.formats.model_file.migrations import Description, migrate
from arboleda.formats.model_file.records import MODELS, OTHER_LEARNERS, TREES
from arboleda.formats.model_file.tensors import Tensors
from arboleda.formats.model_file.trees import put_trees, take_trees
from arboleda.formats.model_file.values import ValueReader, ValueWriter

STORED_NAMES = {record.cls: name for name, record in MODELS.items()}

_SKLEARN_TREES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
)
"""As the `estimator` of an ensemble these are only settings, so their parameters are all that is kept."""

_SKLEARN_MACHINERY = ("_sk", "_metadata_request")
"""How the attributes start that scikit-learn leaves on an estimator for its own use."""


class Writer(ValueWriter):
    def put_estimator(self, model: Any, prefix: str = "") -> Description:
        """`prefix` leads to the estimator from the outermost one, as in `estimator__`."""
        name = STORED_NAMES[type(model)]
        record, parameters = MODELS[name], model.get_params(deep=False)
        fitted, extras = record.values_of(model), _extras_of(model, record)
        if fitted:
            ensemble_of(model, "A model file")
        # What would not load is not saved.
        _assemble(record, parameters, fitted, extras)
        return {
            "class": f"arboleda.{name}",
            "parameters": self._put_each(parameters, prefix),
            "fitted": self._put_fields(record, fitted, prefix),
            "extras": self._put_each(extras, prefix),
        }

    def put(self, value: Any, name: str) -> Any:
        kind = type(value)
        if kind in STORED_NAMES:
            return {"estimator": self.put_estimator(value, f"{name}__")}
        if kind.__module__ == "sklearn.tree._classes" and kind.__name__ in _SKLEARN_TREES:
            parameters = self._put_each(value.get_params(deep=False), f"{name}__")
            return {"estimator": {"class": f"sklearn.{kind.__name__}", "parameters": parameters}}
        return super().put(value, name)

    def _put_each(self, values: dict[str, Any], prefix: str) -> dict[str, Any]:
        return {name: self.put(value, prefix + name) for name, value in values.items()}

    def _put_fields(self, record: Record, values: dict[str, Any], prefix: str) -> dict[str, Any]:
        return {name: self._put_field(record.fields[name], value, prefix) for name, value in values.items()}

    def _put_field(self, field: Field, value: Any, prefix: str) -> Any:
        if field.type is TREES:
            return put_trees(value, self.tensors)
        if isinstance(field.type, Record) and value is not None:
            return self._put_fields(field.type, field.type.values_of(value), prefix)
        return self.put(value, prefix + field.attribute)


class Reader(ValueReader):
    """It reads a file of any `version`, by migrating each estimator as it reaches it."""

    def __init__(self, tensors: Tensors, version: int) -> None:
        super().__init__(tensors)
        self.version = version

    def take_estimator(self, stored: Description) -> Any:
        stored = migrate(stored, self.version)
        package, _, name = stored["class"].partition(".")
        if package == "sklearn":
            return _sklearn_tree(name, self._take_each(stored["parameters"]))
        require(package == "arboleda" and name in MODELS, "it names an unknown estimator")
        return _assemble(
            MODELS[name],
            self._take_each(stored["parameters"]),
            self._take_fields(MODELS[name], stored["fitted"]),
            self._take_each(stored["extras"]),
        )

    def take(self, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.keys() == {"estimator"}:
            return self.take_estimator(stored["estimator"])
        return super().take(stored)

    def _take_each(self, stored: dict[str, Any]) -> dict[str, Any]:
        return {name: self.take(value) for name, value in stored.items()}

    def _take_fields(self, record: Record, stored: dict[str, Any]) -> dict[str, Any]:
        require(stored.keys() <= record.fields.keys(), "it has an unknown field")
        return {name: self._take_field(record.fields[name], value) for name, value in stored.items()}

    def _take_field(self, field: Field, stored: Any) -> Any:
        if field.type is TREES:
            return take_trees(stored, self.tensors)
        if isinstance(field.type, Record) and stored is not None:
            return field.type.cls(**field.type.by_attribute(self._take_fields(field.type, stored)))
        return self.take(stored)


def _assemble(
    record: Record, parameters: dict[str, Any], fitted: dict[str, Any], extras: dict[str, Any]
) -> Any:
    """The estimator of these parts, checked. `fitted` is empty for one that has not been fitted."""
    model = record.cls(**parameters)
    if fitted:
        vars(model).update(record.by_attribute(fitted))
        record.check(model)
    fault = "an attribute would replace part of the estimator"
    require(not extras.keys() & OTHER_LEARNERS, "it holds more than trees")
    require(not any(hasattr(model, name) for name in extras), fault)
    vars(model).update(extras)
    # Nor may an extra pose as an absent field, or as a cache.
    require(extras.keys() == _extras_of(model, record).keys(), fault)
    return model


def _extras_of(model: Any, record: Record) -> dict[str, Any]:
    declared = record.attributes | model.get_params(deep=False).keys()
    return {
        name: value
        for name, value in model.__getstate__().items()
        if name not in declared and not name.startswith(_SKLEARN_MACHINERY)
    }


def _sklearn_tree(name: str, parameters: dict[str, Any]) -> Any:
    import sklearn.tree

    require(name in _SKLEARN_TREES, "it names an unknown estimator")
    # Another version of scikit-learn may lack a parameter; the fitted trees do not depend on it.
    tree = getattr(sklearn.tree, name)()
    return tree.set_params(**{key: parameters[key] for key in tree.get_params() if key in parameters})
