"""Grow one tree. The leader decides what to do next, and all threads share the doing.

For each split: the blocks of rows are partitioned and the smaller child is filled; then each group of
features gets the larger child by subtraction, and is searched for both.
"""

import numpy as np

from arboleda.engine.histogram.categories import positions_of
from arboleda.engine.histogram.eligibility import choose_features
from arboleda.engine.histogram.filling import free_all_places, free_place, take_place
from arboleda.engine.histogram.gradients import (
    GRADIENT,
    HESSIAN,
    count_of,
    fit_units,
    hessian_of,
    sum_of_words,
)
from arboleda.engine.histogram.growing_tree import (
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_FEATURE,
    NO_NODE,
    NO_PLACE,
    NONE_MISSING,
    Nodes,
    copy_split,
    pop,
    push,
)
from arboleda.engine.histogram.splitting import score_of, value_of
from arboleda.engine.histogram.tasks import (
    FINISH,
    MEASURE,
    PACK,
    PARTITION,
    SEARCH,
    Stages,
    do_task,
    set_units,
    take_tasks,
)
from arboleda.engine.histogram.writer import write_tree
from arboleda.engine.runtime.compiler import inlined, kernel, routine
from arboleda.engine.runtime.team import (
    NO_NOTICE,
    helpers_finish_soon,
    is_worth_stealing,
    join_board,
    next_notice,
    post,
    report_done,
    wait_for_helpers,
)
from arboleda.engine.trees import PackedTrees

GROW, MEASURE_LOSS, HELP = range(3)

_WORTH_SHARING = 1000
"""About how many additions take as long as calling on the helpers."""

_ROWS_BY_BIN = 4
"""Filling by blocks leaves each thread's cells to be gathered, which pays only with this many rows a bin."""


@kernel
def run(
    stages: Stages, order: int, thread: int, column: int, seed: int, out: PackedTrees, number: int
) -> None:
    """Leader and helpers enter by one kernel, so that the tasks are compiled once."""
    join_board(stages.board, thread)
    if order == GROW:
        _grow(stages, column, seed)
        write_tree(stages, out, number)
    elif order == MEASURE_LOSS:
        _share(stages, MEASURE, stages.lists.n_blocks, 4 * stages.table.n_rows)
    else:
        notice = next_notice(stages.board, 0)
        while notice != NO_NOTICE:
            report_done(stages.board, take_tasks(stages, notice, 0, 1))
            if is_worth_stealing(stages.board, notice):
                report_done(stages.board, take_tasks(stages, notice, 1, stages.board.n_threads))
            notice = next_notice(stages.board, notice)


@routine
def _share(stages: Stages, kind: int, n_tasks: int, effort: int) -> None:
    if stages.board.n_threads == 1 or n_tasks == 1 or effort < _WORTH_SHARING:
        for task in range(n_tasks):
            do_task(stages, kind, task)
    else:
        notice = post(stages.board, kind, n_tasks)
        n_done = take_tasks(stages, notice, 0, 1)
        if not helpers_finish_soon(stages.board, notice, n_done):
            wait_for_helpers(
                stages.board, notice, n_done + take_tasks(stages, notice, 1, stages.board.n_threads)
            )


@inlined
def _grow(stages: Stages, column: int, seed: int) -> None:
    job, nodes, gradients, limits = stages.job, stages.nodes, stages.gradients, stages.limits
    n_blocks, n_rows = stages.lists.n_blocks, stages.table.n_rows
    job.column[0], job.seed[0] = column, seed
    _share(stages, PACK, n_blocks, 2 * n_rows)
    if fit_units(gradients, column, n_blocks):
        _share(stages, PACK, n_blocks, 2 * n_rows)
    set_units(stages.splitter, limits, gradients, column)
    free_all_places(stages.histograms)
    first, second = sum_of_words(gradients, n_blocks)
    _add_node(nodes, 0, NO_NODE, first, second)

    n_nodes, stages.frontier.n = 1, 0
    _expand(stages, NO_NODE, 0, True)
    while stages.frontier.n > 0 and (n_nodes + 1) >> 1 < limits.max_leaves:
        parent = pop(stages.frontier)
        _add_children(stages, parent, n_nodes)
        _expand(stages, parent, n_nodes, (n_nodes + 3) >> 1 < limits.max_leaves)
        n_nodes += 2

    unit = gradients.units[2 * column + GRADIENT] / gradients.units[2 * column + HESSIAN]
    for node in range(n_nodes):
        step = value_of(stages.splitter, nodes, node) * unit
        nodes.step[node] = min(max(step, -limits.longest_step), limits.longest_step)
    job.n_nodes[0] = n_nodes
    _share(stages, FINISH, n_blocks, n_rows)


@inlined
def _add_node(nodes: Nodes, node: int, parent: int, first: int, second: int) -> None:
    nodes.first[node], nodes.second[node], nodes.parent[node] = first, second, parent
    nodes.left[node], nodes.place[node] = 0, NO_PLACE
    if parent == NO_NODE:
        nodes.depth[node], nodes.lower[node], nodes.upper[node] = 0, -np.inf, np.inf
    else:
        nodes.depth[node] = nodes.depth[parent] + 1
        nodes.lower[node], nodes.upper[node] = nodes.lower[parent], nodes.upper[parent]


