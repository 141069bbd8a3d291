"""Answering from one fit while another thread fits the same estimator again.

A fit never changes the dictionary that holds a model's state: it replaces it, in one step. So a call that
holds on to that dictionary sees the old model or the new one, and needs no lock.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Model = TypeVar("Model")
Method = TypeVar("Method", bound=Callable[..., Any])


def snapshot(model: Model) -> Model:
    """The model as it is now, which a later fit leaves alone. Nothing is copied."""
    twin = object.__new__(type(model))
    twin.__dict__ = model.__dict__
    return twin


def on_snapshot(method: Method) -> Method:
    """For a method or property that reads the fitted state more than once."""

    @wraps(method)
    def answer(self: Any, *arguments: Any, **options: Any) -> Any:
        return method(snapshot(self), *arguments, **options)

    return answer  # type: ignore[return-value]
