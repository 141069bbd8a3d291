"""The compile options and the cache of machine code."""

import contextlib
import gc
import hashlib
import inspect
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, codegen, compiler, runtime, types

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def entry_point(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = _EngineCache(function)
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


class _EngineCache(caching.NullCache):
    """Numba's disk cache, made to notice a change in any engine file, not just the kernel's own.

    Each variant of a kernel has files to itself, so processes that compile at once cannot mix them up.
    With no writable folder, kernels are compiled and not kept.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _files(self, signature: Any, generator: Any) -> caching.FunctionCache:
        files = caching.FunctionCache(self._function)
        variant = repr((signature, generator.magic_tuple(), numba.config.BOUNDSCHECK, sys.version_info[:2]))
        name = f"{self._function.__name__}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"
        files._cache_file = caching.IndexDataCacheFile(files.cache_path, name, _engine_digest())
        return files

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = None
        with contextlib.suppress(RuntimeError, OSError):
            # The public method first imports all of Numba's compiler, of which cached code needs only this.
            runtime.rtsys.initialize(context)
            found = self._files(signature, context.codegen())._load_overload(signature, context)
        if found is None:
            _announce_compiling()
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(RuntimeError, OSError):
            self._files(signature, result.codegen).save_overload(signature, result)


@cache
def _engine_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _announce_compiling() -> None:
    if multiprocessing.parent_process() is None:
        print("arboleda: compiling for this machine; later runs reuse the result.", file=sys.stderr)
