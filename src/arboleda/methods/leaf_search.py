"""Leaves whose step is not a Newton step but the best for their rows, such as a median."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.trees import Trees
from arboleda.methods.losses import Loss


def search_leaves(
    trees: Trees, tree: int, leaves: Ints, loss: Loss, residuals: Floats, weights: Floats
) -> None:
    """Set the steps of one tree, given each row's leaf."""
    steps, rows = trees.nodes["threshold"][trees.node_starts[tree] :], np.flatnonzero(weights)
    # NumPy sorts small integers by counting.
    rows = rows[np.argsort(leaves[rows].astype(np.min_scalar_type(leaves.max())), kind="stable")]
    for run in np.split(rows, np.flatnonzero(np.diff(leaves[rows])) + 1) if len(rows) else ():
        steps[leaves[run[0]]] = loss.best_step(residuals[run], weights[run])


def restore_monotonicity(tree: Trees, directions: Longs) -> None:
    """Searched steps ignore the bounds that the tree grew within, so bound them again from the root down."""
    steps, features, jumps = (tree.nodes[name] for name in ("threshold", "feature", "jump"))
    means, splits = steps.copy(), np.flatnonzero(jumps)
    for node in splits[::-1]:
        children = slice(node + jumps[node], node + jumps[node] + 2)
        means[node] = np.average(means[children], weights=tree.weight[children])
    lower, upper = np.full(len(steps), -np.inf), np.full(len(steps), np.inf)
    for node in splits:
        left, direction = node + jumps[node], directions[features[node]]
        lower[left : left + 2], upper[left : left + 2] = lower[node], upper[node]
        if direction != 0:
            middle = np.clip(means[left : left + 2].mean(), lower[node], upper[node])
            upper[left + (direction < 0)] = lower[left + (direction > 0)] = middle
    np.clip(steps, lower, upper, out=steps, where=jumps == 0)
