"""The decorators that make a function a kernel, with Numba or without it.

`kernel` is an entry point: Python calls it, it releases the GIL, and its machine code is cached.
`routine` and `inlined` are called by kernels. None of them may allocate or raise.
Without Numba, or with NUMBA_DISABLE_JIT=1, the same functions run interpreted.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import signature
from typing import Any, TypeVar, dataclass_transform, get_type_hints

import numpy as np

from arboleda.engine.runtime.arrays import Layout

COMPILED = os.environ.get("NUMBA_DISABLE_JIT", "0") == "0" and find_spec("numba") is not None

if COMPILED:
    from arboleda.engine.runtime.native import dispatch, structs, vectors

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def kernel(function: Function) -> Function:
    if COMPILED:
        return dispatch.entry_point(function)
    # Machine code wraps and divides by zero in silence, and idle vector lanes rely on that.
    return np.errstate(all="ignore")(function)


def routine(function: Function) -> Function:
    return dispatch.callee(function, inline=False) if COMPILED else function


def inlined(function: Function) -> Function:
    return dispatch.callee(function, inline=True) if COMPILED else function


def switch(interface: Function, cases: Sequence[Callable[..., Any] | None]) -> Function:
    """A callee that runs the case numbered by its first argument. A case of None is never asked for.

    Each case takes, by name, only the arguments of `interface` that it uses.
    """
    names = list(signature(interface).parameters)
    calls = {
        number: (case, [names.index(name) for name in signature(getattr(case, "py_func", case)).parameters])
        for number, case in enumerate(cases)
        if case is not None
    }

    def interpreted(*arguments: Any) -> Any:
        case, places = calls[arguments[0]]
        return case(*(arguments[place] for place in places))

    return dispatch.switch(calls) if COMPILED else interpreted  # type: ignore[return-value]


def primitive(function: Function) -> Function:
    """Compile calls to the LLVM code of the same name in `native`, instead of this body."""
    if COMPILED:
        vectors.register(function)
    return function


@dataclass_transform()
def struct(cls: Class) -> Class:
    """A dataclass of scalars, flat arrays and other structs, which kernels pass by reference.

    In machine code its arrays are bare pointers: they have no length, no negative indices and no
    reference count, and only `array[start:]` slices. A kernel works on a copy of the struct, so it
    reports to Python through arrays and its return value, never through a scalar field.
    """
    hints = get_type_hints(cls, include_extras=True)
    fields = {name: getattr(hint, "__metadata__", [hint])[0] for name, hint in hints.items()}

    layouts = {
        name: (np.dtype(kind.dtype), kind.strides) for name, kind in fields.items() if type(kind) is Layout
    }

    def set_checked(self: object, name: str, value: Any) -> None:
        if name in layouts and (value.dtype, value.strides) != layouts[name]:
            _check_short_array(value, layouts[name][0], f"{cls.__name__}.{name}")
        self.__dict__[name] = value
        self.__dict__.pop("_field_values", None)

    if COMPILED:
        structs.register(cls, fields)
        cls.__setattr__ = set_checked  # type: ignore[assignment]
    return dataclass(eq=False, repr=False)(cls)  # type: ignore[return-value]


def set_numbers(instance: object, **numbers: float) -> None:
    """Set several of a struct's scalar fields, more quickly than one by one."""
    vars(instance).update(numbers)
    vars(instance).pop("_field_values", None)


def _check_short_array(array: np.ndarray, dtype: np.dtype, name: str) -> None:
    """The strides of an array with under two items mean nothing."""
    if array.dtype != dtype or array.shape not in ((0,), (1,)):
        raise TypeError(f"{name} must be a flat array of {dtype}, not {array.dtype} {array.strides}")
