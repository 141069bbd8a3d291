"""Finish a subtree whose rows fit one vector. Most splits of a full tree are in such twigs.

The rows stay where they are, and a node is a set of lanes, held as bits. The squared error of any set is

    sum over its pairs of (w_i w_j d_ij) / sum of its w_i

where d is the squared distance between two targets, or class indicators. So one table of pairs scores every
cut of every node in the twig, for any number of classes or outputs, and no mean is needed.
"""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, values_of
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.draws import FOR_THRESHOLD, Draws, draw_feature, draw_fraction, has_tried_enough
from arboleda.engine.exact.node import Node, new_node
from arboleda.engine.exact.partition import is_left_heavier
from arboleda.engine.exact.rows import TreeRows, targets_of
from arboleda.engine.exact.rules import TIE, UNLIMITED, Rules
from arboleda.engine.exact.split.candidate import NO_FEATURE
from arboleda.engine.exact.split.keys import Columns, key_of, keys_of
from arboleda.engine.exact.split.random_cuts import key_between, threshold_between
from arboleda.engine.exact.statistics import summarise
from arboleda.engine.exact.writer import TreeWriter, write_leaf, write_pure_leaf, write_split, write_totals
from arboleda.engine.runtime.allocation import allocate, unused, zeros
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    append,
    as_bits,
    as_mask,
    count,
    first_bit,
    largest,
    load,
    numbered,
    smallest,
    splat,
    store,
    total,
    where,
)

TWIG_ROWS = 8
_LANE_BITS, _LANE = 3, TWIG_ROWS - 1
"""In a twig a key is followed by its row's lane, so that no two are equal."""


@struct
class Twig:
    is_enabled: bool
    has_one_output: bool
    names_rows: bool
    """Whether the writer takes the rows beside a cut, rather than their keys."""
    least_weight: float
    rows: Ints
    weights: Floats
    targets: Floats
    alike: Ints
    """For each row, the lanes with the same target, as bits."""
    pairs: Floats
    """For each row, a vector: the product of two rows' weights and the distance between their targets."""
    keys: Ints
    with_lower: Floats
    with_higher: Floats
    """A row's pairs summed over the node's rows on each side of it."""
    n_pending: int
    pending_members: Ints
    pending_indices: Ints
    """A stack of the nodes that are yet to be split."""
    n_leaves: int
    leaf_members: Ints
    leaf_indices: Ints
    """The leaves that are mixed or have several outputs. Each is summed up as an ordinary node, in `leaf`."""
    leaf: Node


def new_twig(table: RankedTable, rules: Rules) -> Twig:
    if not suits_twigs(table, rules):
        return unused(Twig)
    leaf = new_node(rules, rules.room_for(TWIG_ROWS))
    leaf.rows, leaf.weights, leaf.targets = zeros(WIDTH, np.int32), zeros(WIDTH), zeros(WIDTH)
    return allocate(
        Twig,
        WIDTH,
        is_enabled=True,
        has_one_output=rules.n_outputs == 1,
        names_rows=table.row_step != 0,
        pairs=WIDTH * WIDTH,
        leaf=leaf,
    )


def suits_twigs(table: RankedTable, rules: Rules) -> bool:
    """Twigs know squared error and Gini on plain keys, and no rule that stops a tree or forbids a cut."""
    is_plain = not (table.is_sparse or table.has_missing) and table.n_rows < UNLIMITED >> _LANE_BITS
    is_free = not (rules.min_leaf_fraction or rules.min_decrease or rules.is_constrained)
    is_full = rules.min_rows_to_split == 2 and rules.max_leaves == UNLIMITED and rules.max_depth > TWIG_ROWS
    return is_plain and is_free and is_full and rules.criterion.is_squared_error


@inlined
def is_twig(twig: Twig, node: Node, max_depth: int) -> bool:
    """Whether the node is that small, and no rule will stop it short of pure leaves."""
    is_free = twig.is_enabled & (node.depth > 0) & (node.depth + TWIG_ROWS <= max_depth)
    return (node.n <= TWIG_ROWS) & (node.loss > 0) & node.is_well_scaled & is_free


@routine
def grow_twig(
    twig: Twig,
    node: Node,
    tree: TreeRows,
    columns: Columns,
    draws: Draws,
    criterion: Criterion,
    writer: TreeWriter,
) -> None:
    """Split the node, and the nodes below it, until each is pure or no column varies in it."""
    _tabulate_pairs(twig, node, tree)
    twig.pending_members[0], twig.pending_indices[0] = (1 << node.n) - 1, node.index
    twig.n_pending, twig.n_leaves = 1, 0
    while twig.n_pending > 0:
        twig.n_pending -= 1
        members, index = int(twig.pending_members[twig.n_pending]), int(twig.pending_indices[twig.n_pending])
        if count(as_mask(members)) == 2:
            _split_two_rows(twig, members, index, columns, draws, writer)
        else:
            _split_rows(twig, members, index, columns, draws, writer)
    for number in range(twig.n_leaves):
        leaf, is_member = twig.leaf, as_mask(twig.leaf_members[number])
        append(leaf.rows, 0, load(twig.rows, 0), is_member)
        append(leaf.weights, 0, load(twig.weights, 0), is_member)
        append(leaf.targets, 0, load(twig.targets, 0), is_member)
        leaf.index, leaf.n = twig.leaf_indices[number], count(is_member)
        summarise(leaf, tree, criterion)
        write_totals(writer, leaf.index, leaf.n, leaf.weight, leaf.loss)
        write_leaf(writer, leaf)


