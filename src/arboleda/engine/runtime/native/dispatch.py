"""How kernels and their callees are compiled."""

import contextlib
import gc
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core import cgutils, codegen, compiler, types
from numba.extending import intrinsic

from arboleda.engine.runtime.native.cache import KernelCache

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def entry_point(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = _without_collecting()(dispatcher.compile)
    return dispatcher


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage would take an eighth of its time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def callee(function: Callable[..., Any], inline: bool) -> Any:
    dispatcher = numba.njit(
        forceinline=inline, no_cpython_wrapper=True, pipeline_class=_CalleeCompiler, **OPTIONS
    )(function)
    resolve = dispatcher.get_call_template

    def resolve_as_annotated(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Left alone, Numba compiles a function again for each literal and each width of integer.
        parameters = inspect.signature(function).parameters.values()
        declared = [SCALARS.get(p.annotation, given) for p, given in zip(parameters, arguments, strict=True)]
        return resolve(tuple(declared), keywords)

    dispatcher.get_call_template = resolve_as_annotated
    return dispatcher


def switch(calls: dict[int, tuple[Any, list[int]]]) -> Any:
    """For each number, a callee and the places of its arguments. All must return the same type."""

    @intrinsic
    def choose(typing: Any, *arguments: Any) -> Any:
        callees = {number: types.Dispatcher(callee) for number, (callee, _) in calls.items()}
        signatures = {
            number: typing.resolve_function_type(callees[number], [arguments[at] for at in places], {})
            for number, (_, places) in calls.items()
        }
        [result_type] = {signature.return_type for signature in signatures.values()}

        def emit(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values, end = cgutils.unpack_tuple(builder, packed[0]), builder.append_basic_block()
            result = cgutils.alloca_once(builder, context.get_value_type(result_type))
            blocks = {number: builder.append_basic_block() for number in calls}
            branches = builder.switch(values[0], blocks[min(calls)])
            for number, (_, places) in calls.items():
                branches.add_case(number, blocks[number])
                builder.position_at_end(blocks[number])
                wanted = zip(places, signatures[number].args, strict=True)
                cast = [context.cast(builder, values[at], arguments[at], kind) for at, kind in wanted]
                builder.store(
                    context.get_function(callees[number], signatures[number])(builder, cast), result
                )
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return result_type(types.StarArgTuple.from_types(arguments)), emit

    return choose


class _CalleeLibrary(codegen.JITCodeLibrary):
    """Keeps a callee as LLVM code for its entry points to link.

    Numba would optimise it and emit machine code now, and again in each caller up the chain.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _CalleeCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        super().__init__(typing, target, _CalleeLibrary(target.codegen(), "callee"), *others)
