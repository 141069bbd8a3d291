"""Grow a batch of trees, each from its own row weights, targets and seed."""

import numpy as np

from arboleda.engine.exact.frontier import add_new, make_wait, take_next
from arboleda.engine.exact.partition import partition
from arboleda.engine.exact.rows import collect_rows
from arboleda.engine.exact.rules import DISTANCES, ERRORS, SQUARES, TIE, UNLIMITED
from arboleda.engine.exact.split.candidate import NO_FEATURE
from arboleda.engine.exact.split.categories import order_levels
from arboleda.engine.exact.split.node_histograms import fill_child_sheets
from arboleda.engine.exact.split.screen import screen_node
from arboleda.engine.exact.split.splitter import find_best_split
from arboleda.engine.exact.statistics import label_rows, single_value, summarise, summarise_again
from arboleda.engine.exact.twigs import TWIG_ROWS, grow_twig, is_twig
from arboleda.engine.exact.workspace import Node, Workspace
from arboleda.engine.exact.writer import (
    record_ends,
    record_leaf,
    record_median,
    record_node,
    record_split,
    record_thresholds,
)
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, routine, struct
from arboleda.engine.runtime.lanes import each
from arboleda.engine.trees import PackedTrees


@struct
class Batch:
    """Tree t reads each array from t times its step; a step of 0 shares the array among the trees."""

    first_tree: int
    """Its number in the output."""
    n_trees: int
    seeds: Longs
    weights: Floats
    weight_step: int
    targets: Floats
    target_step: int
    has_last_targets: bool
    """Whether they are those that this workspace last grew on."""
    target_ranks: Ints
    features: Ints
    feature_step: int
    n_features: int
    leaves: Ints
    leaf_step: int
    """If not 0, `leaves` receives the leaf of each row that has weight."""
    cancelled: Flags


@kernel
def grow_trees(work: Workspace, batch: Batch, out: PackedTrees, vector_room: int) -> bool:
    """Returns False if it was cancelled or ran out of room for vectors."""
    tree, frontier, node, rules = work.tree, work.frontier, work.node, work.rules
    for index in range(batch.n_trees):
        _start_tree(work, batch, index)
        number = batch.first_tree + index
        tree.first_node, tree.first_vector = out.node_starts[number], out.vector_starts[number]
        while frontier.n_new + frontier.n_waiting > 0:
            if batch.cancelled[0] | (tree.first_vector + tree.n_vectors + TWIG_ROWS >= vector_room):
                return False
            chosen_feature = take_next(frontier, node)
            summarise(work)
            record_node(work, out, node.index, node.n, node.weight, node.loss)
            if rules.criterion == DISTANCES:
                record_median(work, out)
            if is_twig(work) & (batch.leaf_step == 0):
                grow_twig(work, out)
            elif not (_may_split(work) and _finds_split(work, chosen_feature)):
                record_leaf(work, out)
                if batch.leaf_step > 0:
                    _note_leaf(node, batch.leaves[index * batch.leaf_step :])
            elif rules.max_leaves < UNLIMITED and chosen_feature == NO_FEATURE:
                gain = work.best.gain if work.best.gain > node.tolerance else 0.0
                make_wait(frontier, work.best.feature, gain)
            else:
                n_left, below, above = partition(work)
                record_split(work, out, below, above)
                if work.grid.n_buckets > 0:
                    fill_child_sheets(work, n_left)
                _add_children(work, n_left)
        record_thresholds(work, out)
        record_ends(work, out, number)
    return True


@routine
def _start_tree(work: Workspace, batch: Batch, index: int) -> None:
    tree, rules, features = work.tree, work.rules, batch.features[index * batch.feature_step :]
    tree.seed, tree.n_draws, tree.n_nodes, tree.n_vectors = batch.seeds[index], 0, 1, 0
    tree.all_targets, tree.target_ranks = batch.targets[index * batch.target_step :], batch.target_ranks
    tree.n_features = batch.n_features
    work.screen.drift[0] *= batch.has_last_targets
    for i in each(tree.n_features):
        tree.features[i] = features[i]
        tree.constant_to[features[i]] = 0
    n = collect_rows(work, batch.weights[index * batch.weight_step :])
    tree.loss_unit = rules.impurity_scale * tree.target_unit
    if rules.criterion == SQUARES:
        tree.loss_unit *= tree.target_unit
    work.frontier.n_new = work.frontier.n_waiting = 0
    add_new(work.frontier, 0, 0, n, 0, -np.inf, np.inf)


@inlined
def _note_leaf(node: Node, leaves: Ints) -> None:
    rows, leaf = node.rows, node.index
    for i in each(node.n):
        leaves[rows[i]] = leaf


@inlined
def _may_split(work: Workspace) -> bool:
    node, rules = work.node, work.rules
    has_room = (node.depth < rules.max_depth) & ((work.tree.n_nodes + 1) >> 1 < rules.max_leaves)
    return has_room & (node.loss > 0) & (node.n >= rules.min_rows_to_split)


@inlined
def _finds_split(work: Workspace, chosen_feature: int) -> bool:
    node, tree, rules, best = work.node, work.tree, work.rules, work.best
    if rules.n_classes > 0:
        label_rows(work)
    if node.index == 0:
        tree.weight = node.weight
        for i in range(tree.n_features):
            if work.table.n_levels[tree.features[i]] > 0:
                order_levels(work, tree.features[i])
    node.min_side_weight = max(rules.min_leaf_fraction * tree.weight * (1 - TIE), node.lightest / 2)
    if work.grid.n_buckets > 0:
        screen_node(work)
    find_best_split(work, chosen_feature)
    if node.criterion == ERRORS and best.gain <= node.tolerance:
        # No cut lowers the error. Gini picks among them, where the first would peel off one row at a time.
        node.criterion = SQUARES
        find_best_split(work, chosen_feature)
        best.gain = 0.0
    is_worthwhile = (best.gain + node.tolerance) * tree.loss_unit >= rules.min_decrease * tree.weight
    return (best.feature != NO_FEATURE) & (is_worthwhile | (rules.min_decrease == 0))


@inlined
def _add_children(work: Workspace, n_left: int) -> None:
    node, left, direction = work.node, work.tree.n_nodes, work.rules.monotonic[work.best.feature]
    start, n_right, depth = node.start, node.n - n_left, node.depth + 1
    left_lower, left_upper = right_lower, right_upper = node.lower, node.upper
    if direction != 0:
        left_value = _value_of_rows(work, start, n_left, depth)
        middle = (left_value + _value_of_rows(work, start + n_left, n_right, depth)) / 2
        if direction > 0:
            left_upper = right_lower = middle
        else:
            left_lower = right_upper = middle
    add_new(work.frontier, left + 1, start + n_left, n_right, depth, right_lower, right_upper)
    add_new(work.frontier, left, start, n_left, depth, left_lower, left_upper)
    work.tree.n_nodes += 2


@routine
def _value_of_rows(work: Workspace, start: int, n: int, depth: int) -> float:
    node = work.node
    node.start, node.n, node.depth = start, n, depth
    summarise_again(work)
    return min(max(single_value(work), node.lower), node.upper)