@inlined
def _add_children(stages: Stages, parent: int, left: int) -> None:
    """Their sums and bounds, and which bins go to each."""
    nodes, splits, table, packing = stages.nodes, stages.splits, stages.table, stages.gradients.packing
    feature, first, second = splits.feature[parent], splits.left_first[parent], splits.left_second[parent]
    nodes.left[parent] = left
    _add_node(nodes, left, parent, first, second)
    _add_node(nodes, left + 1, parent, nodes.first[parent] - first, nodes.second[parent] - second)
    direction = stages.limits.monotonic[table.columns[feature]]
    if direction != 0:
        middle = (value_of(stages.splitter, nodes, left) + value_of(stages.splitter, nodes, left + 1)) / 2
        nodes.upper[left + int(direction < 0)] = nodes.lower[left + int(direction > 0)] = middle
    if splits.missing[parent] == NONE_MISSING:
        # A split that saw no missing value sends one to its heavier side.
        if stages.objective.has_weights:
            is_left_heavier = 2 * hessian_of(packing, second) > hessian_of(packing, nodes.second[parent])
        else:
            is_left_heavier = 2 * count_of(packing, second) > count_of(packing, nodes.second[parent])
        splits.missing[parent] = MISSING_LEFT if is_left_heavier else MISSING_RIGHT
    goes_left, last_left = stages.goes_left, splits.last_left[parent]
    if table.n_levels[feature] > 0:
        positions = positions_of(stages.orders, feature)
        for bin in range(table.n_bins[feature] + 1):
            goes_left[bin] = positions[bin] <= last_left
    else:
        for bin in range(table.n_bins[feature] + 1):
            goes_left[bin] = bin <= last_left
    goes_left[0] = splits.missing[parent] == MISSING_LEFT


@routine
def _expand(stages: Stages, parent: int, left: int, has_room: bool) -> None:
    """Send the parent's rows to its children, and put those that have a split on the frontier."""
    job, table, nodes, histograms = stages.job, stages.table, stages.nodes, stages.histograms
    n_filled = _plan(stages, parent, left, has_room)
    n_moved = 0 if parent == NO_NODE else count_of(stages.gradients.packing, nodes.second[parent])
    n_bins = histograms.starts[table.n_features]
    job.fills_by_block[0] = n_filled * table.n_features >= _ROWS_BY_BIN * n_bins * stages.board.n_threads
    n_by_block = table.n_features if job.fills_by_block[0] else table.n_features - table.n_dense
    _share(stages, PARTITION, stages.lists.n_blocks, n_moved + n_filled * n_by_block)
    if job.searched[0] == 0:
        return
    _share(stages, SEARCH, stages.n_groups, 2 * n_bins + n_filled * (table.n_features - n_by_block))
    for side in range(2):
        node = left + side
        if (job.searched[0] >> side) & 1 and _keeps_best_split(stages, node, side):
            # If every leaf will be split in the end, depth first needs the fewest histograms.
            push(
                stages.frontier, node, stages.splits.gain[node] if stages.limits.is_leaf_wise else float(node)
            )
        elif side == 0 or parent != NO_NODE:
            free_place(histograms, nodes.place[node])


@inlined
def _plan(stages: Stages, parent: int, left: int, has_room: bool) -> int:
    """Set the job: which children to search, and how each gets its histogram. Returns the rows to fill."""
    job, nodes, limits, histograms, packing = (
        stages.job,
        stages.nodes,
        stages.limits,
        stages.histograms,
        stages.gradients.packing,
    )
    n_right = 0 if parent == NO_NODE else count_of(packing, nodes.second[left + 1])
    counts = count_of(packing, nodes.second[left]), n_right
    searched, depth = 0, nodes.depth[left]
    for side in range(2 if has_room and depth < limits.max_depth and stages.n_groups > 0 else 0):
        if counts[side] >= 2 * limits.min_leaf_rows:
            searched |= 1 << side
            if stages.eligibility.is_limited:
                choose_features(
                    stages.eligibility,
                    stages.table,
                    limits,
                    nodes,
                    stages.splits,
                    left + side,
                    side,
                    job.seed[0],
                )

    filled, subtracted, larger = searched, NO_NODE, int(counts[1] > counts[0])
    place = NO_PLACE if parent == NO_NODE else nodes.place[parent]
    if place != NO_PLACE and searched != 0:
        filled, subtracted, nodes.place[left + larger] = 1 << (1 - larger), left + larger, place
    else:
        free_place(histograms, place)
    n_filled = 0
    for side in range(2):
        if (filled >> side) & 1:
            n_filled += counts[side]
            has_grandchildren = depth + 1 < limits.max_depth and counts[side] >= 3 * limits.min_leaf_rows
            if has_grandchildren and counts[side] >= histograms.fewest_rows_to_keep:
                nodes.place[left + side] = take_place(histograms)
    job.number[0] += 1
    job.parent[0], job.left[0] = parent, left
    job.filled[0], job.searched[0], job.subtracted[0] = filled, searched, subtracted
    return n_filled


@inlined
def _keeps_best_split(stages: Stages, node: int, side: int) -> bool:
    """Of the groups' splits. Between equals, the earlier column of X wins."""
    found, columns, best = stages.group_splits, stages.table.columns, NO_FEATURE
    for at in range(side, 2 * stages.n_groups, 2):
        if found.feature[at] == NO_FEATURE:
            continue
        if (
            best == NO_FEATURE
            or found.gain[at] > found.gain[best]
            or (
                found.gain[at] == found.gain[best]
                and columns[found.feature[at]] < columns[found.feature[best]]
            )
        ):
            best = at
    if best == NO_FEATURE:
        return False
    copy_split(found, best, stages.splits, node)
    stages.splits.gain[node] -= score_of(stages.splitter, stages.nodes, node)
    return True
