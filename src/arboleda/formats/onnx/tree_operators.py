"""Trees as the attributes of ONNX's tree operators. Each tree appears once, with double thresholds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.trees import Trees
from arboleda.formats.onnx.graph import Integers

_BRANCH_LEQ = 0


@dataclass(frozen=True)
class Terms:
    """What leaves add to the operator's output: term i adds amounts[i] to columns[i] at node leaves[i]."""

    leaves: Longs
    columns: Longs
    amounts: Floats
    n_columns: int


def least_bytes(trees: Trees) -> int:
    """What the trees take at the least, known at once: a split takes 21 bytes or more, and a leaf 10."""
    n_splits = (len(trees.nodes) - len(trees)) // 2
    return 21 * n_splits + 10 * (len(trees.nodes) - n_splits)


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
        "tree_roots": Integers(split_number[roots]),
        "nodes_modes": np.full(len(splits), _BRANCH_LEQ, np.uint8),
        "nodes_featureids": Integers(features[splits]),
        "nodes_splits": trees.nodes["threshold"][splits],
        "nodes_truenodeids": Integers(number[left]),
        "nodes_trueleafs": Integers(is_leaf[left]),
        "nodes_falsenodeids": Integers(number[right]),
        "nodes_falseleafs": Integers(is_leaf[right]),
        "nodes_missing_value_tracks_true": Integers(trees.missing_left[splits]),
        "leaf_targetids": Integers(terms.columns),
        "leaf_weights": terms.amounts,
    }


def tree_ensemble_regressor(trees: Trees, features: Longs, terms: Terms) -> dict[str, Any]:
    """For `TreeEnsembleRegressor`, which takes several terms for a leaf but rounds its sums to float32."""
    is_leaf, tree = trees.is_leaf, trees.tree_of_node
    number = np.arange(len(tree)) - trees.node_starts[tree]
    left = number + trees.nodes["jump"]
    return {
        "n_targets": terms.n_columns,
        "nodes_treeids": Integers(tree),
        "nodes_nodeids": Integers(number),
        "nodes_modes": [b"LEAF" if leaf else b"BRANCH_LEQ" for leaf in is_leaf.tolist()],
        "nodes_featureids": Integers(features),
        "nodes_values_as_tensor": np.where(is_leaf, 0, trees.nodes["threshold"]),
        "nodes_truenodeids": Integers(np.where(is_leaf, 0, left)),
        "nodes_falsenodeids": Integers(np.where(is_leaf, 0, left + 1)),
        "nodes_missing_value_tracks_true": Integers(trees.missing_left),
        "target_treeids": Integers(tree[terms.leaves]),
        "target_nodeids": Integers(number[terms.leaves]),
        "target_ids": Integers(terms.columns),
        "target_weights_as_tensor": terms.amounts,
    }
