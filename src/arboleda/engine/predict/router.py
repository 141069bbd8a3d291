"""One step down a tree, and the levels of the tree in hand."""

from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import MOST_OFFSET, Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import Lanes, as_floats, as_ints, gather, splat, where
from arboleda.engine.trees import PackedTrees, Trees


@struct
class Router:
    """The current tree's orders of levels. Item 1 + f is about feature f, and item 0 about a leaf."""

    trees: PackedTrees
    has_levels: bool
    """Whether any tree cuts a categorical column."""
    n_levels: Ints
    """0 for a column of numbers."""
    first_position: Ints


def new_router(trees: Trees, n_features: int) -> Router:
    if len(trees.positions) > MOST_OFFSET:
        raise ValueError("The trees order more than 2**31 levels in all. Use fewer trees or levels.")
    has_levels = len(trees.order_feature) > 0
    return Router(trees.packed, has_levels, *np.zeros((2, 1 + n_features * has_levels), np.int32))


def dense(X: Any) -> Floats:
    return X if isinstance(X, np.ndarray) else X.toarray()


@inlined
def enter_tree(router: Router, tree: int) -> None:
    trees = router.trees
    first = trees.position_starts[tree]
    for order in range(trees.order_starts[tree], trees.order_starts[tree + 1]):
        item = 1 + trees.order_feature[order]
        router.n_levels[item], router.first_position[item] = trees.order_size[order], first
        first += trees.order_size[order]


@inlined
def goes_right(router: Router, node: int, value: float) -> bool:
    trees = router.trees
    if router.has_levels:
        item = 1 + trees.feature[node]
        n_levels = router.n_levels[item]
        is_level = (value >= 0) & (value < n_levels)
        position = trees.positions[router.first_position[item] + int(value if is_level else 0.0)]
        placed = float(position) if is_level & (position > 0) else np.nan
        value = placed if n_levels > 0 else value
    return (value > trees.threshold[node]) | ((value != value) & ~trees.missing_left[node])


@inlined
def place_levels(router: Router, features: Lanes, values: Lanes) -> Lanes:
    """Turn the codes of categorical features into their positions, or NaN for a level that has none."""
    n_levels = gather(router.n_levels, features + 1)
    is_level = (values >= 0.0) & (values < as_floats(n_levels))
    places = gather(router.first_position, features + 1) + as_ints(where(is_level, values, 0.0))
    positions = gather(router.trees.positions, where(is_level, places, 0))
    return where(n_levels == 0, values, where(is_level & (positions > 0), as_floats(positions), np.nan))


@inlined
def sides_of(router: Router, node: int, values: Lanes) -> Lanes:
    """`goes_right` for lanes, as 1.0 or 0.0."""
    trees = router.trees
    threshold = trees.threshold[node]
    if router.has_levels and router.n_levels[1 + trees.feature[node]] > 0:
        values = place_levels(router, splat(trees.feature[node]), values)
    return where(values > threshold, 1.0, where(values <= threshold, 0.0, 1.0 - trees.missing_left[node]))
