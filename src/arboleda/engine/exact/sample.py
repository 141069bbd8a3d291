"""What every search is given: rows with an integer key each."""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import each


@struct
class Sample:
    """A node's rows, or some of them and aggregate rows that sum up the others. Arrays are as in `Node`."""

    n: int
    keys: Ints
    low: int
    high: int
    """No key lies outside these."""
    margin: int
    """1 if `low` and `high` are kept for aggregate rows; else 0."""
    weights: Floats
    counts: Floats
    """How many rows each stands for. Read only if leaves have a least number of rows."""
    labels: Ints
    residuals: Floats


def new_sample(rules: Rules, room: int, margin: int = 0) -> Sample:
    return allocate(Sample, room, margin=margin, residuals=room * rules.n_outputs)


def new_node_view(rules: Rules, room: int) -> Sample:
    """A sample for `view_node`."""
    sample = allocate(Sample, counts=room)
    if rules.min_leaf_rows > 1:
        sample.counts[:] = 1.0
    return sample


@inlined
def view_node(sample: Sample, node: Node) -> None:
    """Make the sample all the node's rows, sharing their memory. Their keys are still to be set."""
    sample.n, sample.weights, sample.labels, sample.residuals = (
        node.n,
        node.weights,
        node.labels,
        node.residuals,
    )


@routine
def copy_rows(node: Node, source: Sample, picked: Ints, n: int, target: Sample) -> None:
    """Make `target` the picked rows of `source`, all but their keys."""
    target.n = n
    for i in each(n):
        row = picked[i]
        target.weights[i] = source.weights[row]
        target.counts[i] = source.counts[row]
        target.labels[i] = source.labels[row]
    for channel in range(1 if node.has_classes else node.n_channels):
        residuals, copies = (
            source.residuals[channel * node.stride :],
            target.residuals[channel * node.stride :],
        )
        for i in each(n):
            copies[i] = residuals[picked[i]]


@inlined
def probe_lowest(sample: Sample) -> int:
    """How many of three rows have the lowest key, aggregates aside. Many columns are mostly zeros."""
    keys, low = sample.keys, sample.low + sample.margin
    return int(keys[0] <= low) + int(keys[sample.n >> 1] <= low) + int(keys[sample.n - 1] <= low)
