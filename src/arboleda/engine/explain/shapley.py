"""Exact path-dependent SHAP values (Lundberg et al., 2020), as an integral.

Let z[j] be the share of the training weight that follows a leaf's path at its splits on feature j, and
o[j] be 1 if the row follows them too, else 0. The leaf, of value v, gives feature i

    v (o[i] - z[i]) * integral from 0 to 1 of the product over j != i of (z[j] (1 - t) + o[j] t) dt.

That is a polynomial, so Gauss-Legendre quadrature with half as many points as the path has features is
exact. No factor exceeds 1 and none is negative, which keeps it stable at any depth. One pass serves all
leaves: products go down the tree and their sums come back up. Each lane is a row.
"""

from typing import Any

import numpy as np

from arboleda.engine.leaves import leaf_value
from arboleda.engine.predict.router import Router, dense, enter_tree, new_router, sides_of
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, routine, struct
from arboleda.engine.runtime.lanes import WIDTH, load, splat, store, where
from arboleda.engine.runtime.threads import for_each, spans
from arboleda.engine.structure import depths_and_preorder
from arboleda.engine.trees import Trees

_TILE = 64
_SCRATCH_CELLS = 1 << 20
_CELLS_AT_ONCE = 1 << 20
_VISITS_AT_ONCE = 1 << 25


@struct
class Path:
    """The path being followed by a tile of rows. Level d is about the edge into its node at depth d."""

    router: Router
    tile: int
    n_columns: int
    n_points: int
    points: Floats
    point_weights: Floats
    tree_weights: Floats
    tree_columns: Longs
    nodes: Longs
    earlier: Longs
    """The last level above that tests the same feature, or 0."""
    latest: Longs
    """For each feature, the deepest level that tests it, or 0."""
    covers: Floats
    """z, by level."""
    follows: Floats
    """o, by level and row."""
    sides: Floats
    """1 where the node sends a row right, by level and row."""
    products: Floats
    """By level, point and row."""
    sums: Floats
    """The leaves' values times their products, by level, output, point and row."""
    has_sum: Longs
    """By level and output. Most small branches hold few classes, and the others are skipped."""
    if_follows: Floats
    if_strays: Floats
    """By point: an edge's factor for rows that had followed its feature so far."""


