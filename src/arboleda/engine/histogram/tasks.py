"""The work that threads share. A task is about one block of rows, or one group of features."""

from arboleda.engine.boosting.objectives import Objective, differentiate
from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.data.ranks import MISSING
from arboleda.engine.histogram.categories import BinOrders, arrange_cells, order_bins
from arboleda.engine.histogram.eligibility import Eligibility, may_try
from arboleda.engine.histogram.filling import (
    Histograms,
    accumulate,
    cells_of,
    fill_dense,
    fill_sparse,
    gather_cells,
    note_filled,
    restore_common_bin,
    subtract,
    totals_of,
)
from arboleda.engine.histogram.gradients import HESSIAN, Gradients, pack_block
from arboleda.engine.histogram.growing_tree import NO_FEATURE, NO_NODE, Frontier, Job, Nodes, Splits
from arboleda.engine.histogram.limits import Limits
from arboleda.engine.histogram.partition import (
    DRAWN,
    RowLists,
    draw_rows,
    rows_in,
    rows_of_block,
    split_block,
)
from arboleda.engine.histogram.splitting import Splitter, search_feature, start_search
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, WORDS_APART, Bytes, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import WIDTH, as_ints, load, numbered, splat, total, where, whole_vectors
from arboleda.engine.runtime.team import Board, claims, kind_of, share_of

PACK, PARTITION, SEARCH, FINISH, MEASURE = range(5)


@struct
class Stages:
    """All that one tree needs. Threads share the arrays, and each has its own copy of the numbers."""

    table: BinnedTable
    limits: Limits
    objective: Objective
    board: Board
    job: Job
    nodes: Nodes
    splits: Splits
    frontier: Frontier
    lists: RowLists
    gradients: Gradients
    histograms: Histograms
    orders: BinOrders
    eligibility: Eligibility
    splitter: Splitter
    goes_left: Bytes
    """By bin, for the split in hand."""
    n_groups: int
    group_starts: Longs
    group_splits: Splits
    """By group of features and child: the best split, with its score for a gain."""
    lists_leaves: bool
    leaves: Ints
    """If wanted, each row's leaf. The scores are then left to the caller."""
    leaf_weights: Floats
    """By block and node, if rows have weights."""
    block_losses: Floats
    """By block: the summed loss of its training rows, and of the others."""


@routine
def take_tasks(stages: Stages, notice: int, first_turn: int, last_turn: int) -> int:
    """From the shares of these turns. Returns how many this thread did."""
    n_done = 0
    for turn in range(first_turn, last_turn):
        start, stop, step = share_of(stages.board, notice, turn)
        for task in range(start, stop, step):
            if not claims(stages.board, notice, task):
                break
            do_task(stages, kind_of(notice), task)
            n_done += 1
    return n_done


@routine
def do_task(stages: Stages, kind: int, task: int) -> None:
    job, lists, thread = stages.job, stages.lists, stages.board.thread
    if kind == PACK:
        first, last = rows_of_block(lists, task)
        draw_rows(lists, task, stages.limits.subsample, job.seed[0], thread)
        pack_block(stages.gradients, stages.objective, job.column[0], lists.is_drawn, task, first, last)
    elif kind == PARTITION:
        _partition_and_fill(stages, task, thread)
    elif kind == SEARCH:
        _search_group(stages, task, thread)
    elif kind == FINISH:
        _finish_block(stages, task)
    else:
        _measure_block(stages.objective, lists, task, stages.block_losses[task * WORDS_APART :])


@inlined
def set_units(splitter: Splitter, limits: Limits, gradients: Gradients, column: int) -> None:
    unit = gradients.units[2 * column + HESSIAN]
    splitter.l2, splitter.min_hessian = min(limits.l2 / unit, 1e100), max(limits.min_leaf_hessian / unit, 1.0)


@inlined
def _partition_and_fill(stages: Stages, block: int, thread: int) -> None:
    """The rows are filled in while they are still in this thread's cache."""
    job, table, lists, parent, left = (
        stages.job,
        stages.table,
        stages.lists,
        stages.job.parent[0],
        stages.job.left[0],
    )
    if parent != NO_NODE:
        split_block(
            lists, table, block, parent, left, stages.splits.feature[parent], stages.goes_left, thread
        )
    for side in range(2):
        if (job.filled[0] >> side) & 1:
            cells = cells_of(stages.histograms, thread, side)
            note_filled(stages.histograms, thread, job.number[0])
            if job.fills_by_block[0]:
                fill_dense(cells, table, 0, table.n_dense, stages.gradients, lists, block, left + side)
            if table.n_dense < table.n_features:
                fill_sparse(cells, table, stages.gradients, lists, block, left + side)


