"""How `records.py` declares what a file holds: records, their fields, and the types of those."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.formats.model_file.faults import require

Type = Callable[[Any], bool]
"""Whether a value is of the type."""


@dataclass(frozen=True)
class Field:
    attribute: str
    """Its name in Python. Its name in the file is its key in the record."""
    type: "Type | Record"
    check: Callable[..., None] | None = None
    """Given the value and then those of the fields named in `against`, it raises if they do not fit."""
    against: tuple[str, ...] = ()
    may_be_none: bool = False
    may_be_absent: bool = False


@dataclass(frozen=True)
class Record:
    """What a file keeps of the instances of one class."""

    cls: type
    fields: dict[str, Field]

    @property
    def attributes(self) -> set[str]:
        return {field.attribute for field in self.fields.values()}

    def values_of(self, instance: Any) -> dict[str, Any]:
        """The fields that an instance has, by their names in the file."""
        state = vars(instance)
        return {name: state[f.attribute] for name, f in self.fields.items() if f.attribute in state}

    def by_attribute(self, values: dict[str, Any]) -> dict[str, Any]:
        return {self.fields[name].attribute: value for name, value in values.items()}

    def check(self, instance: Any, prefix: str = "") -> None:
        """Every type is checked first, so the checks that follow can rely on them."""
        values = self.values_of(instance)
        for name, field in self.fields.items():
            if name in values:
                _check_type(field, values[name], prefix + name)
            else:
                require(field.may_be_absent, f"its field {prefix}{name} is missing")
        for name, field in self.fields.items():
            if field.check is not None and values.get(name) is not None:
                field.check(values[name], *(values.get(other) for other in field.against))


def _check_type(field: Field, value: Any, name: str) -> None:
    if value is None and field.may_be_none:
        return
    fault = f"its field {name} is malformed"
    if isinstance(field.type, Record):
        require(type(value) is field.type.cls, fault)
        field.type.check(value, f"{name}.")
    else:
        require(field.type(value), fault)


def anything(value: Any) -> bool:
    """For what only informs. No kernel reads it, and a user may have put something else there."""
    return True


def flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def real(value: Any) -> bool:
    return integer(value) or isinstance(value, float | np.floating)


def count(least: int, most: float = np.inf) -> Type:
    return lambda value: integer(value) and least <= value <= most


def exactly(text: str) -> Type:
    return lambda value: type(value) is str and value == text


def instance_of(cls: type) -> Type:
    return lambda value: isinstance(value, cls)


def array(dtype: Any, ndim: int = 1) -> Type:
    return lambda value: (
        type(value) is np.ndarray and np.issubdtype(value.dtype, dtype) and value.ndim == ndim
    )


def list_of(item: Type) -> Type:
    return lambda value: type(value) is list and all(map(item, value))


def pair(first: Type, second: Type) -> Type:
    return lambda value: type(value) is tuple and len(value) == 2 and first(value[0]) and second(value[1])


def either(*types: Type) -> Type:
    return lambda value: any(is_of_type(value) for is_of_type in types)
