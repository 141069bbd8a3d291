"""LLVM code for the operations in `team`."""

import ctypes
import sys
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba.core import cgutils

from arboleda.engine.runtime.native.histograms import Histograms

_OFFER_CORE = "arboleda_offer_core"

if sys.platform == "win32":
    _system_call = ctypes.windll.kernel32.SwitchToThread
else:
    _system_call = ctypes.CDLL(None).sched_yield
llvmlite.binding.add_symbol(_OFFER_CORE, ctypes.cast(_system_call, ctypes.c_void_p).value)


class Emitter(Histograms):
    def atomic_load(self, words: Any, at: Any) -> Any:
        return self.b.load_atomic(self._address(words, at), "acquire", 8)

    def atomic_store(self, words: Any, at: Any, value: Any) -> None:
        self.b.store_atomic(value, self._address(words, at), "release", 8)

    def atomic_add(self, words: Any, at: Any, value: Any) -> None:
        self.b.atomic_rmw("add", self._address(words, at), value, "acq_rel")

    def atomic_raise(self, words: Any, at: Any, value: Any) -> Any:
        return self.b.atomic_rmw("max", self._address(words, at), value, "acq_rel")

    def offer_core(self) -> None:
        signature = ir.FunctionType(ir.IntType(32), [])
        self.b.call(cgutils.get_or_insert_function(self.b.module, signature, _OFFER_CORE), [])
