"""`Trees` in a model file. What comes back is safe for a kernel to walk, whatever the file held."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import NODE, Longs
from arboleda.engine.trees import LEAF, Trees
from arboleda.formats.model_file.faults import require
from arboleda.formats.model_file.tensors import Form, Tensors

_DTYPES = {
    "is_split": np.bool_,
    "feature": np.int32,
    "jump": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "split_impurity": np.float64,
    "split_weight": np.int64,
    "split_n_rows": np.int32,
    "leaf_value": np.float64,
    "leaf_impurity": np.float64,
    "leaf_weight": np.float64,
    "leaf_n_rows": np.int32,
    "vectors": np.float64,
    "order_feature": np.int32,
    "order_size": np.int32,
    "positions": np.int32,
    "node_counts": np.int64,
    "vector_counts": np.int64,
    "order_counts": np.int64,
}
"""The arrays, by their names in the file."""


def put_trees(trees: Trees, tensors: Tensors) -> dict[str, Form]:
    """Splits and leaves are stored apart, because each has its own kind of numbers."""
    is_split = ~trees.is_leaf
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    arrays = {
        "feature": trees.nodes["feature"][splits],
        "jump": trees.nodes["jump"][splits],
        "threshold": trees.nodes["threshold"][splits],
        "is_split": is_split,
        "missing_left": trees.missing_left,
        "split_impurity": trees.impurity[splits],
        "leaf_value": trees.nodes["threshold"][leaves],
        "leaf_impurity": trees.impurity[leaves],
        "order_feature": trees.order_feature,
        "order_size": trees.order_size,
        "positions": trees.positions,
        "node_counts": np.diff(trees.node_starts),
        "vector_counts": np.diff(trees.vector_starts),
        "order_counts": np.diff(trees.order_starts),
    }
    left = splits + arrays["jump"]
    for name, totals in _totals(trees).items():
        arrays[f"leaf_{name}"] = totals[leaves]
        arrays[f"split_{name}"] = _as_integers(totals[splits]) - _as_integers(totals[left] + totals[left + 1])
    forms = {name: tensors.put(array) for name, array in arrays.items()}
    return forms | {"vectors": tensors.put(trees.vectors, longest_table=trees.vectors.size)}


def take_trees(forms: dict[str, Form], tensors: Tensors) -> Trees:
    stored = {name: tensors.take(forms[name]) for name in _DTYPES}
    for name, array in stored.items():
        require(
            array.dtype == _DTYPES[name] and array.ndim == 1 + (name == "vectors"), f"{name} is malformed"
        )
    splits, leaves = np.flatnonzero(stored["is_split"]), np.flatnonzero(~stored["is_split"])
    n_nodes, n_trees = len(stored["is_split"]), len(stored["node_counts"])

    def by_node(at_splits: NDArray[Any], at_leaves: Any, out: NDArray[Any] | None = None) -> NDArray[Any]:
        require(len(at_splits) == len(splits), "an array does not match the number of splits")
        out = np.empty(n_nodes, at_splits.dtype) if out is None else out
        out[splits], out[leaves] = at_splits, at_leaves
        return out

    nodes = np.empty(n_nodes, NODE)
    by_node(stored["threshold"], stored["leaf_value"], nodes["threshold"])
    by_node(stored["feature"], LEAF, nodes["feature"])
    by_node(stored["jump"], 0, nodes["jump"])
    order_starts = _starts(stored["order_counts"], n_trees, len(stored["order_feature"]))
    sizes = stored["order_size"]
    trees = Trees(
        nodes=nodes,
        missing_left=stored["missing_left"].reshape(n_nodes),
        weight=by_node(stored["split_weight"].view(np.float64), stored["leaf_weight"]),
        n_rows=by_node(stored["split_n_rows"], stored["leaf_n_rows"]),
        impurity=by_node(stored["split_impurity"], stored["leaf_impurity"]),
        vectors=stored["vectors"],
        order_feature=stored["order_feature"],
        order_size=sizes,
        positions=stored["positions"],
        node_starts=_starts(stored["node_counts"], n_trees, n_nodes),
        vector_starts=_starts(stored["vector_counts"], n_trees, len(stored["vectors"])),
        order_starts=order_starts,
        position_starts=_starts(sizes, len(stored["order_feature"]), len(stored["positions"]))[order_starts],
    )
    _check_links(trees, splits, stored["jump"])
    _check_leaves(trees, stored["leaf_value"])
    require(stored["feature"] >= 0, "a split reads a column that does not exist")
    require(~np.isnan(stored["threshold"]), "a threshold is not a number")
    require(sizes > 0, "a column's order has no levels")
    require(trees.positions >= 0, "a level has an impossible position")
    require(trees.positions <= np.repeat(sizes, sizes), "a level has an impossible position")
    _add_up(trees)
    require(trees.weight >= 0, "a node has an impossible weight")
    require(trees.n_rows > 0, "a node has no rows")
    return trees


def _totals(trees: Trees) -> dict[str, NDArray[Any]]:
    """The arrays in which a split has the sum of its children, up to rounding."""
    return {"weight": trees.weight, "n_rows": trees.n_rows}


def _as_integers(numbers: NDArray[Any]) -> NDArray[Any]:
    """Neighbouring floats become neighbouring integers, so a rounding error is a small whole number."""
    return numbers.view(f"i{numbers.itemsize}")


def _starts(counts: NDArray[Any], n_parts: int, total: int) -> Longs:
    fault = "the trees' sizes do not add up"
    require((counts >= 0) & (counts <= total), fault)
    require(len(counts) == n_parts and counts.sum(dtype=np.int64) == total, fault)
    return np.append(0, counts.cumsum(dtype=np.int64))


def _check_links(trees: Trees, splits: Longs, jumps: NDArray[Any]) -> None:
    """Links go forward within their tree, and every node but a root has exactly one parent."""
    starts, left = trees.node_starts, splits + jumps
    n_splits = np.diff(np.searchsorted(splits, starts))
    require(len(trees) > 0 and (np.diff(starts) == 2 * n_splits + 1).all(), "the nodes do not form trees")
    require((jumps > 0) & (left + 1 < np.repeat(starts[1:], n_splits)), "a split points outside its tree")
    is_reached = np.zeros(len(trees.nodes), np.bool_)
    is_reached[starts[:-1]] = is_reached[left] = is_reached[left + 1] = True
    require(is_reached, "the nodes do not form trees")


def _check_leaves(trees: Trees, values: NDArray[Any]) -> None:
    require(trees.width > 0 and np.isfinite(values).all(), "a leaf's prediction is not a number")
    require(np.isfinite(trees.vectors), "a leaf's prediction is not a number")
    if trees.width > 1:
        n_vectors = np.repeat(np.diff(trees.vector_starts), (np.diff(trees.node_starts) + 1) // 2)
        is_known = (values >= -trees.width) & (values < n_vectors) & (values == np.floor(values))
        require(is_known, "a leaf points to a prediction that does not exist")


def _add_up(trees: Trees) -> None:
    """Each split holds its difference from the sum of its children. Add that sum, deepest splits first."""
    jump, nodes, levels = np.ascontiguousarray(trees.nodes["jump"]), trees.node_starts[:-1], []
    while len(nodes):
        splits = nodes[jump[nodes] > 0]
        left = splits + jump[splits]
        levels.append((splits, left))
        nodes = np.stack([left, left + 1], axis=1).ravel()
    with np.errstate(all="ignore"):
        for totals in _totals(trees).values():
            for splits, left in reversed(levels):
                _as_integers(totals)[splits] += _as_integers(totals[left] + totals[1:][left])
