"""Boost for several rounds in one call. A round is one tree, whose leaves have a step for every column."""

import numpy as np

from arboleda.engine.boosting.derivatives import normalise_rows
from arboleda.engine.boosting.objectives import Objective
from arboleda.engine.runtime.arrays import Floats, Longs, Shorts
from arboleda.engine.runtime.compiler import inlined, kernel, struct
from arboleda.engine.runtime.lanes import each, whole_vectors
from arboleda.engine.runtime.random_numbers import random_below
from arboleda.engine.symmetric.features import Features, Rules
from arboleda.engine.symmetric.leaf_steps import Nodes, count_rows, set_steps
from arboleda.engine.symmetric.search import Search, Splits, search_level
from arboleda.engine.symmetric.sketch import Sketch, fill_sketch, set_derivatives
from arboleda.engine.symmetric.writer import write_gains, write_splits, write_steps
from arboleda.engine.trees import PackedTrees

_MOST_SEED = 2**31 - 1


@struct
class Stages:
    features: Features
    rules: Rules
    objective: Objective
    sketch: Sketch
    search: Search
    splits: Splits
    nodes: Nodes
    leaves: Shorts
    """By row: its node, counted from the first of the deepest level so far."""
    listed: Longs


@kernel
def boost(stages: Stages, seed: int, learning_rates: Floats, out: PackedTrees, first: int, last: int) -> None:
    """Write trees first..last."""
    objective, n_columns, n_training = stages.objective, stages.sketch.n_columns, stages.features.n_training
    for number in range(first, last):
        tree_seed = random_below(seed, number, _MOST_SEED)
        if n_columns > 1:
            outputs = objective.losses, objective.tops, objective.per_odds
            normalise_rows(
                objective.y,
                objective.scores,
                objective.stride,
                n_columns,
                0,
                whole_vectors(n_training),
                *outputs,
            )
        fill_sketch(stages.sketch, objective, n_training, tree_seed)
        _grow(stages, tree_seed)
        _take_steps(stages, learning_rates[number], out, number)


@inlined
def _grow(stages: Stages, seed: int) -> None:
    features, rules, leaves = stages.features, stages.rules, stages.leaves
    first_row = random_below(seed, -1, features.n_training)
    for row in each(features.n_rows):
        leaves[row] = 0
    for level in range(rules.depth):
        level_seed = random_below(seed, -8 - level, _MOST_SEED)
        search_level(
            stages.search, features, rules, stages.sketch, leaves, first_row, level, level_seed, stages.splits
        )
        _descend(features, stages.splits, level, leaves)


@inlined
def _descend(features: Features, splits: Splits, level: int, leaves: Shorts) -> None:
    """Move every row down a level. Taking 1 from its bin wraps NaN's round to the highest."""
    bins, shift = features.bins[splits.feature[level] * features.n_rows :], splits.missing_right[level]
    last_left = np.uint8(splits.last_left[level] - shift)
    for row in each(features.n_rows):
        leaves[row] = 2 * leaves[row] + (np.uint8(bins[row] - shift) > last_left)


@inlined
def _take_steps(stages: Stages, learning_rate: float, out: PackedTrees, number: int) -> None:
    features, rules, objective, sketch, nodes = (
        stages.features,
        stages.rules,
        stages.objective,
        stages.sketch,
        stages.nodes,
    )
    n_leaves, n_training = 1 << rules.depth, features.n_training
    count_rows(
        nodes, stages.leaves, objective.weights if objective.has_weights else nodes.ones, n_training, n_leaves
    )
    write_splits(nodes, stages.splits, features, n_leaves, stages.listed, out, number)
    for column in range(sketch.n_columns):
        channel = column if sketch.n_columns == sketch.n_channels else 0
        gradients, hessians = (
            sketch.gradients[channel * sketch.stride :],
            sketch.hessians[channel * sketch.stride :],
        )
        if sketch.n_columns > sketch.n_channels:
            set_derivatives(objective, column, n_training, False, 1.0, gradients, hessians)
        set_steps(nodes, stages.splits, features, rules, gradients, hessians, n_leaves)
        write_steps(nodes, stages.listed, column, out, number)
        scores, steps = objective.scores[column * objective.stride :], nodes.step[n_leaves:]
        for row in each(features.n_rows):
            scores[row] += learning_rate * steps[stages.leaves[row]]
    write_gains(nodes, stages.splits, features, stages.listed, out, number)
