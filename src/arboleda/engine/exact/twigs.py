"""Finish a subtree whose rows fit one vector. Most splits of a full tree are in such twigs.

The rows stay where they are, and a node is a set of lanes, held as bits. The loss of any set of rows is

    sum over its pairs of (w_i w_j d_ij) / sum of its w_i

where d is the squared distance between two targets, or class indicators. So one table of pairs scores every
cut of every node in the twig, for any number of classes or outputs, and no mean is needed.
"""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, values_of
from arboleda.engine.exact.partition import heavier_side
from arboleda.engine.exact.rules import SQUARES, TIE, UNLIMITED, Rules
from arboleda.engine.exact.split.candidate import NO_FEATURE
from arboleda.engine.exact.split.random_cuts import draw_rank, draw_threshold
from arboleda.engine.exact.split.splitter import draw_feature, has_tried_enough, key_of, keys_of
from arboleda.engine.exact.statistics import summarise_again, targets_of
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.exact.writer import record_leaf, record_node, record_pure_leaf, record_split
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    append_exactly,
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
from arboleda.engine.trees import PackedTrees

TWIG_ROWS = 8
_LANE_BITS, _LANE = 3, TWIG_ROWS - 1
"""In a twig a key is followed by its row's lane, so that no two are equal."""


def suits_twigs(table: RankedTable, rules: Rules) -> bool:
    """Twigs know squared error and Gini on plain keys, and no rule that stops a tree or forbids a cut."""
    is_plain = not (table.is_sparse or table.has_missing) and table.n_rows < UNLIMITED >> _LANE_BITS
    is_free = not (rules.min_leaf_fraction or rules.min_decrease or rules.monotonic.any())
    is_full = rules.min_rows_to_split == 2 and rules.max_leaves == UNLIMITED
    return is_plain and is_free and is_full and rules.criterion == SQUARES


@inlined
def is_twig(work: Workspace) -> bool:
    """Whether the node in hand is that small, and no rule will stop it short of pure leaves."""
    node, rules = work.node, work.rules
    is_free = work.twig.is_enabled & (node.depth > 0) & (node.depth + TWIG_ROWS <= rules.max_depth)
    return (node.n <= TWIG_ROWS) & (node.loss > 0) & node.is_tame & is_free


@routine
def grow_twig(work: Workspace, out: PackedTrees) -> None:
    """Split the node in hand, and the nodes below it, until each is pure or no column varies in it."""
    node, twig = work.node, work.twig
    _tabulate_pairs(work)
    twig.members[0], twig.indices[0], twig.n_pending = (1 << node.n) - 1, node.index, 1
    while twig.n_pending > 0:
        twig.n_pending -= 1
        members, node.index = int(twig.members[twig.n_pending]), int(twig.indices[twig.n_pending])
        if count(as_mask(members)) == 2:
            _split_two_rows(work, out, members)
        else:
            _split_rows(work, out, members)


@inlined
def _split_rows(work: Workspace, out: PackedTrees, members: int) -> None:
    weight, with_members = _weight_of(work, members), where(as_mask(members), _pairs_with(work, members), 0.0)
    loss = total(with_members) / (2 * weight)
    keys, cut = _find_split(work, members, weight, with_members, loss)
    if work.best.feature == NO_FEATURE:
        _close_leaf(work, out, members, work.node.index)
        return
    left = as_bits(keys <= cut)
    below, above = largest(where(keys <= cut, keys, 0)), smallest(where(keys <= cut, UNLIMITED, keys))
    weights = _weight_of(work, left), _weight_of(work, members ^ left)
    _divide(work, out, loss, (left, members ^ left), weights, (below, above))


