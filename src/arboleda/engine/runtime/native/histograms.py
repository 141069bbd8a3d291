"""LLVM code for the operations in `integer_sums`."""

import struct
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from arboleda.engine.runtime.arrays import (
    CELLS_BY_FEATURE,
    FEATURES_IN_STEP,
    MOST_FEATURES_AT_ONCE,
    ROWS_AHEAD,
    ROWS_IN_STEP,
)
from arboleda.engine.runtime.native.arithmetic import F64, I32, I64, WIDTH, constant
from arboleda.engine.runtime.native.memory import Memory
from arboleda.engine.runtime.native.structs import load_item, store_item

_FLOATS, _LONGS = ir.VectorType(F64, WIDTH), ir.VectorType(I64, WIDTH)


def _bits(number: float) -> int:
    return struct.unpack("q", struct.pack("d", number))[0]


class Histograms(Memory):
    """AVX2 cannot convert floats to 64-bit integers. But from 2**52 up, a float's bits count units."""

    def round_to_longs(self, values: Any) -> Any:
        shifted = self.b.fadd(values, constant(F64, 1.5 * 2**52))
        return self.b.sub(self.b.bitcast(shifted, _LONGS), constant(I64, _bits(1.5 * 2**52)))

    def high_bits_as_floats(self, words: Any, shift: Any) -> Any:
        # Flipping the sign bit adds a bias that makes the number positive.
        b, biased_zero = self.b, self.b.or_(self.b.lshr(I64(2**63), shift), I64(_bits(2.0**52)))
        biased = b.bitcast(b.xor(b.lshr(words, self.splat(shift)), self.splat(biased_zero)), _FLOATS)
        return b.fsub(biased, self.splat(b.bitcast(biased_zero, F64)))

    def long_zeros(self) -> Any:
        return constant(I64, 0)

    def store_pairs(self, array: Any, start: Any, firsts: Any, seconds: Any) -> None:
        for half in (0, 1):
            lanes = [lane // 2 + lane % 2 * WIDTH for lane in range(half * WIDTH, (half + 1) * WIDTH)]
            mixed = self.b.shuffle_vector(firsts, seconds, constant(I32, lanes))
            self.store(array, self.b.add(start, I64(half * WIDTH)), mixed)

    def look_up_flags(self, flags: Any, bins: Any, step: Any, rows: Any) -> Any:
        b, found = self.b, []
        for row in self._listed(rows, I64(0), 3):
            bin = b.zext(load_item(b, self._address(bins, b.mul(row, step), 1)), I64)
            found.append(b.zext(load_item(b, self._address(flags, bin)), I64))
        for shift in (1, 2, 4):
            found = [
                b.add(low, b.shl(high, I64(shift))) for low, high in zip(found[::2], found[1::2], strict=True)
            ]
        return self.as_mask(found[0])

    def add_rows(self, *arguments: Any) -> None:
        """A loop for each number of words and features, so that each is unrolled."""
        b, (*others, n_words, n_features) = self.b, arguments
        end = b.append_basic_block()
        branches = b.switch(b.add(b.mul(n_features, I64(2)), n_words), end)
        for features in range(1, MOST_FEATURES_AT_ONCE + 1):
            for words in (1, 2):
                branches.add_case(2 * features + words, block := b.append_basic_block())
                b.position_at_end(block)
                self._add_rows(others, words, features)
                b.branch(end)
        b.position_at_end(end)

    def _add_rows(self, arguments: list[Any], n_words: int, n_features: int) -> None:
        b, (cells, bins, row_size, rows, n, gradients) = self.b, arguments
        cell_type = (I64 if n_words == 1 else ir.VectorType(I64, n_words)).as_pointer()

        def row_at(index: Any) -> Any:
            return b.zext(load_item(b, self._address(rows, index, 3)), I64)

        with cgutils.for_range(b, n) as loop:
            row, coming = row_at(loop.index), row_at(b.add(loop.index, I64(ROWS_AHEAD)))
            self._fetch(bins, b.mul(coming, row_size), cache_level=1)
            self._fetch(gradients, b.mul(coming, I64(8 * n_words)), cache_level=1)
            added = load_item(
                b, b.bitcast(self._address(gradients, b.mul(row, I64(n_words)), 5), cell_type), 8
            )
            for feature in range(n_features):
                bin = b.zext(
                    load_item(b, self._address(bins, b.add(b.mul(row, row_size), I64(feature)), 1)), I64
                )
                word = b.mul(b.add(bin, I64(feature * CELLS_BY_FEATURE)), I64(n_words))
                cell = b.bitcast(self._address(cells, word), cell_type)
                store_item(b, b.add(load_item(b, cell, 8), added), cell, 8)

    def find_places(self, places: Any, n: Any, bins: Any, nodes: Any, *numbers: Any) -> None:
        """In 16 bits, to which LLVM would not narrow Numba's 64-bit products."""
        b, shorts = self.b, ir.VectorType(ir.IntType(16), 32)
        start, width, slope, offset, missing_cell, one, eight = (
            self._shuffle(self.splat(b.trunc(number, shorts.element)), [0] * shorts.count)
            for number in (*numbers, I64(1), I64(8))
        )

        def vector_at(array: Any, row: Any, argument: int) -> Any:
            address = self._address(array, row, argument)
            return b.bitcast(address, ir.VectorType(address.type.pointee, shorts.count).as_pointer())

        with cgutils.for_range_slice(b, I64(0), n, I64(shorts.count)) as (row, _):
            bin = b.zext(load_item(b, vector_at(bins, row, 2), 1), shorts)
            cell = b.add(b.lshr(b.add(b.mul(b.sub(bin, one), slope), offset), eight), one)
            cell = b.select(b.icmp_unsigned("<", bin, one), missing_cell, cell)
            node = b.add(load_item(b, vector_at(nodes, row, 3), 2), start)
            store_item(b, b.add(b.mul(cell, width), node), vector_at(places, row, 0), 2)

    def add_in_step(self, cells: Any, places: Any, words: Any, n: Any, n_features: Any) -> None:
        b, end = self.b, self.b.append_basic_block()
        branches = b.switch(n_features, end)
        for features in range(1, FEATURES_IN_STEP + 1):
            branches.add_case(features, block := b.append_basic_block())
            b.position_at_end(block)
            with cgutils.for_range(b, n) as loop:
                word = load_item(b, self._address(words, loop.index, 2))
                for feature in range(features):
                    place = self._address(places, b.add(loop.index, I64(feature * ROWS_IN_STEP)), 1)
                    cell = self._address(cells, b.zext(load_item(b, place), I64))
                    store_item(b, b.add(load_item(b, cell), word), cell)
            b.branch(end)
        b.position_at_end(end)

    def add_to_cells(self, cells: Any, listed: Any, n: Any, words: Any, n_words: Any) -> None:
        b = self.b
        with b.if_else(b.icmp_signed("==", n_words, I64(1))) as cases:
            for case, cell_type in zip(cases, (I64, ir.VectorType(I64, 2)), strict=True):
                with case:
                    added = load_item(
                        b, b.bitcast(self._address(words, I64(0), 3), cell_type.as_pointer()), 8
                    )
                    self._add_to_cells(cells, listed, n, lambda _, added=added: added)  # type: ignore[misc]
