"""How an estimator declares what a fit gives it.

A fresh fit forgets these attributes and no others, as a user's subclass may set its own before calling it.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")


class fitted(Generic[Value]):
    """A plain attribute that is absent until a fit sets it. Pickles hold it under its name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type | None = None) -> Value:
        # Python looks in the instance first, so this is reached only if nothing was set.
        if model is None:
            return cast(Value, self)
        raise AttributeError(f"{type(model).__name__!r} object has no attribute {self._name!r}")


class derived(Generic[Value]):
    """A property that can be assigned over, as `validate_data` does when a subclass calls it."""

    def __init__(self, get: Callable[[Any], Value]) -> None:
        self._get, self.__doc__ = get, get.__doc__

    def __get__(self, model: Any, owner: type | None = None) -> Value:
        return cast(Value, self) if model is None else self._get(model)


def unfitted_state(model: Any) -> dict[str, Any]:
    """The model's attributes, less those that its class declares as `fitted` or `derived`."""
    return {
        name: value
        for name, value in vars(model).items()
        if not (name.endswith("_") and isinstance(getattr(type(model), name, None), fitted | derived))
    }
