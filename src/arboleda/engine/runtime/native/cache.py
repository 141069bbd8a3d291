"""Keep kernels' machine code on disk, a file for each variant.

Numba's own cache does not notice a change in a kernel's callees, trusts a damaged file, and ignores a folder
that it cannot write to.
"""

import contextlib
import hashlib
import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, runtime, serialize
from numba.misc.appdirs import user_cache_dir

from arboleda import engine

_ENGINE = Path(engine.__file__).parent
_DIGEST_SIZE = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    """A file is a digest and then the code. If the two disagree, the kernel is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if digest == self._digest(name, code):
                # Numba would first import all of its compiler, of which cached code needs only this.
                runtime.rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """With no writable folder, or a full disk, the code is not kept."""
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__name__} holds addresses of this process, so cannot be kept.")
        name, code = self._file_name(signature, result.codegen), serialize.dumps(result._reduce())
        draft = _folders()[-1] / f"{name}.{uuid4().hex[:8]}"
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(self._digest(name, code) + code)
                draft.replace(draft.with_name(name))
            finally:
                draft.unlink(missing_ok=True)

    def _file_name(self, signature: Any, generator: Any) -> str:
        # The suffix names Python's version and ABI, such as cpython-314t.
        platform = generator.magic_tuple(), EXTENSION_SUFFIXES[0]
        versions = numba.__version__, llvmlite.__version__, np.__version__
        variant = repr((self._function.__module__, signature, platform, versions, numba.config.BOUNDSCHECK))
        return f"{self._function.__name__}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.kernel"

    def _digest(self, name: str, code: bytes) -> bytes:
        source = _engine_digest() + self._function.__code__.co_code
        return hashlib.sha256(source + name.encode() + code).digest()


@cache
def _folders() -> list[Path]:
    """Where to look, in order. The search ends at the first that is writable, where new code goes."""
    release = f"arboleda-{_engine_digest().hex()[:12]}"
    chosen = [Path(numba.config.CACHE_DIR, release).absolute()] if numba.config.CACHE_DIR else []
    folders = [*chosen, _ENGINE / "__pycache__", Path(user_cache_dir("numba", False), release)]
    for count, folder in enumerate(folders, 1):
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folders[:count]
    return folders


@cache
def _engine_digest() -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))).digest()


@cache
def _announce_compiling() -> None:
    if multiprocessing.parent_process() is None and sys.stderr is not None:
        print("arboleda: compiling for this machine; later runs reuse the result.", file=sys.stderr)
