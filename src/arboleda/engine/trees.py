"""Fitted trees, packed end to end in flat arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import NODE, Flags, Floats, Ints, Longs, RecordFloats, RecordInts
from arboleda.engine.runtime.compiler import inlined, struct

LEAF = -1
"""The `feature` of a leaf."""

# Which arrays each array of starts divides. Nothing else in a tree depends on where the tree is stored.
PARTS = {
    "node_starts": ("nodes", "missing_left", "weight", "n_rows", "impurity"),
    "vector_starts": ("vectors",),
    "order_starts": ("order_feature", "order_size"),
    "position_starts": ("positions",),
}


@dataclass(eq=False, repr=False)
class _SharedArrays:
    missing_left: Flags
    weight: Floats
    n_rows: Ints
    impurity: Floats
    vectors: Floats
    order_feature: Ints
    order_size: Ints
    positions: Ints
    node_starts: Longs
    vector_starts: Longs
    order_starts: Longs
    position_starts: Longs


@dataclass(eq=False, repr=False)
class Trees(_SharedArrays):
    """Tree t owns items starts[t]:starts[t + 1] of each array, as `PARTS` lists. Its root comes first.

    A split sends a row to the node `jump` places on if its value is at most `threshold`, and otherwise to
    the one after that. A leaf has a `jump` of 0 and keeps its prediction in `threshold`:

    - with one number to predict, or two classes: that number, or the second class's probability;
    - otherwise: a row of the tree's `vectors`, or -1 - k if the leaf holds class k alone.

    A split predicts the weighted mean of its leaves, unless the tree has a vector for every node.

    A tree cuts a categorical column by the positions that it gave the levels. `order_feature` lists those
    columns and `order_size` their numbers of levels, whose `positions` follow one another.
    Position 0 is for a level that the tree never saw, which counts as missing.
    """

    nodes: NDArray[Any]

    @classmethod
    def with_room(
        cls, n_trees: int, width: int, nodes: int, vectors: int, orders: int, positions: int
    ) -> Self:
        return cls(
            nodes=np.empty(nodes, NODE),
            missing_left=np.empty(nodes, np.bool_),
            weight=np.empty(nodes),
            n_rows=np.empty(nodes, np.int32),
            impurity=np.empty(nodes),
            vectors=np.empty((vectors, width)),
            order_feature=np.empty(orders, np.int32),
            order_size=np.empty(orders, np.int32),
            positions=np.empty(positions, np.int32),
            **{starts: np.zeros(n_trees + 1, np.int64) for starts in PARTS},
        )

    def __len__(self) -> int:
        return len(self.node_starts) - 1

    def __getitem__(self, trees: int | slice) -> Self:
        """One tree or a run of them, sharing this memory."""
        span = range(len(self))[trees]
        first, last = (span.start, span.stop) if isinstance(span, range) else (span, span + 1)
        parts = {}
        for starts, names in PARTS.items():
            bounds = getattr(self, starts)[first : last + 1]
            parts[starts] = bounds - bounds[0]
            parts |= {name: getattr(self, name)[bounds[0] : bounds[-1]] for name in names}
        return type(self)(**parts)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def width(self) -> int:
        """How many numbers a leaf gives."""
        return self.vectors.shape[1]

    @property
    def is_leaf(self) -> Flags:
        return self.nodes["jump"] == 0

    @property
    def tree_of_node(self) -> Longs:
        return np.repeat(np.arange(len(self), dtype=np.int64), np.diff(self.node_starts))

    def orders(self, tree: int) -> dict[int, Ints]:
        """For each categorical column that a tree cuts, the position of each level."""
        entries = slice(*self.order_starts[tree : tree + 2])
        bounds = self.position_starts[tree] + np.append(0, np.cumsum(self.order_size[entries]))
        return {
            int(f): self.positions[bounds[i] : bounds[i + 1]]
            for i, f in enumerate(self.order_feature[entries])
        }

    @cached_property
    def packed(self) -> "PackedTrees":
        arrays = {name: array for name, array in self.__getstate__().items() if name != "nodes"}
        arrays["vectors"] = self.vectors.reshape(-1)
        links = {name: self.nodes[name] for name in NODE.names or ()}
        return PackedTrees(
            n_trees=len(self), width=self.width, records=self.nodes.view(np.float64), **links, **arrays
        )


@struct
class PackedTrees(_SharedArrays):
    """`Trees` as kernels take them."""

    n_trees: int
    width: int
    records: Floats
    """The nodes whole, for reading; their fields follow."""
    threshold: RecordFloats
    feature: RecordInts
    jump: RecordInts


@inlined
def midpoint(low: float, high: float) -> float:
    """A threshold that parts two values, even if they are neighbouring floats or infinite."""
    middle = low / 2 + high / 2
    return middle if (low <= middle) & (middle < high) else low
