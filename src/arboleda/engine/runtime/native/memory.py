"""LLVM code for the operations in `lanes` that read or write arrays."""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from arboleda.engine.runtime.native.arithmetic import F64, I32, I64, RUN, WIDTH, Arithmetic, constant, suffix
from arboleda.engine.runtime.native.structs import item_address, item_kind, load_item, set_apart, store_item


class Memory(Arithmetic):
    def load(self, array: Any, start: Any) -> Any:
        return load_item(self.b, self._vector_address(array, start), 1)

    def load_pairs(self, array: Any, start: Any) -> Any:
        halves = self.load(array, start), self.load(array, self.b.add(start, I64(WIDTH)))
        picks = (constant(I32, range(first, 2 * WIDTH, 2)) for first in (0, 1))
        return cgutils.pack_array(self.b, [self.b.shuffle_vector(*halves, pick) for pick in picks])

    def store(self, array: Any, start: Any, values: Any) -> None:
        store_item(self.b, values, self._vector_address(array, start), 1)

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
            both = constant(I32, range(2 * parts[0].type.count))
            parts = [b.shuffle_vector(*parts[at : at + 2], both) for at in range(0, len(parts), 2)]
        words = [b.bitcast(part, ir.VectorType(I32, 2 * WIDTH)) for part in parts]
        fields = [b.shuffle_vector(*parts, constant(I32, range(0, 2 * WIDTH, 2)))]
        fields += [b.shuffle_vector(*words, constant(I32, range(first, 4 * WIDTH, 4))) for first in (2, 3)]
        return cgutils.make_anonymous_struct(b, fields)

    def read_bytes(self, array: Any, start: Any, size: Any) -> Any:
        return self.b.zext(self.b.and_(self._word(array, start), self._low_bytes(size)), I64)

    def gather_bytes(self, array: Any, step: Any, size: Any, indices: Any) -> Any:
        b, words = self.b, constant(I32, 0)
        for lane, index in enumerate(self._listed(indices, I64(0), 3)):
            words = b.insert_element(words, self._word(array, b.mul(index, step)), I32(lane))
        return b.and_(words, self.splat(self._low_bytes(size)))

    def prefetch(self, array: Any, start: Any) -> None:
        for line in range(0, 16 * WIDTH, 64):
            self._fetch(array, self.b.add(self.b.mul(start, I64(16)), I64(line)), cache_level=2)

    def append(self, array: Any, start: Any, values: Any, keep: Any) -> None:
        for address, packed, _ in self._compress(array, start, values, keep):
            store_item(self.b, packed, address, 1)

    def append_exactly(self, array: Any, start: Any, values: Any, keep: Any) -> None:
        for address, packed, n_kept in self._compress(array, start, values, keep):
            lanes = constant(I32, range(packed.type.count))
            limit = self._shuffle(self.splat(self.b.trunc(n_kept, I32)), [0] * packed.type.count)
            name, filled = f"masked.store.{suffix(packed.type)}.p0", self.b.icmp_signed("<", lanes, limit)
            set_apart(self._call(name, ir.VoidType(), packed, address, I32(4), filled), item_kind(address))

    def add_at(self, array: Any, indices: Any, amounts: Any, n: Any) -> None:
        self._add_to_cells(array, indices, n, lambda i: self.b.load(self._address(amounts, i, 2)))

    def add_pairs_at(self, pairs: Any, indices: Any, firsts: Any, seconds: Any, n: Any) -> None:
        def pair_at(i: Any) -> Any:
            return self._pair(
                self.b.load(self._address(firsts, i, 2)), self.b.load(self._address(seconds, i, 3))
            )

        self._add_to_cells(pairs, indices, n, pair_at)

    def add_same_at(self, array: Any, indices: Any, n: Any, amount: Any) -> None:
        self._add_to_cells(array, indices, n, lambda _: amount)

    def add_pair_at(self, pairs: Any, indices: Any, n: Any, first: Any, second: Any) -> None:
        self.add_same_at(pairs, indices, n, self._pair(first, second))

    def advance(
        self, nodes: Any, n: Any, node: Any, jump: Any, ranks: Any, shift: Any, highest_left: Any
    ) -> None:
        b, width = self.b, 64

        def spread(number: Any) -> Any:
            return self._shuffle(self.splat(b.trunc(number, ir.IntType(8))), [0] * width)

        here, left, lowered_by, limit = map(spread, (node, b.add(node, jump), shift, highest_left))
        with cgutils.for_range_slice(b, I64(0), n, I64(width)) as (row, _):
            own_ranks = load_item(b, b.bitcast(self._address(ranks, row, 4), here.type.as_pointer()), 1)
            goes_right = b.zext(b.icmp_unsigned(">", b.sub(own_ranks, lowered_by), limit), here.type)
            address = self._vector_address(nodes, row, width)
            before = load_item(b, address, 1)
            store_item(
                b, b.select(b.icmp_unsigned("==", before, here), b.add(left, goes_right), before), address, 1
            )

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

    def _add_to_cells(self, array: Any, indices: Any, n: Any, amount_at: Callable[[Any], Any]) -> None:
        """An amount may be a short vector, which then is the size of a cell."""
        with cgutils.for_range(b := self.b, n) as loop:
            index, amount = b.zext(b.load(self._address(indices, loop.index, 1)), I64), amount_at(loop.index)
            first = self._address(array, b.mul(index, I64(getattr(amount.type, "count", 1))))
            cell = b.bitcast(first, amount.type.as_pointer())
            add = b.fadd if getattr(amount.type, "element", amount.type) == F64 else b.add
            store_item(b, add(b.load(cell, align=8), amount), cell, 8)

    def _fetch(self, array: Any, byte: Any, cache_level: int) -> None:
        address = self.b.gep(self.b.bitcast(self.b.extract_value(array, 0), cgutils.voidptr_t), [byte])
        for_reading, as_data = I32(0), I32(1)
        self._call("prefetch.p0", ir.VoidType(), address, for_reading, I32(4 - cache_level), as_data)

    def _pair(self, first: Any, second: Any) -> Any:
        pair = self.b.insert_element(ir.VectorType(F64, 2)(None), first, I32(0))
        return self.b.insert_element(pair, second, I32(1))

    def _listed(self, indices: Any, start: Any, argument: int) -> list[Any]:
        addresses = [self._address(indices, self.b.add(start, I64(lane)), argument) for lane in range(WIDTH)]
        return [self.b.zext(load_item(self.b, address), I64) for address in addresses]

    def _pick(self, array: Any, indices: list[Any]) -> Any:
        result = ir.VectorType(self.context.get_data_type(self.types[0].dtype), WIDTH)(None)
        for lane, index in enumerate(indices):
            result = self.b.insert_element(result, load_item(self.b, self._address(array, index)), I32(lane))
        return result

    def _word(self, array: Any, start: Any) -> Any:
        """Four bytes at once, on a little-endian processor."""
        if self.context.enable_boundscheck:
            self._address(array, self.b.add(start, I64(3)))
        address = self._address(array, start)
        return set_apart(self.b.load(self.b.bitcast(address, I32.as_pointer()), align=1), item_kind(address))

    def _low_bytes(self, size: Any) -> Any:
        return self.b.trunc(self.b.sub(self.b.shl(I64(1), self.b.shl(size, I64(3))), I64(1)), I32)

    def _compress(self, array: Any, start: Any, values: Any, keep: Any) -> Iterator[tuple[Any, Any, Any]]:
        """For each register that the lanes fill: where it goes, its kept lanes first, and their number."""
        b, features = self.b, self.context.codegen().magic_tuple()[2].split(",")
        if "+avx2" in features and values.type.element.intrinsic_name == "i16":
            as_bytes = b.bitcast(values, ir.VectorType(ir.IntType(8), 2 * WIDTH))
            order = b.load(b.gep(_shuffles(b.module, WIDTH, 2 * WIDTH), [I64(0), self.as_bits(keep)]))
            packed = b.bitcast(
                self._call("x86.ssse3.pshuf.b.128", as_bytes.type, as_bytes, order), values.type
            )
            yield self._vector_address(array, start), packed, self.count(keep)
            return
        if "+avx512vl" in features:
            # Compressing in a register and then storing beats the single instruction on every AMD core.
            name = f"experimental.vector.compress.{suffix(values.type)}"
            packed = self._call(name, values.type, values, keep, values)
            yield self._vector_address(array, start), packed, self.count(keep)
            return
        if "+avx2" not in features:
            yield self._vector_address(array, start), self._compress_by_lane(values, keep), self.count(keep)
            return
        # AVX2 cannot compress, but a table of shuffles can.
        width, words = WIDTH // 2 if values.type.element == F64 else WIDTH, ir.VectorType(I32, WIDTH)
        for first in range(0, WIDTH, width):
            part = self._shuffle(values, list(range(first, first + width)))
            bits = b.and_(b.lshr(self.as_bits(keep), I64(first)), I64(2**width - 1))
            order = b.zext(b.load(b.gep(_shuffles(b.module, width, WIDTH), [I64(0), bits])), words)
            packed = b.bitcast(self._call("x86.avx2.permd", words, b.bitcast(part, words), order), part.type)
            yield self._vector_address(array, start, width), packed, b.ctpop(bits)
            start = b.add(start, b.ctpop(bits))

    def _compress_by_lane(self, values: Any, keep: Any) -> Any:
        """LLVM's intrinsic would do the same, but it is miscompiled for ARM processors with SVE."""
        b, packed, n_kept = self.b, cgutils.alloca_once(self.b, values.type), I64(0)
        b.store(values, packed)
        items = b.bitcast(packed, values.type.element.as_pointer())
        for lane in range(WIDTH):
            b.store(b.extract_element(values, I32(lane)), b.gep(items, [n_kept]))
            n_kept = b.add(n_kept, b.zext(b.extract_element(keep, I32(lane)), I64))
        return b.load(packed)

    def _exchange_within(self, items: Any, start: Any, patterns: list[int]) -> None:
        """For each pattern, put in order every two items whose places differ in just those bits."""
        address = self._vector_address(items, start, RUN)
        run = load_item(self.b, address, 4)
        for pattern in patterns:
            others = self._shuffle(run, [lane ^ pattern for lane in range(RUN)])
            picks = constant(I32, [lane + RUN * (lane ^ pattern < lane) for lane in range(RUN)])
            run = self.b.shuffle_vector(self.minimum(run, others), self.maximum(run, others), picks)
        store_item(self.b, run, address, 4)

    def _address(self, array: Any, index: Any, argument: int = 0) -> Any:
        return item_address(self.context, self.b, self.types[argument], array, index)

    def _vector_address(self, array: Any, start: Any, width: int = WIDTH) -> Any:
        if self.context.enable_boundscheck:
            self._address(array, self.b.add(start, I64(width - 1)))
        address = self._address(array, start)
        return self.b.bitcast(address, ir.VectorType(address.type.pointee, width).as_pointer())


def _shuffles(module: ir.Module, width: int, n_parts: int) -> ir.GlobalVariable:
    """For each set of kept lanes, as bits: the parts of a register, with those lanes' first."""
    name, size = f"arboleda.shuffles.{width}.{n_parts}", n_parts // width
    if name not in module.globals:
        orders = [
            constant(ir.IntType(8), sorted(range(n_parts), key=lambda part: ~bits >> part // size & 1))
            for bits in range(2**width)
        ]
        cgutils.global_constant(module, name, ir.Constant.literal_array(orders))
    return module.globals[name]
