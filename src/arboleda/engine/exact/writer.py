"""Write the tree being grown into `Trees`."""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, value_in_row, value_of
from arboleda.engine.exact.node import Node, single_prediction
from arboleda.engine.exact.rows import TreeRows
from arboleda.engine.exact.rules import UNLIMITED, Rules
from arboleda.engine.exact.split.keys import Columns
from arboleda.engine.leaves import pure_leaf
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Flags, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import each
from arboleda.engine.trees import LEAF, PackedTrees, midpoint


@struct
class TreeWriter:
    out: PackedTrees
    has_vector_by_node: bool
    """Whether splits keep their predictions: a median or a constrained mean is not the leaves' mean."""
    number: int
    first_node: int
    first_vector: int
    n_nodes: int
    n_vectors: int
    weight_unit: float
    target_unit: float
    loss_unit: float
    """What the grower's numbers are multiplied by."""
    split_nodes: Ints
    below: Ints
    above: Ints
    """By split: its node, and the keys beside its cut or, if the table borrows X, rows that have them."""
    is_cut: Flags
    """By column."""


def new_writer(rules: Rules, n_rows: int, n_columns: int) -> TreeWriter:
    has_vector_by_node = rules.is_constrained or not rules.criterion.is_additive
    return allocate(TreeWriter, n_rows, has_vector_by_node=has_vector_by_node, is_cut=n_columns)


@inlined
def start_tree(writer: TreeWriter, number: int, tree: TreeRows, rules: Rules) -> None:
    writer.number, writer.n_nodes, writer.n_vectors = number, 1, 0
    writer.first_node, writer.first_vector = writer.out.node_starts[number], writer.out.vector_starts[number]
    writer.weight_unit, writer.target_unit = tree.weight_unit, tree.target_unit
    writer.loss_unit = rules.impurity_scale * tree.target_unit
    if rules.criterion.is_quadratic:
        writer.loss_unit *= tree.target_unit


@inlined
def write_totals(writer: TreeWriter, index: int, n: int, weight: float, loss: float) -> None:
    out, at = writer.out, writer.first_node + index
    out.weight[at], out.n_rows[at] = weight * writer.weight_unit, n
    out.impurity[at] = loss / weight * writer.loss_unit


@inlined
def write_node(writer: TreeWriter, node: Node) -> None:
    """What splits and leaves both hold."""
    write_totals(writer, node.index, node.n, node.weight, node.loss)
    if writer.has_vector_by_node:
        _write_vector(writer, node, node.index)
        writer.n_vectors = writer.n_nodes


@inlined
def write_split(
    writer: TreeWriter, index: int, feature: int, threshold: float, missing_left: bool, below: int, above: int
) -> int:
    """Returns the left child's index. A threshold of NaN is worked out later, from `below` and `above`."""
    out, at, left, split = writer.out, writer.first_node + index, writer.n_nodes, writer.n_nodes >> 1
    out.feature[at], out.threshold[at], out.jump[at] = feature, threshold, left - index
    out.missing_left[at] = missing_left
    writer.split_nodes[split], writer.below[split], writer.above[split] = index, below, above
    writer.n_nodes += 2
    return left


@inlined
def write_pure_leaf(writer: TreeWriter, index: int, target: float) -> None:
    """For a tree of one output."""
    _set_leaf(writer, index, target * writer.target_unit if writer.out.width == 1 else pure_leaf(target))


@inlined
def write_leaf(writer: TreeWriter, node: Node) -> None:
    if writer.out.width == 1:
        stored = single_prediction(node) * writer.target_unit
    elif writer.has_vector_by_node:
        stored = float(node.index)
    elif node.has_classes and node.n_channels == 1:
        stored = pure_leaf(node.classes[0])
    else:
        stored = float(writer.n_vectors)
        _write_vector(writer, node, writer.n_vectors)
        writer.n_vectors += 1
    _set_leaf(writer, node.index, stored)


@inlined
def _set_leaf(writer: TreeWriter, index: int, stored: float) -> None:
    out, at = writer.out, writer.first_node + index
    out.feature[at], out.threshold[at], out.jump[at], out.missing_left[at] = LEAF, stored, 0, False


@routine
def _write_vector(writer: TreeWriter, node: Node, number: int) -> None:
    vector = writer.out.vectors[(writer.first_vector + number) * writer.out.width :]
    if writer.out.width == 1:
        vector[0] = single_prediction(node) * writer.target_unit
        return
    for column in range(writer.out.width):
        vector[column] = 0.0 if node.has_classes else node.predictions[column] * writer.target_unit
    for channel in range(node.n_channels if node.has_classes else 0):
        vector[node.classes[channel]] = node.means[channel]


@routine
def finish_tree(writer: TreeWriter, columns: Columns) -> None:
    out, number = writer.out, writer.number
    _write_thresholds(writer, columns.table)
    out.node_starts[number + 1] = writer.first_node + writer.n_nodes
    out.vector_starts[number + 1] = writer.first_vector + writer.n_vectors
    out.order_starts[number + 1] = out.order_starts[number]
    out.position_starts[number + 1] = out.position_starts[number]
    if columns.has_categories:
        _write_level_orders(writer, columns)


@inlined
def _write_thresholds(writer: TreeWriter, table: RankedTable) -> None:
    """Set those that were not drawn. Looked up together, the values' cache misses overlap."""
    out = writer.out
    for split in range(writer.n_nodes >> 1):
        at, below, above = (
            writer.first_node + writer.split_nodes[split],
            writer.below[split],
            writer.above[split],
        )
        column = out.feature[at]
        if not math.isnan(out.threshold[at]):
            continue
        if above == UNLIMITED:
            out.threshold[at] = np.inf
        elif table.n_levels[column] > 0:
            out.threshold[at] = (float(below) + float(above)) / 2
        else:
            out.threshold[at] = midpoint(_neighbour(table, column, below), _neighbour(table, column, above))


@inlined
def _neighbour(table: RankedTable, column: int, key_or_row: int) -> float:
    return value_in_row(table, column, key_or_row) if table.row_step else value_of(table, column, key_or_row)


@inlined
def _write_level_orders(writer: TreeWriter, columns: Columns) -> None:
    """For each categorical column that the tree cuts."""
    out, table, end = writer.out, columns.table, writer.number + 1
    for column in each(table.n_columns):
        writer.is_cut[column] = False
    for split in range(writer.n_nodes >> 1):
        writer.is_cut[out.feature[writer.first_node + writer.split_nodes[split]]] = True
    for column in range(table.n_columns):
        n_levels, order = table.n_levels[column], out.order_starts[end]
        if writer.is_cut[column] and n_levels > 0:
            out.order_feature[order], out.order_size[order] = column, n_levels
            by_rank, by_code = (
                columns.positions[columns.starts[column] :],
                out.positions[out.position_starts[end] :],
            )
            for code in each(n_levels):
                by_code[code] = 0
            for rank in range(1, table.n_distinct[column] + 1):
                by_code[int(value_of(table, column, rank))] = by_rank[rank]
            out.order_starts[end] += 1
            out.position_starts[end] += n_levels
