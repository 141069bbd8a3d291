"""Grow a batch of trees, each from its own row weights, targets and seed.

Each stage keeps its own state. Only this file sees them all, and hands each what it needs.
"""

import numpy as np

from arboleda.engine.data.bins import FixedBins
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.draws import Draws, new_draws, seed_draws
from arboleda.engine.exact.frontier import Frontier, add_new, make_wait, new_frontier, take_next
from arboleda.engine.exact.node import Node, new_node, single_prediction
from arboleda.engine.exact.partition import is_left_heavier, partition, row_with_key, survey_cut
from arboleda.engine.exact.rows import TreeRows, collect_rows, locate, new_tree_rows
from arboleda.engine.exact.rules import TIE, UNLIMITED, Rules
from arboleda.engine.exact.split.candidate import MISSING_LEFT, NO_FEATURE, NONE_MISSING, Split
from arboleda.engine.exact.split.categories import LevelScores, new_level_scores, order_levels
from arboleda.engine.exact.split.keys import Columns, new_columns
from arboleda.engine.exact.split.node_histograms import fill_child_histograms
from arboleda.engine.exact.split.screen import Screen, new_screen, screen_node
from arboleda.engine.exact.split.splitter import Splitter, find_best_split, forget_constants, new_splitter
from arboleda.engine.exact.statistics import label_rows, summarise
from arboleda.engine.exact.twigs import TWIG_ROWS, Twig, grow_twig, is_twig, new_twig
from arboleda.engine.exact.writer import (
    TreeWriter,
    finish_tree,
    new_writer,
    start_tree,
    write_leaf,
    write_node,
    write_split,
)
from arboleda.engine.runtime.allocation import unused
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, routine, struct
from arboleda.engine.runtime.lanes import each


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
    target_ranks: Ints
    target_step: int
    features: Ints
    feature_step: int
    n_features: int
    leaves: Ints
    leaf_step: int
    """If not 0, `leaves` receives the leaf of each row that has weight."""
    cancelled: Flags


@struct
class Stages:
    """One thread's state. It is allocated once, and serves tree after tree."""

    rules: Rules
    columns: Columns
    draws: Draws
    rows: TreeRows
    frontier: Frontier
    node: Node
    child: Node
    """Monotonic constraints need the children's predictions as soon as a node is split."""
    level_scores: LevelScores
    screen: Screen
    splitter: Splitter
    twig: Twig
    writer: TreeWriter


def new_stages(table: RankedTable, bins: FixedBins, rules: Rules) -> Stages:
    room = rules.room_for(table.n_rows)
    return Stages(
        rules=rules,
        columns=new_columns(table),
        draws=new_draws(rules, table.n_columns),
        rows=new_tree_rows(table.n_rows, rules.n_outputs, room),
        frontier=new_frontier(rules, table.n_rows),
        node=new_node(rules, room),
        child=new_node(rules, room) if rules.is_constrained else unused(Node),
        level_scores=new_level_scores(table, rules.most_channels, room),
        screen=new_screen(bins, rules, room),
        splitter=new_splitter(table, rules, room),
        twig=new_twig(table, rules),
        writer=new_writer(rules, table.n_rows, table.n_columns),
    )


@kernel
def grow_trees(stages: Stages, batch: Batch, vector_room: int) -> bool:
    """Returns False if it was cancelled or ran out of room for vectors."""
    rules, frontier, node, writer = stages.rules, stages.frontier, stages.node, stages.writer
    for tree in range(batch.n_trees):
        _plant(stages, batch, tree)
        tree_weight = 0.0
        while frontier.n_new + frontier.n_waiting > 0:
            if batch.cancelled[0] | (writer.first_vector + writer.n_vectors + TWIG_ROWS >= vector_room):
                return False
            chosen_feature = take_next(frontier, stages.rows, node)
            summarise(node, stages.rows, rules.criterion)
            write_node(writer, node)
            tree_weight = node.weight if node.index == 0 else tree_weight
            if is_twig(stages.twig, node, rules.max_depth) & (batch.leaf_step == 0):
                grow_twig(
                    stages.twig, node, stages.rows, stages.columns, stages.draws, rules.criterion, writer
                )
            elif not (
                _may_split(node, rules, writer.n_nodes) and _finds_split(stages, chosen_feature, tree_weight)
            ):
                write_leaf(writer, node)
                if batch.leaf_step > 0:
                    _note_leaf(node, batch.leaves[tree * batch.leaf_step :])
            elif rules.max_leaves < UNLIMITED and chosen_feature == NO_FEATURE:
                # Leaf-wise, a node waits until no other has more to gain, and then searches its column again.
                best = stages.splitter.best
                make_wait(frontier, best.feature, best.gain if best.gain > node.tolerance else 0.0)
            else:
                _split_node(stages, stages.splitter.best)
        finish_tree(writer, stages.columns)
    return True