@inlined
def _split_two_rows(work: Workspace, out: PackedTrees, members: int) -> None:
    """The first column that varies leaves no loss, so it needs no score."""
    twig, first, second = work.twig, first_bit(members), first_bit(members & (members - 1))
    for n_drawn in range(work.tree.n_features):
        feature = work.best.feature = work.candidate.feature = draw_feature(work, n_drawn)
        first_key = key_of(work, feature, twig.rows[first]) << _LANE_BITS | first
        second_key = key_of(work, feature, twig.rows[second]) << _LANE_BITS | second
        below, above, work.best.threshold = min(first_key, second_key), max(first_key, second_key), np.nan
        if below | _LANE < above:
            if work.rules.cuts_at_random:
                work.best.threshold = draw_threshold(work, below >> _LANE_BITS, above >> _LANE_BITS)
            left, right = below & _LANE, above & _LANE
            weights = twig.weights[left], twig.weights[right]
            loss = twig.pairs[left * WIDTH + right] / (weights[0] + weights[1])
            _divide(work, out, loss, (1 << left, 1 << right), weights, (below, above))
            return
    _close_leaf(work, out, members, work.node.index)


@inlined
def _divide(
    work: Workspace,
    out: PackedTrees,
    loss: float,
    sides: tuple[int, int],
    weights: tuple[float, float],
    neighbours: tuple[int, int],
) -> None:
    """Record the best split of the node in hand. Each pair is for the left side and the right."""
    n, weight = count(as_mask(sides[0] | sides[1])), weights[0] + weights[1]
    _add_child(work, out, sides[1], weights[1], work.tree.n_nodes + 1)
    _add_child(work, out, sides[0], weights[0], work.tree.n_nodes)
    work.best.missing = heavier_side(weights[0], weight)
    record_node(work, out, work.node.index, n, weight, loss)
    record_split(work, out, _neighbour(work, neighbours[0]), _neighbour(work, neighbours[1]))
    work.tree.n_nodes += 2


@inlined
def _tabulate_pairs(work: Workspace) -> None:
    node, twig, is_classes = work.node, work.twig, work.rules.n_classes > 0
    weights = where(numbered(0) < node.n, load(work.whole.weights, 0), 0.0)
    twig.least_weight = node.lightest / 2
    store(twig.rows, 0, load(node.rows, 0))
    store(twig.weights, 0, weights)
    store(twig.targets, 0, load(node.targets, 0))
    for lane in range(TWIG_ROWS):
        store(twig.pairs, lane * WIDTH, splat(0.0))
        twig.alike[lane] = (1 << TWIG_ROWS) - 1
    for output in range(work.rules.n_outputs):
        targets = targets_of(work, output)
        for lane in range(TWIG_ROWS):
            gap = load(targets, 0) - targets[lane]
            distance = where(gap == 0.0, 0.0, 2.0) if is_classes else gap * gap
            pairs = load(twig.pairs, lane * WIDTH) + distance * (weights * twig.weights[lane])
            store(twig.pairs, lane * WIDTH, pairs)
            twig.alike[lane] &= as_bits((gap == 0.0) & (weights > 0.0))


@inlined
def _weight_of(work: Workspace, members: int) -> float:
    return total(where(as_mask(members), load(work.twig.weights, 0), 0.0))


@inlined
def _pairs_with(work: Workspace, members: int) -> Lanes:
    """For each row, the sum of its pairs with these."""
    sums = splat(0.0)
    for lane in range(TWIG_ROWS):
        sums = where(as_mask(-((members >> lane) & 1)), sums + load(work.twig.pairs, lane * WIDTH), sums)
    return sums