@routine
def _search_group(stages: Stages, group: int, thread: int) -> None:
    """Finish both children's histograms for some features, and find each child's best split among them."""
    job, table, nodes, histograms, best = (
        stages.job,
        stages.table,
        stages.nodes,
        stages.histograms,
        stages.group_splits,
    )
    first, last, left, n_words = (
        stages.group_starts[group],
        stages.group_starts[group + 1],
        job.left[0],
        histograms.n_words,
    )
    filled, searched, subtracted = job.filled[0], job.searched[0], job.subtracted[0]
    fills_here = first < table.n_dense and not job.fills_by_block[0]
    splitter = stages.splitter
    is_new_job, splitter.job_number = splitter.job_number != job.number[0], job.number[0]
    if is_new_job:
        set_units(splitter, stages.limits, stages.gradients, job.column[0])
    for side in range(2):
        if (searched >> side) & 1:
            search = splitter.right if side else splitter.left
            if is_new_job:
                start_search(search, splitter, nodes, left + side)
            best.feature[2 * group + side], best.gain[2 * group + side] = NO_FEATURE, search.least_score
        for block in range(stages.lists.n_blocks if fills_here and (filled >> side) & 1 else 0):
            cells = cells_of(histograms, thread, side)
            fill_dense(cells, table, first, last, stages.gradients, stages.lists, block, left + side)

    for feature in range(first, last):
        n, column = whole_vectors(table.n_bins[feature]), table.columns[feature]
        for side in range(2):
            if (filled >> side) & 1:
                if fills_here:
                    cells = cells_of(histograms, thread, side)[
                        (feature - first) * CELLS_BY_FEATURE * n_words :
                    ]
                else:
                    cells = gather_cells(histograms, table, feature, side, job.number[0])
                totals = totals_of(histograms, nodes.place[left + side], feature, thread, side)
                _set_totals(stages, feature, left + side, cells, totals, thread)
                if subtracted != NO_NODE:
                    subtract(
                        totals_of(histograms, nodes.place[subtracted], feature, thread, 0),
                        totals,
                        n * n_words,
                    )
        for side in range(2):
            if (searched >> side) & 1 and may_try(stages.eligibility, side, column):
                node, at, direction = left + side, 2 * group + side, stages.limits.monotonic[column]
                totals = totals_of(histograms, nodes.place[node], feature, thread, side)
                search = splitter.right if side else splitter.left
                if search_feature(splitter, search, totals, n, direction, best, at, thread):
                    best.feature[at] = feature


@inlined
def _set_totals(stages: Stages, feature: int, node: int, cells: Longs, totals: Longs, thread: int) -> None:
    table, packing, n_bins = stages.table, stages.gradients.packing, stages.table.n_bins[feature]
    first, second, n_words = stages.nodes.first[node], stages.nodes.second[node], packing.n_words
    if table.n_levels[feature] > 0:
        if node == 0:
            order_bins(stages.orders, feature, n_bins, cells, packing, first, second, thread)
        arrange_cells(stages.orders, feature, n_bins, n_words, cells, thread)
    present = first - cells[0], second - cells[n_words - 1]
    accumulate(cells, n_bins, n_words, totals)
    if feature >= table.n_dense and table.common_bin[feature] != MISSING:
        n = whole_vectors(n_bins)
        for word in range(n_words):
            plane = totals[word * n :]
            restore_common_bin(plane, n, table.common_bin[feature], present[word] - plane[n - 1])


@inlined
def _finish_block(stages: Stages, block: int) -> None:
    """Add each leaf's step to the scores of its rows."""
    lists, objective, first = stages.lists, stages.objective, block * stages.lists.block_size
    scores = objective.scores[stages.job.column[0] * objective.stride + first :]
    for node in range(stages.job.n_nodes[0]):
        if stages.nodes.left[node] != 0:
            continue
        change = stages.nodes.step[node] * stages.limits.learning_rate
        for kind in range(2 if lists.has_others else 1):
            rows, n = rows_in(lists, block, node, kind)
            if stages.lists_leaves:
                for i in range(n):
                    stages.leaves[first + int(rows[i])] = node
            else:
                for i in range(n):
                    scores[rows[i]] += change
        if objective.has_weights:
            (rows, n), weight = rows_in(lists, block, node, DRAWN), 0.0
            for i in range(n):
                weight += objective.weights[first + int(rows[i])]
            stages.leaf_weights[block * lists.most_nodes + node] = weight


@inlined
def _measure_block(objective: Objective, lists: RowLists, block: int, losses: Floats) -> None:
    (first, last), training, others = rows_of_block(lists, block), splat(0.0), splat(0.0)
    for row in range(first, last, WIDTH):
        loss, is_training = differentiate(objective, row, 0)[0], as_ints(load(lists.is_training, row)) != 0
        is_counted = numbered(row) < last
        training = where(is_counted & is_training, training + loss, training)
        others = where(is_counted & (is_counted ^ is_training), others + loss, others)
    losses[0], losses[1] = total(training), total(others)