@routine
def _plant(stages: Stages, batch: Batch, tree: int) -> None:
    """Start a tree, with its root alone on the frontier."""
    rows, frontier = stages.rows, stages.frontier
    seed_draws(stages.draws, batch.seeds[tree], batch.features[tree * batch.feature_step :], batch.n_features)
    forget_constants(stages.splitter, stages.draws)
    rows.all_targets = batch.targets[tree * batch.target_step :]
    rows.target_ranks = batch.target_ranks[tree * batch.target_step :]
    n = collect_rows(rows, batch.weights[tree * batch.weight_step :])
    start_tree(stages.writer, batch.first_tree + tree, rows, stages.rules)
    frontier.n_new = frontier.n_waiting = 0
    add_new(frontier, 0, 0, n, 0, -np.inf, np.inf)


@inlined
def _note_leaf(node: Node, leaves: Ints) -> None:
    rows, leaf = node.rows, node.index
    for i in each(node.n):
        leaves[rows[i]] = leaf


@inlined
def _may_split(node: Node, rules: Rules, n_nodes: int) -> bool:
    has_room = (node.depth < rules.max_depth) & ((n_nodes + 1) >> 1 < rules.max_leaves)
    return has_room & (node.loss > 0) & (node.n >= rules.min_rows_to_split)


@inlined
def _finds_split(stages: Stages, chosen_feature: int, tree_weight: float) -> bool:
    """Leaves the split in `stages.splitter.best`."""
    node, rules, columns, draws, screen = (
        stages.node,
        stages.rules,
        stages.columns,
        stages.draws,
        stages.screen,
    )
    if node.has_classes:
        label_rows(node)
    for i in range(draws.n_features if node.index == 0 and columns.has_categories else 0):
        if columns.table.n_levels[draws.features[i]] > 0:
            order_levels(stages.level_scores, node, draws.features[i], columns)
    node.min_side_weight = max(rules.min_leaf_fraction * tree_weight * (1 - TIE), node.lightest / 2)
    if screen.is_enabled:
        screen_node(screen, node, stages.rows.heaviest)
    best = find_best_split(stages.splitter, node, rules.criterion, columns, draws, screen, chosen_feature)
    if rules.fallback.formulas != rules.criterion.formulas and best.gain <= node.tolerance:
        best = find_best_split(stages.splitter, node, rules.fallback, columns, draws, screen, chosen_feature)
        best.gain = 0.0
    is_worthwhile = (best.gain + node.tolerance) * stages.writer.loss_unit >= rules.min_decrease * tree_weight
    return (best.feature != NO_FEATURE) & (is_worthwhile | (rules.min_decrease == 0))


@inlined
def _split_node(stages: Stages, split: Split) -> None:
    node = stages.node
    n_left, below, above = survey_cut(node, split)
    if stages.columns.table.row_step != 0:
        below, above = row_with_key(node, split, below), row_with_key(node, split, above)
    left_weight = partition(node, split, n_left, stages.rows)
    missing_left = split.missing == MISSING_LEFT
    if split.missing == NONE_MISSING:
        missing_left = is_left_heavier(left_weight, node.weight)
    left = write_split(stages.writer, node.index, split.feature, split.threshold, missing_left, below, above)
    if stages.screen.is_enabled and node.depth + 1 < stages.rules.max_depth:
        fill_child_histograms(stages.screen.histograms, node, left, n_left, stages.rows)

    left_lower, left_upper = right_lower, right_upper = node.lower, node.upper
    direction = stages.rules.monotonic[split.feature]
    if direction != 0:
        middle = _between_children(node, n_left, stages.rows, stages.rules, stages.child)
        if direction > 0:
            left_upper = right_lower = middle
        else:
            left_lower = right_upper = middle
    start, depth = node.start, node.depth + 1
    add_new(stages.frontier, left + 1, start + n_left, node.n - n_left, depth, right_lower, right_upper)
    add_new(stages.frontier, left, start, n_left, depth, left_lower, left_upper)


@routine
def _between_children(node: Node, n_left: int, rows: TreeRows, rules: Rules, child: Node) -> float:
    """Halfway between their predictions. Everything below one child must stay on its own side of that."""
    child.lower, child.upper = node.lower, node.upper
    locate(child, rows, node.depth + 1, node.start, n_left)
    summarise(child, rows, rules.criterion)
    left_prediction = single_prediction(child)
    locate(child, rows, node.depth + 1, node.start + n_left, node.n - n_left)
    summarise(child, rows, rules.criterion)
    return (left_prediction + single_prediction(child)) / 2
