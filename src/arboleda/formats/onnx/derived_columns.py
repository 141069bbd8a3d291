"""A model's derived columns, computed in the graph as `DerivedColumns` computes them."""

import numpy as np

from arboleda.engine.runtime.arrays import Ints, Longs
from arboleda.formats.onnx.graph import Graph
from arboleda.methods.derived import DAY, HOUR, DerivedColumns, Operation, part_of_day_number

_DAYS_IN_CYCLE = 146_097
"""The calendar repeats itself every 400 years."""


def append_derived(graph: Graph, derived: DerivedColumns, numbers: str, codes: dict[int, str]) -> str:
    """`codes` has each looked-up column's codes, with -1 for what is no level."""
    blocks, places = [], []
    for operation, which in derived.by_operation.items():
        if operation != Operation.LOOKUP:
            blocks.append(_compute(graph, derived, operation, which, numbers))
            places.append(which)
            continue
        for column in np.unique(derived.firsts[which]).tolist():
            places.append(which[derived.firsts[which] == column])
            blocks.append(_look_up(graph, derived, places[-1], codes[column]))
    in_order = graph.apply(
        "Gather", graph.apply("Concat", *blocks, axis=1), np.argsort(np.concatenate(places)), axis=1
    )
    return graph.apply("Concat", numbers, in_order, axis=1)


def _look_up(graph: Graph, derived: DerivedColumns, which: Longs, codes: str) -> str:
    """A column's tables are all as long, and -1 picks their last item."""
    starts = derived.table_starts
    table = np.column_stack([derived.tables[starts[one] : starts[one + 1]] for one in which])
    known = graph.apply("Min", graph.apply("Reshape", codes, [-1]), np.int64(len(table) - 1))
    return graph.cast(graph.apply("Gather", table, known), np.float64)


def _compute(graph: Graph, derived: DerivedColumns, operation: Operation, which: Longs, numbers: str) -> str:
    def sources(columns: Ints) -> str:
        return graph.apply("Gather", numbers, columns[which], axis=1)

    first = sources(derived.firsts)
    match operation:
        case Operation.SUM:
            return graph.apply(
                "Add", first, graph.apply("Mul", sources(derived.seconds), derived.factors[which])
            )
        case Operation.PRODUCT:
            return graph.apply("Mul", first, sources(derived.seconds))
        case Operation.RATIO:
            return graph.apply("Div", first, sources(derived.seconds))
        case Operation.HOUR:
            unit, cycle = HOUR, np.arange(24, dtype=np.float64)
        case _:
            days = np.arange(7.0 if operation == Operation.WEEKDAY else _DAYS_IN_CYCLE, dtype=np.float64)
            unit, cycle = DAY, part_of_day_number(operation, days)
    is_missing = graph.apply("IsNaN", first)
    count = graph.apply(
        "Floor", graph.apply("Div", graph.apply("Where", is_missing, 0.0, first), float(unit))
    )
    place = graph.apply("Mod", graph.cast(count, np.int64), np.int64(len(cycle)))
    parts = graph.cast(graph.apply("Gather", cycle.astype(np.int16), place), np.float64)
    return graph.apply("Where", is_missing, first, parts)