@inlined
def _tabulate_pairs(twig: Twig, node: Node, tree: TreeRows) -> None:
    weights = where(numbered(0) < node.n, load(node.weights, 0), 0.0)
    twig.least_weight = node.lightest / 2
    store(twig.rows, 0, load(node.rows, 0))
    store(twig.weights, 0, weights)
    store(twig.targets, 0, load(node.targets, 0))
    for lane in range(TWIG_ROWS):
        store(twig.pairs, lane * WIDTH, splat(0.0))
        twig.alike[lane] = (1 << TWIG_ROWS) - 1
    for output in range(tree.n_outputs):
        targets = targets_of(node, tree, output)
        for lane in range(TWIG_ROWS):
            gap = load(targets, 0) - targets[lane]
            distance = where(gap == 0.0, 0.0, 2.0) if node.has_classes else gap * gap
            pairs = load(twig.pairs, lane * WIDTH) + distance * (weights * twig.weights[lane])
            store(twig.pairs, lane * WIDTH, pairs)
            twig.alike[lane] &= as_bits((gap == 0.0) & (weights > 0.0))


@inlined
def _split_rows(
    twig: Twig, members: int, index: int, columns: Columns, draws: Draws, writer: TreeWriter
) -> None:
    weight, with_members = _weight_of(twig, members), where(as_mask(members), _pairs_with(twig, members), 0.0)
    loss = total(with_members) / (2 * weight)
    best_feature, best_threshold, best_keys, best_losses = NO_FEATURE, np.nan, splat(0), splat(0.0)
    least, tolerance, n_varied = np.inf, TIE * loss, 0
    for n_drawn in range(draws.n_features):
        if (least <= tolerance) | has_tried_enough(draws, n_drawn, n_varied):
            break
        feature, threshold = draw_feature(draws, n_drawn), np.nan
        ranks = keys_of(columns, columns.table.by_row, feature, twig.rows)
        keys = where(as_mask(members), (ranks << _LANE_BITS) | numbered(0), UNLIMITED)
        if draws.cuts_at_random:
            fraction = draw_fraction(draws, index, feature, FOR_THRESHOLD)
            losses, threshold = _loss_after_random_cut(
                twig, keys, weight, with_members, columns.table, feature, fraction
            )
        else:
            losses = _losses_after_cuts(twig, keys, weight, with_members)
        # No branch here could be predicted.
        lowest = smallest(losses)
        wins = splat(lowest) < least - tolerance
        best_keys, best_losses = where(wins, keys, best_keys), where(wins, losses, best_losses)
        best_feature += (feature - best_feature) & -(as_bits(wins) & 1)
        least, n_varied = min(least, lowest), n_varied + int(lowest < np.inf)
        if draws.cuts_at_random and best_feature == feature:
            best_threshold = threshold
    if best_feature == NO_FEATURE:
        _add_leaf(twig, members, index)
        return
    cut = smallest(where(best_losses <= smallest(best_losses) + tolerance, best_keys, UNLIMITED)) | _LANE
    goes_left = best_keys <= cut
    sides = as_bits(goes_left), members ^ as_bits(goes_left)
    weights = _weight_of(twig, sides[0]), _weight_of(twig, sides[1])
    neighbours = largest(where(goes_left, best_keys, 0)), smallest(where(goes_left, UNLIMITED, best_keys))
    _divide(twig, index, loss, best_feature, best_threshold, sides, weights, neighbours, writer)


@inlined
def _split_two_rows(
    twig: Twig, members: int, index: int, columns: Columns, draws: Draws, writer: TreeWriter
) -> None:
    """The first column that varies leaves no loss, so it needs no score."""
    first, second = first_bit(members), first_bit(members & (members - 1))
    for n_drawn in range(draws.n_features):
        feature, threshold = draw_feature(draws, n_drawn), np.nan
        first_key = key_of(columns, feature, twig.rows[first]) << _LANE_BITS | first
        second_key = key_of(columns, feature, twig.rows[second]) << _LANE_BITS | second
        below, above = min(first_key, second_key), max(first_key, second_key)
        if below | _LANE < above:
            if draws.cuts_at_random:
                fraction = draw_fraction(draws, index, feature, FOR_THRESHOLD)
                threshold = threshold_between(
                    columns.table, feature, below >> _LANE_BITS, above >> _LANE_BITS, fraction
                )
            left, right = below & _LANE, above & _LANE
            weights = twig.weights[left], twig.weights[right]
            loss = twig.pairs[left * WIDTH + right] / (weights[0] + weights[1])
            _divide(
                twig,
                index,
                loss,
                feature,
                threshold,
                (1 << left, 1 << right),
                weights,
                (below, above),
                writer,
            )
            return
    _add_leaf(twig, members, index)


