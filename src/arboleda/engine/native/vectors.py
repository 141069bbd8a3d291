"""LLVM code for each operation in `lanes`. The vectors are generic, for AVX-512, AVX2 or NEON."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from arboleda.engine.native.structs import item_address, item_kind, load_item, set_apart, store_item

WIDTH, RUN = 8, 16
I32, I64, F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_LOG_2_IN_PARTS = (0.6931471803691238, 1.9082149292705877e-10)


class Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), WIDTH))


FLOATS, INTS, MASK = Vector(types.float64), Vector(types.int32), Vector(types.boolean)


class Emitter:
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
        return self.b.add(self.splat(start), _constant(I32, range(WIDTH)))

    def splat(self, value: Any) -> Any:
        if isinstance(value.type, ir.VectorType):
            return value
        one = self.b.insert_element(_constant(value.type, 0), value, I32(0))
        return self._shuffle(one, [0] * WIDTH)

    def load(self, array: Any, start: Any) -> Any:
        return load_item(self.b, self._vector_address(array, start), 1)

    def load_pairs(self, array: Any, start: Any) -> Any:
        halves = self.load(array, start), self.load(array, self.b.add(start, I64(WIDTH)))
        picks = (_constant(I32, range(first, 2 * WIDTH, 2)) for first in (0, 1))
        return cgutils.pack_array(self.b, [self.b.shuffle_vector(*halves, pick) for pick in picks])

    def store(self, array: Any, start: Any, values: Any) -> None:
        store_item(self.b, values, self._vector_address(array, start), 4)

    def gather(self, array: Any, indices: Any) -> Any:
        lanes = [self.b.extract_element(indices, I32(lane)) for lane in range(WIDTH)]
        return self._pick(array, [self.b.zext(lane, I64) for lane in lanes])

    def gather_listed(self, array: Any, indices: Any, start: Any) -> Any:
        return self._pick(array, self._listed(indices, start, 1))

    def gather_records(self, records: Any, indices: Any, start: Any) -> Any:
        b, record = self.b, ir.VectorType(F64, 2).as_pointer()
        addresses = [
            self._address(records, b.shl(index, I64(1))) for index in self._listed(indices, start, 1)
        ]
        parts = [load_item(b, b.bitcast(address, record), 8) for address in addresses]
        while len(parts) > 2:
            both = _constant(I32, range(2 * parts[0].type.count))
            parts = [b.shuffle_vector(*parts[at : at + 2], both) for at in range(0, len(parts), 2)]
        words = [b.bitcast(part, ir.VectorType(I32, 2 * WIDTH)) for part in parts]
        fields = [b.shuffle_vector(*parts, _constant(I32, range(0, 2 * WIDTH, 2)))]
        fields += [b.shuffle_vector(*words, _constant(I32, range(first, 4 * WIDTH, 4))) for first in (2, 3)]
        return cgutils.make_anonymous_struct(b, fields)

    def prefetch(self, array: Any, start: Any) -> None:
        first = self.b.bitcast(self.b.extract_value(array, 0), cgutils.voidptr_t)
        for_reading, second_level, as_data = I32(0), I32(2), I32(1)
        for line in range(0, 16 * WIDTH, 64):
            address = self.b.gep(first, [self.b.add(self.b.mul(start, I64(16)), I64(line))])
            self._call("prefetch.p0", ir.VoidType(), address, for_reading, second_level, as_data)

    def _listed(self, indices: Any, start: Any, argument: int) -> list[Any]:
        addresses = [self._address(indices, self.b.add(start, I64(lane)), argument) for lane in range(WIDTH)]
        return [self.b.zext(load_item(self.b, address), I64) for address in addresses]

    def _pick(self, array: Any, indices: list[Any]) -> Any:
        result = ir.VectorType(self.context.get_data_type(self.types[0].dtype), WIDTH)(None)
        for lane, index in enumerate(indices):
            result = self.b.insert_element(result, load_item(self.b, self._address(array, index)), I32(lane))
        return result

    def read_bytes(self, array: Any, start: Any, size: Any) -> Any:
        return self.b.zext(self.b.and_(self._word(array, start), self._low_bytes(size)), I64)

    def gather_bytes(self, array: Any, step: Any, size: Any, indices: Any) -> Any:
        b, words = self.b, _constant(I32, 0)
        for lane, index in enumerate(self._listed(indices, I64(0), 3)):
            words = b.insert_element(words, self._word(array, b.mul(index, step)), I32(lane))
        return b.and_(words, self.splat(self._low_bytes(size)))

    def _word(self, array: Any, start: Any) -> Any:
        """Four bytes at once, on a little-endian processor."""
        if self.context.enable_boundscheck:
            self._address(array, self.b.add(start, I64(3)))
        address = self._address(array, start)
        return set_apart(self.b.load(self.b.bitcast(address, I32.as_pointer()), align=1), item_kind(address))

    def _low_bytes(self, size: Any) -> Any:
        return self.b.trunc(self.b.sub(self.b.shl(I64(1), self.b.shl(size, I64(3))), I64(1)), I32)

    def append(self, array: Any, start: Any, values: Any, keep: Any) -> None:
        for address, packed, _ in self._compress(array, start, values, keep):
            store_item(self.b, packed, address, 4)

    def append_exactly(self, array: Any, start: Any, values: Any, keep: Any) -> None:
        for address, packed, n_kept in self._compress(array, start, values, keep):
            lanes = _constant(I32, range(packed.type.count))
            limit = self._shuffle(self.splat(self.b.trunc(n_kept, I32)), [0] * packed.type.count)
            name, filled = f"masked.store.{_suffix(packed.type)}.p0", self.b.icmp_signed("<", lanes, limit)
            set_apart(self._call(name, ir.VoidType(), packed, address, I32(4), filled), item_kind(address))

    def _compress(self, array: Any, start: Any, values: Any, keep: Any) -> Iterator[tuple[Any, Any, Any]]:
        """For each register that the lanes fill: where it goes, its kept lanes first, and their number."""
        b, features = self.b, self.context.codegen().magic_tuple()[2].split(",")
        if "+avx2" not in features or "+avx512vl" in features:
            # Compressing in a register and then storing beats the single instruction on every AMD core.
            name = f"experimental.vector.compress.{_suffix(values.type)}"
            packed = self._call(name, values.type, values, keep, values.type(None))
            yield self._vector_address(array, start), packed, self.count(keep)
            return
        # AVX2 cannot compress, and LLVM's stand-in goes a lane at a time. A table of shuffles does better.
        width, words = WIDTH // 2 if values.type.element == F64 else WIDTH, ir.VectorType(I32, WIDTH)
        for first in range(0, WIDTH, width):
            part = self._shuffle(values, list(range(first, first + width)))
            bits = b.and_(b.lshr(self.as_bits(keep), I64(first)), I64(2**width - 1))
            order = b.zext(b.load(b.gep(_shuffles(b.module, width), [I64(0), bits])), words)
            packed = b.bitcast(self._call("x86.avx2.permd", words, b.bitcast(part, words), order), part.type)
            yield self._vector_address(array, start, width), packed, b.ctpop(bits)
            start = b.add(start, b.ctpop(bits))

    def add_at(self, array: Any, indices: Any, amounts: Any, n: Any) -> None:
        with cgutils.for_range(self.b, n) as loop:
            index = self.b.zext(self.b.load(self._address(indices, loop.index, 1)), I64)
            amount, cell = self.b.load(self._address(amounts, loop.index, 2)), self._address(array, index)
            store_item(self.b, self.b.fadd(self.b.load(cell), amount), cell)

    def add_pairs_at(self, pairs: Any, indices: Any, firsts: Any, seconds: Any, n: Any) -> None:
        b = self.b
        with cgutils.for_range(b, n) as loop:
            pair = ir.VectorType(F64, 2)(None)
            for lane, amounts in enumerate((firsts, seconds)):
                pair = b.insert_element(pair, b.load(self._address(amounts, loop.index, 2 + lane)), I32(lane))
            index = b.zext(b.load(self._address(indices, loop.index, 1)), I64)
            cell = b.bitcast(self._address(pairs, b.mul(index, I64(2))), pair.type.as_pointer())
            store_item(b, b.fadd(b.load(cell, align=8), pair), cell, 8)

    def add_same_at(self, array: Any, indices: Any, n: Any, amount: Any) -> None:
        """`amount` may be a short vector, which then is the size of an item."""
        b, size = self.b, I64(getattr(amount.type, "count", 1))
        with cgutils.for_range(b, n) as loop:
            index = b.zext(b.load(self._address(indices, loop.index, 1)), I64)
            cell = b.bitcast(self._address(array, b.mul(index, size)), amount.type.as_pointer())
            store_item(b, b.fadd(b.load(cell, align=8), amount), cell, 8)

    def add_pair_at(self, pairs: Any, indices: Any, n: Any, first: Any, second: Any) -> None:
        pair = self.b.insert_element(ir.VectorType(F64, 2)(None), first, I32(0))
        self.add_same_at(pairs, indices, n, self.b.insert_element(pair, second, I32(1)))

    def where(self, condition: Any, yes: Any, no: Any) -> Any:
        return self.b.select(condition, self.splat(yes), self.splat(no))

    def minimum(self, first: Any, second: Any) -> Any:
        return self.where(self.compare("<", first, second), first, second)

    def maximum(self, first: Any, second: Any) -> Any:
        return self.where(self.compare(">", first, second), first, second)

    def is_nan(self, values: Any) -> Any:
        return self.b.fcmp_unordered("uno", values, values)

    def magnitude(self, values: Any) -> Any:
        return self._call(f"fabs.{_suffix(values.type)}", values.type, values)

    def log(self, values: Any) -> Any:
        # values = m * 2**e with m near 1, and log(m) = 2 atanh(z), whose series is short for so small a z.
        b, bits = self.b, self.b.bitcast(values, ir.VectorType(I64, WIDTH))
        root_half = _constant(I64, 0x3FE6A09E667F3BCD)
        exponent = b.ashr(b.sub(bits, root_half), _constant(I64, 52))
        m = b.bitcast(b.sub(bits, b.shl(exponent, _constant(I64, 52))), values.type)
        z = b.fdiv(b.fsub(m, _constant(F64, 1)), b.fadd(m, _constant(F64, 1)))
        series = self._polynomial(b.fmul(z, z), [2 / odd for odd in range(1, 20, 2)])
        whole = self.as_floats(b.trunc(exponent, ir.VectorType(I32, WIDTH)))
        return b.fadd(b.fmul(whole, _constant(F64, math.log(2))), b.fmul(series, z))

    def exp(self, values: Any) -> Any:
        # values = k log(2) + r with k whole and r small. Adding `rounder` leaves k in the low bits.
        b, values, rounder = self.b, self.maximum(values, F64(-700)), _constant(F64, 1.5 * 2**52)
        shifted = b.fadd(b.fmul(values, _constant(F64, 1 / math.log(2))), rounder)
        k = b.fsub(shifted, rounder)
        for part in _LOG_2_IN_PARTS:
            values = b.fsub(values, b.fmul(k, _constant(F64, part)))
        series = self._polynomial(values, [1 / math.factorial(power) for power in range(13)])
        bits = [b.bitcast(value, ir.VectorType(I64, WIDTH)) for value in (series, shifted)]
        return b.bitcast(b.add(bits[0], b.shl(bits[1], _constant(I64, 52))), values.type)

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

    def sort_run(self, items: Any, start: Any) -> None:
        self._exchange_within(items, start, [1, 3, 1, 7, 2, 1, 15, 4, 2, 1])

    def sort_bitonic_run(self, items: Any, start: Any) -> None:
        self._exchange_within(items, start, [8, 4, 2, 1])

    def exchange_runs(self, items: Any, first: Any, second: Any, mirrored: Any) -> None:
        def face(run: Any) -> Any:
            return self.b.select(mirrored, self._shuffle(run, list(range(RUN))[::-1]), run)

        addresses = [self._vector_address(items, start, RUN) for start in (first, second)]
        lows, highs = (load_item(self.b, address, 4) for address in addresses)
        highs = face(highs)
        store_item(self.b, self.minimum(lows, highs), addresses[0], 4)
        store_item(self.b, face(self.maximum(lows, highs)), addresses[1], 4)

    def _exchange_within(self, items: Any, start: Any, patterns: list[int]) -> None:
        """For each pattern, put in order every two items whose places differ in just those bits."""
        address = self._vector_address(items, start, RUN)
        run = load_item(self.b, address, 4)
        for pattern in patterns:
            others = self._shuffle(run, [lane ^ pattern for lane in range(RUN)])
            picks = _constant(I32, [lane + RUN * (lane ^ pattern < lane) for lane in range(RUN)])
            run = self.b.shuffle_vector(self.minimum(run, others), self.maximum(run, others), picks)
        store_item(self.b, run, address, 4)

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

    def _address(self, array: Any, index: Any, argument: int = 0) -> Any:
        return item_address(self.context, self.b, self.types[argument], array, index)

    def _vector_address(self, array: Any, start: Any, width: int = WIDTH) -> Any:
        if self.context.enable_boundscheck:
            self._address(array, self.b.add(start, I64(width - 1)))
        address = self._address(array, start)
        return self.b.bitcast(address, ir.VectorType(address.type.pointee, width).as_pointer())

    def _shuffle(self, values: Any, lanes: list[int]) -> Any:
        """Pick lanes; lane number WIDTH is a zero."""
        return self.b.shuffle_vector(values, values.type(None), _constant(I32, lanes))

    def _shift(self, values: Any, by: int) -> Any:
        return self._shuffle(values, [lane if 0 <= lane < WIDTH else WIDTH for lane in range(by, WIDTH + by)])

    def _running_sums(self, values: Any, direction: int) -> Any:
        for distance in (1, 2, 4):
            values = self.b.fadd(values, self._shift(values, direction * distance))
        return values

    def _polynomial(self, x: Any, coefficients: list[float]) -> Any:
        """Estrin's scheme, whose steps overlap. No fused multiply-add: not every processor has one."""
        terms = [_constant(F64, coefficient) for coefficient in coefficients]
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


