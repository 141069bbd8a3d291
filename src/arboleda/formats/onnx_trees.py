"""Trees as the attributes of ONNX's tree operators. Each tree appears once, with double thresholds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.engine.arrays import Floats, Longs
from arboleda.engine.nodes import tree_of_nodes
from arboleda.engine.trees import Trees

_BRANCH_LEQ = 0


@dataclass(frozen=True)
class Terms:
    """What leaves add to the operator's output: term i adds amounts[i] to columns[i] at node leaves[i]."""

    leaves: Longs
    columns: Longs
    amounts: Floats
    n_columns: int


def tree_ensemble(trees: Trees, features: Longs, terms: Terms) -> dict[str, Any]:
    """For `TreeEnsemble`, which sums doubles but takes exactly one term for each leaf."""
    is_leaf, roots = trees.is_leaf, trees.node_starts[:-1]
    # A tree that is only a leaf is written as a split with that leaf on both sides.
    is_listed = ~is_leaf
    is_listed[roots] = True
    splits, split_number = np.flatnonzero(is_listed), np.cumsum(is_listed) - 1
    number = np.where(is_leaf, np.cumsum(is_leaf) - 1, split_number)
    left = splits + trees.nodes["jump"][splits]
    right = left + ~is_leaf[splits]
    return {
        "n_targets": terms.n_columns,
        "tree_roots": split_number[roots].tolist(),
        "nodes_modes": np.full(len(splits), _BRANCH_LEQ, np.uint8),
        "nodes_featureids": features[splits].tolist(),
        "nodes_splits": trees.nodes["threshold"][splits],
        "nodes_truenodeids": number[left].tolist(),
        "nodes_trueleafs": _as_list(is_leaf[left]),
        "nodes_falsenodeids": number[right].tolist(),
        "nodes_falseleafs": _as_list(is_leaf[right]),
        "nodes_missing_value_tracks_true": _as_list(trees.missing_left[splits]),
        "leaf_targetids": terms.columns.tolist(),
        "leaf_weights": terms.amounts,
    }


def tree_ensemble_regressor(trees: Trees, features: Longs, terms: Terms) -> dict[str, Any]:
    """For `TreeEnsembleRegressor`, which takes several terms for a leaf but rounds its sums to float32."""
    is_leaf, tree = trees.is_leaf, tree_of_nodes(trees)
    number = np.arange(len(tree)) - trees.node_starts[tree]
    left = number + trees.nodes["jump"]
    return {
        "n_targets": terms.n_columns,
        "nodes_treeids": tree.tolist(),
        "nodes_nodeids": number.tolist(),
        "nodes_modes": [b"LEAF" if leaf else b"BRANCH_LEQ" for leaf in is_leaf.tolist()],
        "nodes_featureids": features.tolist(),
        "nodes_values_as_tensor": np.where(is_leaf, 0, trees.nodes["threshold"]),
        "nodes_truenodeids": np.where(is_leaf, 0, left).tolist(),
        "nodes_falsenodeids": np.where(is_leaf, 0, left + 1).tolist(),
        "nodes_missing_value_tracks_true": _as_list(trees.missing_left),
        "target_treeids": tree[terms.leaves].tolist(),
        "target_nodeids": number[terms.leaves].tolist(),
        "target_ids": terms.columns.tolist(),
        "target_weights_as_tensor": terms.amounts,
    }


def _as_list(flags: Any) -> list[int]:
    return flags.astype(np.int64).tolist()
