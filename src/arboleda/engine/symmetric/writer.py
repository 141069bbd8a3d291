"""Write a grown tree into `Trees`, without the splits that part no training rows."""

from arboleda.engine.runtime.arrays import Longs
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.symmetric.features import Features
from arboleda.engine.symmetric.leaf_steps import Nodes, is_split, level_of, rounded
from arboleda.engine.symmetric.search import Splits
from arboleda.engine.trees import LEAF, PackedTrees


@routine
def write_splits(
    nodes: Nodes,
    splits: Splits,
    features: Features,
    n_leaves: int,
    listed: Longs,
    out: PackedTrees,
    number: int,
) -> None:
    """Level by level. `listed` receives the node that each written one is."""
    root, n_written, n_vectors, listed[0] = out.node_starts[number], 1, 0, 1
    for level in range(level_of(n_leaves)):
        if not features.has_missing[splits.feature[level]]:
            splits.missing_right[level] = _is_right_heavier(nodes, level)
    for place in range(2 * n_leaves):
        if place == n_written:
            break
        node, at = listed[place], root + place
        while node < n_leaves and not is_split(nodes, node):
            node = nodes.source[2 * node]
        listed[place], out.n_rows[at], out.weight[at] = node, nodes.sizes[2 * node], nodes.sizes[2 * node + 1]
        if node >= n_leaves:
            out.feature[at], out.threshold[at], out.jump[at], out.missing_left[at] = LEAF, n_vectors, 0, False
            n_vectors += int(out.width > 1)
            continue
        level = level_of(node)
        feature = splits.feature[level]
        out.feature[at], out.jump[at] = features.columns[feature], n_written - place
        out.threshold[at] = features.edges[features.edge_starts[feature] + splits.last_left[level] - 1]
        out.missing_left[at] = not splits.missing_right[level]
        listed[n_written], listed[n_written + 1], n_written = 2 * node, 2 * node + 1, n_written + 2
    out.node_starts[number + 1] = root + n_written
    out.vector_starts[number + 1] = out.vector_starts[number] + n_vectors


@inlined
def _is_right_heavier(nodes: Nodes, level: int) -> bool:
    """A split that saw no missing value sends one to its heavier side."""
    excess = 0.0
    for node in range(1 << level, 2 << level):
        excess += nodes.sizes[4 * node + 3] - nodes.sizes[4 * node + 1]
    return excess > 0


@inlined
def write_steps(nodes: Nodes, listed: Longs, column: int, out: PackedTrees, number: int) -> None:
    root, vectors = out.node_starts[number], out.vectors[out.vector_starts[number] * out.width + column :]
    for at in range(root, out.node_starts[number + 1]):
        if out.jump[at] == 0 and out.width == 1:
            out.threshold[at] = nodes.step[listed[at - root]]
        elif out.jump[at] == 0:
            vectors[int(out.threshold[at]) * out.width] = nodes.step[listed[at - root]]


@inlined
def write_gains(
    nodes: Nodes, splits: Splits, features: Features, listed: Longs, out: PackedTrees, number: int
) -> None:
    """A node's impurity is the gain of the splits from it down, over its weight."""
    root = out.node_starts[number]
    for at in range(out.node_starts[number + 1] - 1, root - 1, -1):
        node, left, out.impurity[at] = listed[at - root], at + out.jump[at], 0.0
        if left > at:
            below = out.weight[left] * out.impurity[left] + out.weight[left + 1] * out.impurity[left + 1]
            out.impurity[at] = rounded((nodes.gain[node] + below) / out.weight[at])
            features.gains[splits.feature[level_of(node)]] += nodes.gain[node]