def _constant(element: ir.Type, values: Any) -> ir.Constant:
    values = [values] * WIDTH if isinstance(values, int | float) else list(values)
    return ir.Constant(ir.VectorType(element, len(values)), [element(value) for value in values])


def _shuffles(module: ir.Module, width: int) -> ir.GlobalVariable:
    """For each set of kept lanes, as bits: the words of a register, with those lanes' first."""
    name, size = f"arboleda.shuffles.{width}", WIDTH // width
    if name not in module.globals:
        orders = [
            _constant(ir.IntType(8), sorted(range(WIDTH), key=lambda word: ~bits >> word // size & 1))
            for bits in range(2**width)
        ]
        cgutils.global_constant(module, name, ir.Constant.literal_array(orders))
    return module.globals[name]


def _suffix(vector: ir.VectorType) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _lanes_of(array: Any) -> Vector:
    """Flags are bytes in memory, and stay so."""
    return Vector(types.uint8 if array.dtype == types.boolean else array.dtype)


def _common(*operands: types.Type) -> tuple[Any, ...]:
    """The lanes that the operands share, then each operand's type, with scalars cast to suit."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    shared = vectors[0] if vectors else FLOATS if isinstance(operands[0], types.Float) else INTS
    return shared, *(shared if isinstance(operand, Vector) else shared.dtype for operand in operands)


# From the argument types, the result type and the types to cast the arguments to.
# An operation that is not listed takes lanes and gives the same kind.
SIGNATURES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "each": lambda n: (types.range_state64_type, types.int64),
    "each_vector": lambda n: (types.range_state64_type, types.int64),
    "gather_listed": lambda array, indices, start: (_lanes_of(array), array, indices, types.int64),
    "gather_records": lambda records, indices, start: (
        types.Tuple([FLOATS, INTS, INTS]),
        records,
        indices,
        types.int64,
    ),
    "prefetch": lambda array, index: (types.none, array, types.int64),
    "is_nan": lambda values: (MASK, FLOATS),
    "bit_length": lambda number: (types.int64, types.int64),
    "first_bit": lambda bits: (types.int64, types.int64),
    "as_mask": lambda bits: (MASK, types.int64),
    "as_bits": lambda condition: (types.int64, MASK),
    **dict.fromkeys(["sort_run", "sort_bitonic_run"], lambda items, start: (types.none, items, types.int64)),
    "exchange_runs": lambda items, *_: (types.none, items, types.int64, types.int64, types.boolean),
    "numbered": lambda start: (INTS, types.int32),
    "load": lambda array, start: (_lanes_of(array), array, types.int64),
    "store": lambda array, start, values: (types.none, array, types.int64, Vector(array.dtype)),
    "load_pairs": lambda array, start: (types.UniTuple(FLOATS, 2), array, types.int64),
    "add_same_at": lambda array, indices, n, amount: (types.none, array, indices, types.int64, amount),
    "add_pair_at": lambda pairs, indices, n, *pair: (types.none, pairs, indices, types.int64, *pair),
    "gather": lambda array, indices: (_lanes_of(array), array, INTS),
    "read_bytes": lambda array, start, size: (types.int64, array, types.int64, types.int64),
    "gather_bytes": lambda array, step, size, indices: (INTS, array, types.int64, types.int64, indices),
    **dict.fromkeys(
        ["append", "append_exactly"],
        lambda array, *_: (types.none, array, types.int64, Vector(array.dtype), MASK),
    ),
    "add_at": lambda array, indices, amounts, n: (types.none, array, indices, amounts, types.int64),
    "add_pairs_at": lambda *arguments: (types.none, *arguments[:4], types.int64),
    "where": lambda condition, yes, no: (_common(yes, no)[0], MASK, *_common(yes, no)[1:]),
    "as_ints": lambda values: (INTS, values),
    "as_floats": lambda values: (FLOATS, values),
    "count": lambda condition: (types.int64, MASK),
    **dict.fromkeys(["total", "smallest", "largest"], lambda values: (values.dtype, values)),
}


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
    patterns = [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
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