@inlined
def _weight_of(twig: Twig, members: int) -> float:
    return total(where(as_mask(members), load(twig.weights, 0), 0.0))


@inlined
def _pairs_with(twig: Twig, members: int) -> Lanes:
    """For each row, the sum of its pairs with these."""
    sums = splat(0.0)
    for lane in range(TWIG_ROWS):
        sums = where(as_mask(-((members >> lane) & 1)), sums + load(twig.pairs, lane * WIDTH), sums)
    return sums


@inlined
def _losses_after_cuts(twig: Twig, keys: Lanes, weight: float, with_members: Lanes) -> Lanes:
    """The loss that remains after the cut above each row; infinite where that is no cut."""
    with_lower = splat(0.0)
    store(twig.keys, 0, keys)
    for lane in range(TWIG_ROWS):
        with_lower = where(keys > twig.keys[lane], with_lower + load(twig.pairs, lane * WIDTH), with_lower)
    store(twig.with_lower, 0, with_lower)
    store(twig.with_higher, 0, where(keys < UNLIMITED, with_members - with_lower, 0.0))
    cuts, left_weight, left_pairs, right_pairs = keys | _LANE, splat(0.0), splat(0.0), splat(0.0)
    for lane in range(TWIG_ROWS):
        is_left = cuts >= twig.keys[lane]
        left_weight = where(is_left, left_weight + twig.weights[lane], left_weight)
        left_pairs = where(is_left, left_pairs + twig.with_lower[lane], left_pairs)
        right_pairs = where(is_left, right_pairs, right_pairs + twig.with_higher[lane])
    right_weight = weight - left_weight
    losses = (left_pairs * right_weight + right_pairs * left_weight) / (left_weight * right_weight)
    return where((right_weight > twig.least_weight) & (keys < UNLIMITED), losses, np.inf)


@inlined
def _loss_after_random_cut(
    twig: Twig,
    keys: Lanes,
    weight: float,
    with_members: Lanes,
    table: RankedTable,
    column: int,
    fraction: float,
) -> tuple[Lanes, float]:
    """Like `_losses_after_cuts`, with one cut at most, and its threshold."""
    is_member, low = keys < UNLIMITED, smallest(keys) >> _LANE_BITS
    ranks = where(is_member, keys >> _LANE_BITS, low)
    high = largest(ranks)
    if low == high:
        return splat(np.inf), np.nan
    threshold = threshold_between(table, column, low, high, fraction)
    if math.isnan(threshold):
        is_left = is_member & (ranks <= key_between(low, high, fraction))
    else:
        is_left = is_member & (values_of(table, column, ranks) <= threshold)
    with_left, left_weight = _pairs_with(twig, as_bits(is_left)), _weight_of(twig, as_bits(is_left))
    left_pairs = total(where(is_left, with_left, 0.0))
    right_pairs = total(where(is_member ^ is_left, with_members - with_left, 0.0))
    loss = left_pairs / (2 * left_weight) + right_pairs / (2 * (weight - left_weight))
    return where(keys == largest(where(is_left, keys, 0)), loss, np.inf), threshold


@inlined
def _divide(
    twig: Twig,
    index: int,
    loss: float,
    feature: int,
    threshold: float,
    sides: tuple[int, int],
    weights: tuple[float, float],
    neighbours: tuple[int, int],
    writer: TreeWriter,
) -> None:
    """Write a split and its children. Each pair is for the left side and the right."""
    n, weight = count(as_mask(sides[0] | sides[1])), weights[0] + weights[1]
    below, above = _neighbour(twig, neighbours[0]), _neighbour(twig, neighbours[1])
    write_totals(writer, index, n, weight, loss)
    left = write_split(writer, index, feature, threshold, is_left_heavier(weights[0], weight), below, above)
    _add_child(twig, sides[1], weights[1], left + 1, writer)
    _add_child(twig, sides[0], weights[0], left, writer)


@inlined
def _neighbour(twig: Twig, key: int) -> int:
    return twig.rows[key & _LANE] if twig.names_rows else key >> _LANE_BITS


@inlined
def _add_child(twig: Twig, members: int, weight: float, index: int, writer: TreeWriter) -> None:
    """Write it as a pure leaf, which a later split overwrites, and keep it on the stack if it is mixed."""
    lane = first_bit(members)
    is_mixed = twig.alike[lane] & members != members
    if twig.has_one_output:
        write_totals(writer, index, count(as_mask(members)), weight, 0.0)
        write_pure_leaf(writer, index, twig.targets[lane])
    elif not is_mixed:
        _add_leaf(twig, members, index)
    twig.pending_members[twig.n_pending], twig.pending_indices[twig.n_pending] = members, index
    twig.n_pending += int(is_mixed)


@inlined
def _add_leaf(twig: Twig, members: int, index: int) -> None:
    twig.leaf_members[twig.n_leaves], twig.leaf_indices[twig.n_leaves] = members, index
    twig.n_leaves += 1
