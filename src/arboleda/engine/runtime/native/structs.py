"""Numba types for `compiler.struct`: a pointer to fields on the entry point's stack, and bare arrays.

A named tuple would do the same job, but Numba copies it, at seven words an array, into every call.
With NUMBA_BOUNDSCHECK=1 a bare array also carries its length, and its indices are checked.
"""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from arboleda.engine.runtime.arrays import Layout
from arboleda.engine.runtime.native.dispatch import SCALARS


class Pointer(types.Type):
    def __init__(self, dtype: types.Type, step: int) -> None:
        self.dtype, self.step = dtype, step
        super().__init__(f"Pointer({dtype}, {step})")


class Struct(types.Type):
    def __init__(self, name: str, fields: dict[str, types.Type]) -> None:
        self.fields = fields
        super().__init__(name)


def register(cls: Any, fields: dict[str, Any]) -> None:
    cls._numba_type_ = Struct(
        f"{cls.__module__}.{cls.__name__}", {name: _field_type(kind) for name, kind in fields.items()}
    )
    cls._field_values = cached_property(operator.attrgetter(*fields))
    cls._field_values.__set_name__(cls, "_field_values")
    SCALARS[cls] = cls._numba_type_


def _field_type(kind: Any) -> types.Type:
    if not isinstance(kind, Layout):
        return SCALARS[kind]
    return Pointer(numba.from_dtype(np.dtype(kind.dtype)), kind.step)


_HEADER_WORDS = object.__basicsize__ // np.dtype(np.intp).itemsize
_POINTER = ir.LiteralStructType([cgutils.voidptr_t, cgutils.intp_t][: 2 if numba.config.BOUNDSCHECK else 1])


@register_model(Pointer)
@register_model(Struct)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: types.Type) -> None:
        super().__init__(
            manager, numba_type, _POINTER if isinstance(numba_type, Pointer) else cgutils.voidptr_t
        )


def _field_address(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    fields = builder.bitcast(value, _memory_type(context, struct).as_pointer())
    return cgutils.gep_inbounds(builder, fields, 0, list(struct.fields).index(name))


def _memory_type(context: Any, struct: Struct) -> ir.Type:
    return ir.LiteralStructType([context.get_value_type(field) for field in struct.fields.values()])


@unbox(Struct)
def _unbox_struct(struct: Struct, source: Any, c: Any) -> NativeValue:
    memory = cgutils.alloca_once(c.builder, _memory_type(c.context, struct))
    value = c.builder.bitcast(memory, cgutils.voidptr_t)
    attributes = c.pyapi.object_getattr_string(source, "_field_values")
    with c.builder.if_then(cgutils.is_not_null(c.builder, attributes), likely=True):
        for index, (name, field) in enumerate(struct.fields.items()):
            native = c.unbox(field, c.pyapi.tuple_getitem(attributes, index)).value
            c.builder.store(native, _field_address(c.context, c.builder, struct, value, name))
        c.pyapi.decref(attributes)
    return NativeValue(value, is_error=c.pyapi.c_api_error())


@unbox(Pointer)
def _unbox_pointer(pointer: Pointer, source: Any, c: Any) -> NativeValue:
    # After its object header, an ndarray has the address of its data, its rank, and the address of its shape.
    words = c.builder.bitcast(source, cgutils.voidptr_t.as_pointer())
    data, _, shape = (
        c.builder.load(c.builder.gep(words, [cgutils.intp_t(_HEADER_WORDS + i)])) for i in range(3)
    )
    length = c.builder.load(c.builder.bitcast(shape, cgutils.intp_t.as_pointer()))
    return NativeValue(_make_pointer(c.builder, data, lambda: length))


def _make_pointer(builder: Any, address: Any, length: Callable[[], Any]) -> Any:
    pointer = builder.insert_value(_POINTER(None), builder.bitcast(address, cgutils.voidptr_t), 0)
    return builder.insert_value(pointer, length(), 1) if numba.config.BOUNDSCHECK else pointer


@templates.infer_getattr
class _FieldTypes(templates.AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> types.Type | None:
        return struct.fields.get(name)


@imputils.lower_getattr_generic(Struct)
def _get_field(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    return set_apart(builder.load(_field_address(context, builder, struct, value, name)), f"{struct}.{name}")


@imputils.lower_setattr_generic(Struct)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct, given = signature.args
    value = context.cast(builder, arguments[1], given, struct.fields[name])
    address = _field_address(context, builder, struct, arguments[0], name)
    set_apart(builder.store(value, address), f"{struct}.{name}")


def set_apart(access: Any, kind: str) -> Any:
    """Promise LLVM that a load or store overlaps none of another kind, so that fields stay in registers."""
    describe, offset = access.module.add_metadata, cgutils.intp_t(0)
    memory = describe([kind, describe(["arboleda"]), offset])
    access.set_metadata("tbaa", describe([memory, memory, offset]))
    return access


def item_kind(address: Any) -> str:
    """No struct may hold two views of one memory with different types."""
    item = address.type.pointee
    return str(getattr(item, "element", item))


def load_item(builder: Any, address: Any, align: int | None = None) -> Any:
    return set_apart(builder.load(address, align=align), item_kind(address))


def store_item(builder: Any, value: Any, address: Any, align: int | None = None) -> None:
    set_apart(builder.store(value, address, align=align), item_kind(address))


def item_address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """The address of an item of a Pointer or of a flat Numba array."""
    if isinstance(array_type, types.Array):
        view = context.make_array(array_type)(context, builder, array)
        checked = context.enable_boundscheck
        return cgutils.get_item_pointer(context, builder, array_type, view, [index], boundscheck=checked)
    if numba.config.BOUNDSCHECK:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(array, 1))
    return _unchecked_address(context, builder, array_type, array, index)


def _unchecked_address(context: Any, builder: Any, array_type: Pointer, array: Any, index: Any) -> Any:
    items = builder.bitcast(
        builder.extract_value(array, 0), context.get_data_type(array_type.dtype).as_pointer()
    )
    return builder.gep(items, [builder.mul(index, index.type(array_type.step))], inbounds=True)


@templates.infer_global(operator.getitem)
@templates.infer_global(operator.setitem)
class _ItemTypes(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        pointer, index, *stored = arguments
        if not isinstance(pointer, Pointer):
            return None
        if stored:
            return types.none(pointer, types.intp, pointer.dtype)
        if isinstance(index, types.SliceType):
            return pointer(pointer, index)
        return pointer.dtype(pointer, types.intp)


@lower_builtin(operator.getitem, Pointer, types.intp)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = item_address(context, builder, signature.args[0], *arguments)
    return context.get_data_as_value(builder, signature.return_type, load_item(builder, address))


@lower_builtin(operator.getitem, Pointer, types.SliceType)
def _get_tail(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_helper(builder, signature.args[1], arguments[1]).start
    address = _unchecked_address(context, builder, signature.args[0], arguments[0], start)
    return _make_pointer(builder, address, lambda: builder.sub(builder.extract_value(arguments[0], 1), start))


@lower_builtin(operator.setitem, Pointer, types.intp, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = item_address(context, builder, signature.args[0], *arguments[:2])
    store_item(builder, context.get_value_as_data(builder, signature.args[2], arguments[2]), address)
    return context.get_dummy_value()
