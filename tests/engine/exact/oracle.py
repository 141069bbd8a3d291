"""A brute-force search in plain NumPy, against which every split of a grown tree is checked."""

import numpy as np


def loss(criterion, y, w):
    """The summed loss of the best constant prediction for y, which is (rows, outputs)."""
    if criterion in ("gini", "entropy", "error"):
        sums = np.sort(np.bincount(y[:, 0].astype(int), w))
        sums = sums[sums > 0]
        others = np.append(sums.sum() - sums[:-1], sums[:-1].sum())
        if criterion == "gini":
            return (sums * others).sum() / sums.sum()
        return others[-1] if criterion == "error" else (sums * np.log1p(others / sums)).sum()
    if criterion == "absolute_error":
        order = y.argsort(axis=0)
        middle = (w[order].cumsum(axis=0) >= w.sum() / 2).argmax(axis=0)
        columns = np.arange(y.shape[1])
        return w @ np.abs(y - y[order[middle, columns], columns]).sum(axis=1)
    if criterion == "poisson":
        mean = w @ y / w.sum()
        return np.inf if mean.min() == 0 else w @ (y * np.log(np.where(y > 0, y, 1) / mean)).sum(axis=1)
    y = y - y[w.argmax()]
    return w @ ((y - w @ y / w.sum()) ** 2).sum(axis=1)


def every_cut(x):
    """Each way to send low values left, with NaN on either side."""
    missing = np.isnan(x)
    for value in np.unique(x[~missing]):
        yield x <= value
        if missing.any():
            yield (x <= value) | missing


def least_loss(criterion, X, y, w, min_leaf):
    losses = (
        loss(criterion, y[left], w[left]) + loss(criterion, y[~left], w[~left])
        for x in X.T
        for left in every_cut(x)
        if min_leaf <= left.sum() <= len(x) - min_leaf
    )
    return min(losses, default=np.inf)


def check_tree(trees, X, y, w, criterion, min_leaf=1, max_depth=np.inf, max_leaves=None, fewest_rows=1):
    """Assert that each split is the best there is, and that no leaf had a split to make.

    With `max_leaves`, splits must instead come in the order of their gains.
    Nodes with under `fewest_rows` are not checked.
    """
    y = y.reshape(len(y), -1).astype(float)
    pending, gains = [(0, np.flatnonzero(w > 0), 0)], {}
    while pending:
        node, rows, depth = pending.pop()
        threshold, feature, jump = trees.nodes[node]
        assert trees.n_rows[node] == len(rows)
        assert np.isclose(trees.weight[node], w[rows].sum(), rtol=1e-12, atol=0)
        if depth == max_depth or (y[rows] == y[rows[0]]).all():
            assert jump == 0
            continue
        if len(rows) < fewest_rows:
            continue
        best = least_loss(criterion, X[rows], y[rows], w[rows], min_leaf)
        before = loss(criterion, y[rows], w[rows])
        gains[node] = before - best
        assert (jump == 0) == (best == np.inf) or (jump == 0 and max_leaves)
        if jump == 0:
            continue
        x = X[rows, feature]
        goes_left = np.where(np.isnan(x), trees.missing_left[node], x <= threshold)
        left, right = rows[goes_left], rows[~goes_left]
        assert min(len(left), len(right)) >= min_leaf
        ours = loss(criterion, y[left], w[left]) + loss(criterion, y[right], w[right])
        assert ours <= best + 1e-8 * before
        pending += [(node + jump, left, depth + 1), (node + jump + 1, right, depth + 1)]
    if max_leaves:
        assert trees.is_leaf.sum() == max_leaves
        check_best_first(trees.nodes["jump"], gains)


def check_best_first(jumps, gains):
    """Nodes are numbered as they are made, so a split's left child tells when it happened."""
    split_at = {node: node + jumps[node] if jumps[node] else np.inf for node in gains}
    for node, moment in split_at.items():
        rivals = [gains[other] for other in gains if other < moment <= split_at[other]]
        assert moment == np.inf or gains[node] >= max(rivals) - 1e-8 * gains[0]
