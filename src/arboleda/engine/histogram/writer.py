"""Write a grown tree into `Trees`."""

from arboleda.engine.histogram.categories import positions_of
from arboleda.engine.histogram.gradients import GRADIENT, HESSIAN, count_of
from arboleda.engine.histogram.growing_tree import MISSING_LEFT
from arboleda.engine.histogram.tasks import Stages
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.trees import LEAF, PackedTrees


@routine
def write_tree(stages: Stages, out: PackedTrees, number: int) -> None:
    """A leaf holds its step. A node's impurity is the gain of the splits from it down, over its weight."""
    nodes, splits, table, root = stages.nodes, stages.splits, stages.table, out.node_starts[number]
    units, n_nodes = stages.gradients.units[2 * stages.job.column[0] :], stages.job.n_nodes[0]
    out.node_starts[number + 1], out.vector_starts[number + 1] = root + n_nodes, out.vector_starts[number]
    out.order_starts[number + 1], out.position_starts[number + 1] = (
        out.order_starts[number],
        out.position_starts[number],
    )
    for node in range(n_nodes - 1, -1, -1):
        at, left = root + node, root + nodes.left[node]
        out.n_rows[at] = count_of(stages.gradients.packing, nodes.second[node])
        if left == root:
            out.feature[at], out.threshold[at], out.jump[at], out.missing_left[at] = (
                LEAF,
                nodes.step[node],
                0,
                False,
            )
            out.weight[at], out.impurity[at] = max(_leaf_weight(stages, node), 1e-300), 0.0
            continue
        feature, last_left = splits.feature[node], splits.last_left[node]
        out.feature[at], out.jump[at], out.missing_left[at] = (
            table.columns[feature],
            left - at,
            splits.missing[node] == MISSING_LEFT,
        )
        is_category = table.n_levels[feature] > 0
        out.threshold[at] = (
            last_left + 0.5 if is_category else table.edges[table.edge_starts[feature] + last_left - 1]
        )
        gain = splits.gain[node] * units[GRADIENT] / units[HESSIAN] * units[GRADIENT]
        below = out.weight[left] * out.impurity[left] + out.weight[left + 1] * out.impurity[left + 1]
        out.weight[at] = out.weight[left] + out.weight[left + 1]
        out.impurity[at] = min(gain + below, 1e280) / out.weight[at]
    for feature in range(table.n_dense):
        if table.n_levels[feature] > 0 and _cuts(stages, feature):
            _write_order(stages, feature, out, number + 1)


@inlined
def _leaf_weight(stages: Stages, node: int) -> float:
    if not stages.objective.has_weights:
        return float(count_of(stages.gradients.packing, stages.nodes.second[node]))
    weight = 0.0
    for block in range(stages.lists.n_blocks):
        weight += stages.leaf_weights[block * stages.lists.most_nodes + node]
    return weight


@inlined
def _cuts(stages: Stages, feature: int) -> bool:
    is_cut = False
    for node in range(stages.job.n_nodes[0]):
        is_cut |= (stages.nodes.left[node] != 0) & (stages.splits.feature[node] == feature)
    return is_cut


@inlined
def _write_order(stages: Stages, feature: int, out: PackedTrees, end: int) -> None:
    table, order, by_level = stages.table, out.order_starts[end], out.positions[out.position_starts[end] :]
    bin_of_level, positions = (
        table.bin_of_level[table.level_starts[feature] :],
        positions_of(stages.orders, feature),
    )
    out.order_feature[order], out.order_size[order] = table.columns[feature], table.n_levels[feature]
    for level in range(table.n_levels[feature]):
        by_level[level] = positions[bin_of_level[level]]
    out.order_starts[end] += 1
    out.position_starts[end] += table.n_levels[feature]