def shapley_values(trees: Trees, weights: Floats, columns: Longs, X: Any, n_threads: int = 1) -> Floats:
    """For trees that add up as in `Predictor`, as (rows, features, columns)."""
    (n_rows, n_features), n_columns = X.shape, int(columns.max()) + trees.width
    X, out = X if isinstance(X, np.ndarray) else X.tocsr(), np.empty((n_rows, n_features, n_columns))
    n_levels = int(depths_and_preorder(trees)[0].max()) + 1
    points, point_weights = np.polynomial.legendre.leggauss(min(n_levels - 1, n_features) // 2 + 1)
    widest = min(_TILE, _SCRATCH_CELLS // (n_levels * len(points) * trees.width))

    def explain(rows: range) -> None:
        n_tiles = -(-len(rows) // max(widest, WIDTH))
        tile = -(-len(rows) // (n_tiles * WIDTH)) * WIDTH
        path = Path(
            router=new_router(trees, n_features),
            tile=tile,
            n_columns=n_columns,
            n_points=len(points),
            points=(points + 1) / 2,
            point_weights=point_weights / 2,
            tree_weights=np.ascontiguousarray(weights, np.float64),
            tree_columns=columns,
            nodes=np.zeros(n_levels, np.int64),
            earlier=np.zeros(n_levels, np.int64),
            latest=np.zeros(n_features, np.int64),
            covers=np.ones(n_levels),
            follows=np.ones(n_levels * tile),
            sides=np.zeros(n_levels * tile),
            products=np.ones(n_levels * len(points) * tile),
            sums=np.zeros(n_levels * trees.width * len(points) * tile),
            has_sum=np.zeros(n_levels * trees.width, np.int64),
            if_follows=np.zeros(len(points)),
            if_strays=np.zeros(len(points)),
        )
        cells, values = np.zeros((n_tiles * tile, n_features)), np.zeros((n_tiles, out[0].size * tile))
        cells[: len(rows)] = dense(X[rows.start : rows.stop])
        tiles = cells.reshape(n_tiles, tile, n_features).transpose(0, 2, 1).copy()
        _explain_tiles(path, tiles.reshape(n_tiles, -1), values)
        by_row = values.reshape(n_tiles, -1, tile).transpose(0, 2, 1).reshape(-1, n_features, n_columns)
        out[rows.start : rows.stop] = by_row[: len(rows)]

    longest = max(min(_VISITS_AT_ONCE // len(trees.nodes), _CELLS_AT_ONCE // out[0].size), _TILE)
    for_each(explain, spans(n_rows, longest, n_threads), n_threads)
    return out


@kernel
def _explain_tiles(path: Path, tiles: Floats, out: Floats) -> None:
    """A tile is by feature and row, and its output by feature, column and row."""
    for i in range(len(tiles)):
        for tree in range(path.router.trees.n_trees):
            _explain_tree(path, tree, tiles[i], out[i])


@routine
def _explain_tree(path: Path, tree: int, cells: Floats, out: Floats) -> None:
    jump, nodes, level = path.router.trees.jump, path.nodes, 0
    enter_tree(path.router, tree)
    nodes[0] = path.router.trees.node_starts[tree]
    while True:
        while jump[nodes[level]] != 0:
            _find_sides(path, level, cells)
            level += 1
            _go_down(path, level, 0)
        _start_sums(path, tree, level)
        while level > 0:
            _go_up(path, tree, level, out)
            if nodes[level] == nodes[level - 1] + jump[nodes[level - 1]]:
                break
            level -= 1
        if level == 0:
            return
        _go_down(path, level, 1)


@inlined
def _find_sides(path: Path, level: int, cells: Floats) -> None:
    node, tile = path.nodes[level], path.tile
    first = path.router.trees.feature[node] * tile
    for row in range(0, tile, WIDTH):
        store(path.sides, level * tile + row, sides_of(path.router, node, load(cells, first + row)))


@routine
def _go_down(path: Path, level: int, side: int) -> None:
    trees, tile, n_points, parent = path.router.trees, path.tile, path.n_points, path.nodes[level - 1]
    left, feature = parent + trees.jump[parent], trees.feature[parent]
    earlier = path.latest[feature]
    share = trees.weight[left + side] / (trees.weight[left] + trees.weight[left + 1])
    before, cover = path.covers[earlier], path.covers[earlier] * share
    path.nodes[level], path.earlier[level], path.covers[level] = left + side, earlier, cover
    path.latest[feature] = level
    for output in range(trees.width):
        path.has_sum[level * trees.width + output] = 0
    # The feature's new factor replaces its earlier one in the product.
    if_follows, if_strays = path.if_follows, path.if_strays
    for point in range(n_points):
        t = path.points[point]
        undo = 1 / (before * (1 - t) + t)
        if_follows[point], if_strays[point] = (cover * (1 - t) + t) * undo, cover * (1 - t) * undo
    above, products = path.products[(level - 1) * n_points * tile :], path.products[level * n_points * tile :]
    for row in range(0, tile, WIDTH):
        followed = load(path.follows, earlier * tile + row) > 0.0
        follows = followed & (load(path.sides, (level - 1) * tile + row) == float(side))
        store(path.follows, level * tile + row, where(follows, 1.0, 0.0))
        for point in range(n_points):
            factor = where(follows, if_follows[point], where(followed, if_strays[point], share))
            store(products, point * tile + row, load(above, point * tile + row) * factor)


@inlined
def _start_sums(path: Path, tree: int, level: int) -> None:
    trees, size = path.router.trees, path.n_points * path.tile
    width, products = trees.width, path.products[level * size :]
    for output in range(width):
        value = leaf_value(trees, tree, path.nodes[level], output)
        if value != 0:
            path.has_sum[level * width + output] = 1
            sums, value = path.sums[(level * width + output) * size :], value * path.tree_weights[tree]
            for i in range(0, size, WIDTH):
                store(sums, i, load(products, i) * value)


@routine
def _go_up(path: Path, tree: int, level: int, out: Floats) -> None:
    """Credit the edge's feature for the leaves below, less what its earlier edge will credit for them."""
    trees, tile, n_points, earlier = path.router.trees, path.tile, path.n_points, path.earlier[level]
    feature, cover, before = trees.feature[path.nodes[level - 1]], path.covers[level], path.covers[earlier]
    path.latest[feature] = earlier
    if_follows, if_strays, size = path.if_follows, path.if_strays, n_points * tile
    for point in range(n_points):
        t, weight = path.points[point], path.point_weights[point]
        credited = (1 - before) / (before * (1 - t) + t)
        if_follows[point] = weight * ((1 - cover) / (cover * (1 - t) + t) - credited)
        if_strays[point] = weight * (-1 / (1 - t) - credited)
    for output in range(trees.width):
        here, above = level * trees.width + output, (level - 1) * trees.width + output
        if not path.has_sum[here]:
            continue
        sums, totals, has_total = path.sums[here * size :], path.sums[above * size :], path.has_sum[above]
        first = (feature * path.n_columns + path.tree_columns[tree] + output) * tile
        path.has_sum[above] = 1
        for row in range(0, tile, WIDTH):
            follows, credit = load(path.follows, level * tile + row) > 0.0, splat(0.0)
            for point in range(n_points):
                at = point * tile + row
                below = load(sums, at)
                credit = credit + below * where(follows, if_follows[point], if_strays[point])
                store(totals, at, below + load(totals, at) if has_total else below)
            followed = load(path.follows, earlier * tile + row) > 0.0
            store(out, first + row, load(out, first + row) + where(followed, credit, 0.0))
