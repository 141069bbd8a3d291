"""Write the tree being grown into `Trees`."""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, value_in_row, value_of
from arboleda.engine.exact.rules import DISTANCES, UNLIMITED
from arboleda.engine.exact.statistics import single_value
from arboleda.engine.exact.workspace import MISSING_LEFT, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import each
from arboleda.engine.trees import LEAF, PackedTrees


@inlined
def record_node(work: Workspace, out: PackedTrees, index: int, n: int, weight: float, loss: float) -> None:
    tree, at = work.tree, work.tree.first_node + index
    out.weight[at], out.n_rows[at] = weight * tree.weight_unit, n
    out.impurity[at] = loss / weight * tree.loss_unit


@inlined
def record_median(work: Workspace, out: PackedTrees) -> None:
    """A median cannot be worked out from the leaves, so every node keeps its own."""
    _record_vector(work, out, work.tree.first_vector + work.node.index)
    work.tree.n_vectors = work.tree.n_nodes


@inlined
def record_split(work: Workspace, out: PackedTrees, below: int, above: int) -> None:
    """The children are the next two nodes. `below` and `above` are the neighbours of the cut."""
    tree, index, best = work.tree, work.node.index, work.best
    at, neighbours = tree.first_node + index, tree.neighbours[3 * (tree.n_nodes >> 1) :]
    out.feature[at], out.threshold[at], out.jump[at] = best.feature, best.threshold, tree.n_nodes - index
    out.missing_left[at] = best.missing == MISSING_LEFT
    neighbours[0], neighbours[1], neighbours[2] = index, below, above


@inlined
def record_pure_leaf(work: Workspace, out: PackedTrees, index: int, target: float) -> None:
    """For a tree of one output."""
    at = work.tree.first_node + index
    out.feature[at], out.jump[at], out.missing_left[at] = LEAF, 0, False
    out.threshold[at] = target * work.tree.target_unit if out.width == 1 else -1 - target


@inlined
def record_leaf(work: Workspace, out: PackedTrees) -> None:
    node, tree, at = work.node, work.tree, work.tree.first_node + work.node.index
    out.feature[at], out.jump[at], out.missing_left[at] = LEAF, 0, False
    if out.width == 1:
        out.threshold[at] = _within_bounds(work, single_value(work))
    elif work.rules.criterion == DISTANCES:
        out.threshold[at] = node.index
    elif work.rules.n_classes > 0 and node.n_channels == 1:
        out.threshold[at] = -1 - node.classes[0]
    else:
        out.threshold[at] = tree.n_vectors
        _record_vector(work, out, tree.first_vector + tree.n_vectors)
        tree.n_vectors += 1


@inlined
def _within_bounds(work: Workspace, value: float) -> float:
    return min(max(value, work.node.lower), work.node.upper) * work.tree.target_unit


@routine
def _record_vector(work: Workspace, out: PackedTrees, row: int) -> None:
    node, vector = work.node, out.vectors[row * out.width :]
    for column in range(out.width):
        vector[column] = 0.0 if work.rules.n_classes > 0 else _within_bounds(work, node.outputs[column])
    for channel in range(node.n_channels if work.rules.n_classes > 0 else 0):
        vector[node.classes[channel]] = node.values[channel]


@routine
def record_thresholds(work: Workspace, out: PackedTrees) -> None:
    """Set the thresholds that were not drawn. Looked up together, the values' cache misses overlap."""
    table, tree = work.table, work.tree
    for split in range(tree.n_nodes >> 1):
        neighbours = tree.neighbours[3 * split :]
        at, below, above = tree.first_node + neighbours[0], neighbours[1], neighbours[2]
        column = out.feature[at]
        if not math.isnan(out.threshold[at]):
            continue
        if above == UNLIMITED:
            out.threshold[at] = np.inf
        elif table.n_levels[column] > 0:
            out.threshold[at] = (float(below) + float(above)) / 2
        else:
            low, high = _neighbour(table, column, below), _neighbour(table, column, above)
            middle = low / 2 + high / 2
            out.threshold[at] = middle if (low <= middle) & (middle < high) else low


@inlined
def _neighbour(table: RankedTable, column: int, key_or_row: int) -> float:
    return value_in_row(table, column, key_or_row) if table.row_step else value_of(table, column, key_or_row)


@routine
def record_ends(work: Workspace, out: PackedTrees, index: int) -> None:
    """Close tree `index`, with the order of each categorical column that it cuts."""
    table, tree, is_cut = work.table, work.tree, work.tree.constant_to
    n_orders, n_positions = out.order_starts[index], out.position_starts[index]
    if work.levels.starts[table.n_columns] > 0:
        for column in each(table.n_columns):
            is_cut[column] = 0
        for at in range(tree.first_node, tree.first_node + tree.n_nodes):
            is_cut[max(out.feature[at], 0)] |= out.feature[at] != LEAF
        for column in range(table.n_columns):
            if is_cut[column] and table.n_levels[column] > 0:
                out.order_feature[n_orders], out.order_size[n_orders] = column, table.n_levels[column]
                by_rank = work.levels.positions[work.levels.starts[column] :]
                by_code = out.positions[n_positions:]
                for code in each(table.n_levels[column]):
                    by_code[code] = 0
                for rank in range(1, table.n_distinct[column] + 1):
                    by_code[int(value_of(table, column, rank))] = by_rank[rank]
                n_orders, n_positions = n_orders + 1, n_positions + table.n_levels[column]
    out.order_starts[index + 1], out.position_starts[index + 1] = n_orders, n_positions
    out.node_starts[index + 1] = tree.first_node + tree.n_nodes
    out.vector_starts[index + 1] = tree.first_vector + tree.n_vectors
