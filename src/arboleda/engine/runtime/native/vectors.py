"""Numba's types for `lanes`, and for each operation what it takes and gives."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from arboleda.engine.runtime.native.arithmetic import WIDTH
from arboleda.engine.runtime.native.concurrency import Emitter


class Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), WIDTH))


FLOATS, INTS, MASK = Vector(types.float64), Vector(types.int32), Vector(types.boolean)
LONGS = Vector(types.int64)


def _lanes_of(array: Any) -> Vector:
    """Flags are bytes in memory, and stay so."""
    return Vector(types.uint8 if array.dtype == types.boolean else array.dtype)


def _common(*operands: types.Type) -> tuple[Any, ...]:
    """The lanes that the operands share, then each operand's type, with scalars cast to suit."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    shared = vectors[0] if vectors else FLOATS if isinstance(operands[0], types.Float) else INTS
    return shared, *(shared if isinstance(operand, Vector) else shared.dtype for operand in operands)


_NONE, _LONG = types.none, types.int64


def _widened(given: types.Type) -> types.Type:
    return _LONG if isinstance(given, types.Integer) else given


# From the argument types, the result type and the types to cast the arguments to.
# An operation that is not listed takes lanes and gives the same kind.
_SIGNATURES_BY_NAMES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "each each_vector": lambda n: (types.range_state64_type, _LONG),
    "bit_length first_bit": lambda number: (_LONG, _LONG),
    "numbered": lambda start: (INTS, types.int32),
    "load": lambda array, start: (_lanes_of(array), array, _LONG),
    "load_pairs": lambda array, start: (types.UniTuple(FLOATS, 2), array, _LONG),
    "store": lambda array, *_: (_NONE, array, _LONG, Vector(array.dtype)),
    "append append_exactly": lambda array, *_: (_NONE, array, _LONG, Vector(array.dtype), MASK),
    "gather": lambda array, indices: (_lanes_of(array), array, INTS),
    "gather_listed": lambda array, indices, start: (_lanes_of(array), array, indices, _LONG),
    "gather_records": lambda *given: (types.Tuple([FLOATS, INTS, INTS]), *given[:2], _LONG),
    "read_bytes": lambda array, start, size: (_LONG, array, _LONG, _LONG),
    "gather_bytes": lambda array, step, size, indices: (INTS, array, _LONG, _LONG, indices),
    "prefetch sort_run sort_bitonic_run": lambda array, start: (_NONE, array, _LONG),
    "exchange_runs": lambda items, *_: (_NONE, items, _LONG, _LONG, types.boolean),
    "add_at add_pairs_at": lambda *given: (_NONE, *given[:-1], _LONG),
    "add_same_at add_pair_at": lambda array, indices, n, *added: (_NONE, array, indices, _LONG, *added),
    "where": lambda condition, yes, no: (_common(yes, no)[0], MASK, *_common(yes, no)[1:]),
    "is_nan": lambda values: (MASK, FLOATS),
    "as_ints": lambda values: (INTS, values),
    "as_floats": lambda values: (FLOATS, values),
    "as_mask": lambda bits: (MASK, _LONG),
    "count as_bits": lambda condition: (_LONG, MASK),
    "round_to_longs": lambda values: (LONGS, FLOATS),
    "high_bits_as_floats": lambda words, shift: (FLOATS, LONGS, _LONG),
    "look_up_flags": lambda *given: (MASK, *map(_widened, given)),
    "long_zeros": lambda: (LONGS,),
    "store_pairs": lambda array, start, *halves: (_NONE, array, _LONG, *halves),
    "advance find_places add_rows add_in_step add_to_cells": lambda *given: (_NONE, *map(_widened, given)),
    "atomic_store atomic_add offer_core": lambda *given: (_NONE, *map(_widened, given)),
    "atomic_load atomic_raise": lambda *given: (_LONG, *map(_widened, given)),
    "total smallest largest": lambda values: (values.dtype, values),
}
SIGNATURES = {name: typer for names, typer in _SIGNATURES_BY_NAMES.items() for name in names.split()}


def register(function: Callable[..., Any]) -> None:
    name = function.__name__
    _declare(function, SIGNATURES.get(name, _common), name, [(types.VarArg(types.Any),)])


def _declare(function: Any, typer: Any, method: str, patterns: list[Any], *leading: str) -> None:
    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if leading and not any(isinstance(argument, Vector) for argument in arguments):
                return None
            return templates.signature(*typer(*arguments))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = getattr(Emitter(context, builder, signature.args), method)(*leading, *arguments)
        return context.get_dummy_value() if result is None else result

    templates.infer_global(function, types.Function(Template))
    for pattern in patterns:
        lower_builtin(function, *pattern)(emit)


def _declare_operators() -> None:
    patterns = [(Vector, Vector), (Vector, types.Number), (Vector, types.Boolean), (types.Number, Vector)]
    arithmetic = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
    for name, instruction in (
        arithmetic | {"and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}
    ).items():
        _declare(getattr(operator, name), _common, "combine", patterns, instruction)
    for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        _declare(
            getattr(operator, name), lambda *pair: (MASK, *_common(*pair)[1:]), "compare", patterns, symbol
        )


_declare_operators()
