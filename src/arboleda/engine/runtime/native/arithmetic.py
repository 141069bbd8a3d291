"""LLVM code for the operations in `lanes` that touch no memory. It suits AVX-512, AVX2 or NEON alike."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from arboleda.engine.runtime.arrays import SORTED_RUN, VECTOR_WIDTH

WIDTH, RUN = VECTOR_WIDTH, SORTED_RUN
I32, I64, F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_LOG_2_IN_PARTS = (0.6931471803691238, 1.9082149292705877e-10)


class Arithmetic:
    """Writes one call. Each method named as in `lanes` takes LLVM values and returns one."""

    def __init__(self, context: Any, builder: ir.IRBuilder, argument_types: Any) -> None:
        self.context, self.b, self.types = context, builder, argument_types

    def each(self, n: Any) -> Any:
        signature = types.range_state64_type(types.int64)
        return self.context.get_function(range, signature)(self.b, [n])

    def each_vector(self, n: Any) -> Any:
        signature = types.range_state64_type(types.int64, types.int64, types.int64)
        return self.context.get_function(range, signature)(self.b, [I64(0), n, I64(WIDTH)])

    def bit_length(self, number: Any) -> Any:
        return self.b.sub(I64(64), self.b.ctlz(number, cgutils.false_bit))

    def numbered(self, start: Any) -> Any:
        return self.b.add(self.splat(start), constant(I32, range(WIDTH)))

    def splat(self, value: Any) -> Any:
        if isinstance(value.type, ir.VectorType):
            return value
        one = self.b.insert_element(constant(value.type, 0), value, I32(0))
        return self._shuffle(one, [0] * WIDTH)

    def where(self, condition: Any, yes: Any, no: Any) -> Any:
        return self.b.select(condition, self.splat(yes), self.splat(no))

    def minimum(self, first: Any, second: Any) -> Any:
        return self.where(self.compare("<", first, second), first, second)

    def maximum(self, first: Any, second: Any) -> Any:
        return self.where(self.compare(">", first, second), first, second)

    def is_nan(self, values: Any) -> Any:
        return self.b.fcmp_unordered("uno", values, values)

    def magnitude(self, values: Any) -> Any:
        return self._call(f"fabs.{suffix(values.type)}", values.type, values)

    def log(self, values: Any) -> Any:
        # values = m * 2**e with m near 1, and log(m) = 2 atanh(z), whose series is short for so small a z.
        b, bits = self.b, self.b.bitcast(values, ir.VectorType(I64, WIDTH))
        root_half = constant(I64, 0x3FE6A09E667F3BCD)
        exponent = b.ashr(b.sub(bits, root_half), constant(I64, 52))
        m = b.bitcast(b.sub(bits, b.shl(exponent, constant(I64, 52))), values.type)
        z = b.fdiv(b.fsub(m, constant(F64, 1)), b.fadd(m, constant(F64, 1)))
        series = self._polynomial(b.fmul(z, z), [2 / odd for odd in range(1, 20, 2)])
        whole = self.as_floats(b.trunc(exponent, ir.VectorType(I32, WIDTH)))
        return b.fadd(b.fmul(whole, constant(F64, math.log(2))), b.fmul(series, z))

    def exp(self, values: Any) -> Any:
        # values = k log(2) + r with k whole and r small. Adding `rounder` leaves k in the low bits.
        b, values, rounder = self.b, self.maximum(values, F64(-700)), constant(F64, 1.5 * 2**52)
        shifted = b.fadd(b.fmul(values, constant(F64, 1 / math.log(2))), rounder)
        k = b.fsub(shifted, rounder)
        for part in _LOG_2_IN_PARTS:
            values = b.fsub(values, b.fmul(k, constant(F64, part)))
        series = self._polynomial(values, [1 / math.factorial(power) for power in range(13)])
        bits = [b.bitcast(value, ir.VectorType(I64, WIDTH)) for value in (series, shifted)]
        return b.bitcast(b.add(bits[0], b.shl(bits[1], constant(I64, 52))), values.type)

    def as_ints(self, values: Any) -> Any:
        convert = self.b.fptosi if values.type.element == F64 else self.b.zext
        return convert(values, ir.VectorType(I32, WIDTH))

    def as_floats(self, values: Any) -> Any:
        if values.type.element == F64:
            return values
        convert = self.b.sitofp if values.type.element == I32 else self.b.fpext
        return convert(values, ir.VectorType(F64, WIDTH))

    def total(self, values: Any) -> Any:
        return self._fold(values, self.b.fadd if values.type.element == F64 else self.b.add)

    def smallest(self, values: Any) -> Any:
        return self._fold(values, self.minimum)

    def largest(self, values: Any) -> Any:
        return self._fold(values, self.maximum)

    def count(self, condition: Any) -> Any:
        return self.b.ctpop(self.as_bits(condition))

    def as_bits(self, condition: Any) -> Any:
        return self.b.zext(self.b.bitcast(condition, ir.IntType(WIDTH)), I64)

    def as_mask(self, bits: Any) -> Any:
        return self.b.bitcast(self.b.trunc(bits, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))

    def first_bit(self, bits: Any) -> Any:
        return self.b.cttz(bits, cgutils.false_bit)

    def sums_through(self, values: Any) -> Any:
        return self._running_sums(values, -1)

    def sums_after(self, values: Any) -> Any:
        return self._running_sums(self._shift(values, 1), 1)

    def repeat_first(self, values: Any) -> Any:
        return self._shuffle(values, [0] * WIDTH)

    def repeat_last(self, values: Any) -> Any:
        return self._shuffle(values, [WIDTH - 1] * WIDTH)

    def compare(self, symbol: str, first: Any, second: Any) -> Any:
        first, second = self.splat(first), self.splat(second)
        compare = self.b.fcmp_ordered if first.type.element == F64 else self.b.icmp_signed
        return compare(symbol, first, second)

    def combine(self, instruction: str, first: Any, second: Any) -> Any:
        first, second = self.splat(first), self.splat(second)
        return getattr(self.b, "f" + instruction if first.type.element == F64 else instruction)(first, second)

    def _shuffle(self, values: Any, lanes: list[int]) -> Any:
        """Pick lanes; lane number WIDTH is a zero."""
        return self.b.shuffle_vector(values, values.type(None), constant(I32, lanes))

    def _shift(self, values: Any, by: int) -> Any:
        return self._shuffle(values, [lane if 0 <= lane < WIDTH else WIDTH for lane in range(by, WIDTH + by)])

    def _running_sums(self, values: Any, direction: int) -> Any:
        for distance in (1, 2, 4):
            values = self.b.fadd(values, self._shift(values, direction * distance))
        return values

    def _polynomial(self, x: Any, coefficients: list[float]) -> Any:
        """Estrin's scheme, whose steps overlap. No fused multiply-add: not every processor has one."""
        terms = [constant(F64, coefficient) for coefficient in coefficients]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [self.b.fadd(low, self.b.fmul(high, x)) for low, high in pairs] + terms[len(terms) & ~1 :]
            x = self.b.fmul(x, x)
        return terms[0]

    def _fold(self, values: Any, combine: Callable[[Any, Any], Any]) -> Any:
        # A fixed order of operations, so that every processor gives the same bits.
        for distance in (4, 2, 1):
            values = combine(values, self._shuffle(values, [lane ^ distance for lane in range(WIDTH)]))
        return self.b.extract_element(values, I32(0))

    def _call(self, name: str, result: ir.Type, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.b.module, signature, f"llvm.{name}")
        return self.b.call(function, arguments)


def constant(element: ir.Type, values: Any) -> ir.Constant:
    values = [values] * WIDTH if isinstance(values, int | float) else list(values)
    return ir.Constant(ir.VectorType(element, len(values)), [element(value) for value in values])


def suffix(vector: ir.VectorType) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"