@inlined
def _find_split(
    work: Workspace, members: int, weight: float, with_members: Lanes, loss: float
) -> tuple[Lanes, int]:
    """Set the feature and threshold of `work.best`, and return its keys and the highest that goes left."""
    best_feature, best_keys, best_losses = NO_FEATURE, splat(0), splat(0.0)
    least, tolerance, n_varied, work.best.threshold = np.inf, TIE * loss, 0, np.nan
    for n_drawn in range(work.tree.n_features):
        if (least <= tolerance) | has_tried_enough(work, n_drawn, n_varied):
            break
        feature = work.candidate.feature = draw_feature(work, n_drawn)
        ranks = keys_of(work, work.table.by_row, feature, work.twig.rows)
        keys = where(as_mask(members), (ranks << _LANE_BITS) | numbered(0), UNLIMITED)
        if work.rules.cuts_at_random:
            losses = _loss_after_random_cut(work, keys, weight, with_members)
        else:
            losses = _losses_after_cuts(work, keys, weight, with_members)
        # No branch here could be predicted.
        lowest = smallest(losses)
        wins = splat(lowest) < least - tolerance
        best_keys, best_losses = where(wins, keys, best_keys), where(wins, losses, best_losses)
        best_feature += (feature - best_feature) & -(as_bits(wins) & 1)
        least, n_varied = min(least, lowest), n_varied + int(lowest < np.inf)
        if work.rules.cuts_at_random and best_feature == feature:
            work.best.threshold = work.candidate.threshold
    work.best.feature = best_feature
    return best_keys, smallest(
        where(best_losses <= smallest(best_losses) + tolerance, best_keys, UNLIMITED)
    ) | _LANE


@inlined
def _losses_after_cuts(work: Workspace, keys: Lanes, weight: float, with_members: Lanes) -> Lanes:
    """The loss that remains after the cut above each row; infinite where that is no cut."""
    twig, with_lower = work.twig, splat(0.0)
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
def _loss_after_random_cut(work: Workspace, keys: Lanes, weight: float, with_members: Lanes) -> Lanes:
    """Like `_losses_after_cuts`, with one cut at most."""
    is_member, low = keys < UNLIMITED, smallest(keys) >> _LANE_BITS
    ranks = where(is_member, keys >> _LANE_BITS, low)
    high = largest(ranks)
    if low == high:
        return splat(np.inf)
    threshold = draw_threshold(work, low, high)
    if math.isnan(threshold):
        is_left = is_member & (ranks <= draw_rank(work, low, high))
    else:
        is_left = is_member & (values_of(work.table, work.candidate.feature, ranks) <= threshold)
    with_left, left_weight = _pairs_with(work, as_bits(is_left)), _weight_of(work, as_bits(is_left))
    left_loss = total(where(is_left, with_left, 0.0)) / (2 * left_weight)
    right_loss = total(where(is_member ^ is_left, with_members - with_left, 0.0)) / (
        2 * (weight - left_weight)
    )
    return where(keys == largest(where(is_left, keys, 0)), left_loss + right_loss, np.inf)


@inlined
def _add_child(work: Workspace, out: PackedTrees, members: int, weight: float, index: int) -> None:
    """Record it as a pure leaf, which a later split overwrites, and keep it on the stack if it is mixed."""
    twig, lane = work.twig, first_bit(members)
    is_mixed = twig.alike[lane] & members != members
    if work.rules.n_outputs == 1:
        record_node(work, out, index, count(as_mask(members)), weight, 0.0)
        record_pure_leaf(work, out, index, twig.targets[lane])
    elif not is_mixed:
        _close_leaf(work, out, members, index)
    twig.members[twig.n_pending], twig.indices[twig.n_pending] = members, index
    twig.n_pending += int(is_mixed)


@inlined
def _neighbour(work: Workspace, key: int) -> int:
    return work.twig.rows[key & _LANE] if work.table.row_step else key >> _LANE_BITS


@routine
def _close_leaf(work: Workspace, out: PackedTrees, members: int, index: int) -> None:
    """Put its rows in the place of the twig's, and record it as an ordinary node."""
    node, twig, is_member, index_in_hand = work.node, work.twig, as_mask(members), work.node.index
    append_exactly(node.rows, 0, load(twig.rows, 0), is_member)
    append_exactly(node.targets, 0, load(twig.targets, 0), is_member)
    append_exactly(work.whole.weights, 0, load(twig.weights, 0), is_member)
    node.index, node.n = index, count(is_member)
    summarise_again(work)
    record_node(work, out, index, node.n, node.weight, node.loss)
    record_leaf(work, out)
    node.index = index_in_hand
