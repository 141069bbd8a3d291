"""Fitted trees as scikit-learn shows them: nodes numbered in preorder, with an array for each fact."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.structure import depths_and_preorder, impurity_decreases, node_values
from arboleda.methods.ensemble import Ensemble

NO_CHILD, UNDEFINED = -1, -2


class Numbering:
    """The preorder numbers of an ensemble's nodes, which count from each tree's root."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._starts = ensemble, ensemble.trees.node_starts
        self.depths, self.preorder = depths_and_preorder(ensemble.trees)

    def leaves(self, X: Any, n_threads: int = 1) -> Longs:
        """The leaf that each row ends in, as (rows, trees)."""
        return self.preorder[self._ensemble.leaves(X, n_threads) + self._starts[:-1]].astype(np.int64)

    def paths(self, X: Any, n_threads: int = 1) -> Any:
        """A sparse (rows, nodes of all trees) with 1 for each node that the row passes."""
        from scipy import sparse
        from sklearn import get_config

        leaves = self._ensemble.leaves(X, n_threads) + self._starts[:-1]
        nodes, n_trees = leaves.ravel(), leaves.shape[1]
        ends = np.cumsum(self.depths[nodes] + 1, dtype=np.int64)
        columns, places = np.empty(ends[-1], np.int64), ends - 1
        while len(nodes):
            columns[places] = self._columns[nodes]
            is_child = self.depths[nodes] > 0
            nodes, places = self._parents[nodes[is_child]], places[is_child] - 1
        kind = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        row_starts = np.append(0, ends[n_trees - 1 :: n_trees])
        return kind((np.ones_like(columns), columns, row_starts), shape=(len(leaves), len(self.depths)))

    @cached_property
    def _columns(self) -> Longs:
        return self.preorder + self._starts[self._ensemble.trees.tree_of_node]

    @cached_property
    def _parents(self) -> Longs:
        trees = self._ensemble.trees
        splits, parents = np.flatnonzero(~trees.is_leaf), np.zeros(len(trees.nodes), np.int64)
        lefts = splits + trees.nodes["jump"][splits]
        parents[lefts] = parents[lefts + 1] = splits
        return parents


class TreeStructure:
    """An estimator's `tree_`. It is a copy, so its arrays are read-only.

    A split on a categorical feature has a NaN `threshold`; `left_levels(node)` says where each code goes.
    """

    def __init__(self, tree: Ensemble, class_counts: tuple[int, ...] = ()) -> None:
        self._tree, self._numbering, trees = tree, Numbering(tree), tree.trees
        preorder = self._numbering.preorder.astype(np.int64)
        self._stored = stored = np.argsort(preorder)
        nodes, is_leaf = trees.nodes[stored], trees.is_leaf[stored]
        lefts, is_by_level = stored + nodes["jump"], np.isin(nodes["feature"], trees.order_feature)

        self.node_count = self.capacity = len(stored)
        self.n_leaves, self.max_depth = int(is_leaf.sum()), int(self._numbering.depths.max())
        self.n_features, self.n_outputs = tree.n_features, len(class_counts) or trees.width
        self.n_classes = np.array(class_counts or (1,) * trees.width)
        self.max_n_classes = int(self.n_classes.max())
        self.children_left = np.where(is_leaf, NO_CHILD, preorder[lefts])
        self.children_right = np.where(is_leaf, NO_CHILD, preorder.take(lefts + 1, mode="clip"))
        self.feature = np.where(is_leaf, UNDEFINED, nodes["feature"].astype(np.int64))
        self.threshold = np.where(is_leaf, UNDEFINED, np.where(is_by_level, np.nan, nodes["threshold"]))
        self.split_kind = np.where(is_leaf, -1, is_by_level).astype(np.int8)
        self.missing_go_to_left = (trees.missing_left[stored] & ~is_leaf).astype(np.uint8)
        self.impurity = trees.impurity[stored]
        self.n_node_samples = trees.n_rows[stored].astype(np.int64)
        self.weighted_n_node_samples = trees.weight[stored]
        self.value = self._by_output(node_values(trees)[stored])
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.setflags(write=False)

    def left_levels(self, node: int) -> NDArray[np.bool_]:
        """For a split on a categorical feature, whether each code goes left. Later codes count as missing."""
        positions = self._tree.trees.orders(0)[self.feature[node]]
        threshold = self._tree.trees.nodes["threshold"][self._stored[node]]
        return np.where(positions == 0, bool(self.missing_go_to_left[node]), positions <= threshold)

    def apply(self, X: Any) -> Longs:
        """Each row's leaf. Here and below, X is numeric, with codes for categories."""
        return self._numbering.leaves(X)[:, 0]

    def predict(self, X: Any) -> Floats:
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        return self._numbering.paths(X)

    def compute_node_depths(self) -> Longs:
        """The root has depth 1."""
        return self._numbering.depths[self._stored].astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        if normalize:
            return self._tree.importances()
        return impurity_decreases(self._tree.trees, self.n_features)[0]

    def compute_partial_dependence(self, X: Floats, target_features: Any, out: Floats) -> None:
        """Add to `out` the mean prediction for each row of X, which holds only the `target_features`.

        A split on any other feature is followed both ways, in the shares of its training weight.
        """
        given, weights = dict(zip(target_features, X.T, strict=True)), self.weighted_n_node_samples
        pending = [(0, np.ones(len(X)))]
        while pending:
            node, reach = pending.pop()
            left, right = self.children_left[node], self.children_right[node]
            if left == NO_CHILD:
                out += reach * self.value[node, 0, 0]
                continue
            values = given.get(self.feature[node])
            share = weights[left] / weights[node] if values is None else self._goes_left(node, values)
            pending += [(left, reach * share), (right, reach * (1 - share))]

    def _goes_left(self, node: int, values: Floats) -> NDArray[np.bool_]:
        is_left, is_missing = values <= self.threshold[node], np.isnan(values)
        if self.split_kind[node] == 1:
            levels = self.left_levels(node)
            is_left, is_missing = np.isin(values, np.flatnonzero(levels)), ~(values < len(levels))
        return np.where(is_missing, bool(self.missing_go_to_left[node]), is_left)

    def _by_output(self, values: Floats) -> Floats:
        """(nodes, width) as (nodes, outputs, classes)."""
        if self._tree.n_classes:
            return self._tree.uncalibrated_probabilities(values)[:, None, :]
        padded = np.zeros((len(values), self.n_outputs, self.max_n_classes))
        padded[:, np.arange(self.max_n_classes) < self.n_classes[:, None]] = values
        return padded
