"""Smaller samples that score the same: a few of a node's rows, and stand-ins for the rest."""

from arboleda.engine.arrays import Floats, Ints
from arboleda.engine.compiler import inlined, routine
from arboleda.engine.lanes import WIDTH, append, count, each, load, numbered, splat, total, where
from arboleda.engine.rules import UNLIMITED
from arboleda.engine.workspace import Sample, Workspace


@routine
def condense(work: Workspace, sample: Sample, low: int, high: int) -> Sample:
    """The rows with keys in low..high, between stand-ins for those below and those above."""
    subset, picked, keys, n, n_picked = work.subset, work.keys.picked, sample.keys, sample.n, 0
    for i in range(0, n if low <= high else 0, WIDTH):
        key = load(keys, i)
        is_inside = (key >= low) & (key <= high) & (numbered(i) < n)
        append(picked, n_picked, numbered(i), is_inside)
        n_picked += count(is_inside)
    for i in each(n_picked):
        subset.keys[i] = keys[picked[i]]
    copy_rows(work, sample, picked, n_picked, subset)
    subset.low, subset.high = low, high
    if low > sample.low:
        add_stand_ins(work, sample, -1, low - 1, subset, low - 1, False)
    if high < sample.high:
        add_stand_ins(work, sample, high + 1, UNLIMITED, subset, high + 1, False)
    return subset


@routine
def copy_rows(work: Workspace, source: Sample, picked: Ints, n: int, target: Sample) -> None:
    """Make `target` the picked rows of `source`, all but their keys."""
    target.n = n
    for i in each(n):
        row = picked[i]
        target.weights[i], target.counts[i], target.labels[i] = (
            source.weights[row],
            source.counts[row],
            source.labels[row],
        )
    for output in range(work.rules.n_outputs):
        amounts, copies = source.amounts[output * source.stride :], target.amounts[output * target.stride :]
        for i in each(n):
            copies[i] = amounts[picked[i]]


@routine
def add_stand_ins(
    work: Workspace, source: Sample, low: int, high: int, target: Sample, key: int, for_the_rest: bool
) -> None:
    """Sum the rows of `source` with keys in low..high, or the node's others, under one key of `target`."""
    node, is_classes, n, first = work.node, work.rules.n_classes > 0, source.n, target.n
    n_rows = _sum_between(source, n, source.counts, low, high, -1) if work.rules.min_leaf_rows > 1 else 0.0
    n_rows = node.n - n_rows if for_the_rest else n_rows
    for label in range(node.n_channels if is_classes else 1):
        weight = _sum_between(source, n, source.weights, low, high, label if is_classes else -1)
        if for_the_rest:
            weight = (node.totals[label] if is_classes else node.weight) - weight
        at = target.n
        target.keys[at], target.labels[at], target.weights[at], target.amounts[at] = (
            key,
            label,
            weight,
            weight * label,
        )
        target.counts[at] = n_rows if at == first else 0.0
        target.n += int(weight > node.lightest / 2)
    for output in range(0 if is_classes else node.n_channels):
        amount = _sum_between(source, n, source.amounts[output * source.stride :], low, high, -1)
        target.amounts[output * target.stride + first] = (
            node.totals[output] - amount if for_the_rest else amount
        )


@inlined
def _sum_between(sample: Sample, n: int, values: Floats, low: int, high: int, label: int) -> float:
    """The sum over the first n rows with keys in low..high and, unless it is -1, this label."""
    keys, labels, sums = sample.keys, sample.labels, splat(0.0)
    for i in range(0, n, WIDTH):
        key = load(keys, i)
        counts = (key >= low) & (key <= high) & (numbered(i) < n)
        counts = counts & (load(labels, i) == label) if label >= 0 else counts
        sums = where(counts, sums + load(values, i), sums)
    return total(sums)
