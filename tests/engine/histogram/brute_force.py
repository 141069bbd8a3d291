"""Check a boosted model against a search of every cut, in plain NumPy. Each value must have its own bin."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest

ROUNDING = 1e-8
"""As a share of the most that a tree could gain."""


def derivatives(y, scores, n_classes):
    """Negative gradients and hessians, as (rows, columns)."""
    if n_classes == 0:
        return y[:, None] - scores, np.ones_like(scores)
    odds = np.exp(np.c_[np.zeros(len(y)), scores] if n_classes == 2 else scores)
    shares, columns = odds / odds.sum(axis=1, keepdims=True), slice(int(n_classes == 2), None)
    return (np.eye(n_classes)[y] - shares)[:, columns], (shares * (1 - shares))[:, columns]


@dataclass
class Node:
    number: int
    rows: np.ndarray
    path: tuple = ()
    lower: float = -np.inf
    upper: float = np.inf
    best_gain: float = 0.0


@dataclass
class Search:
    X: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
    least_hessian: float
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    monotonic_cst: list | None = None
    interaction_cst: list | str | None = None

    def sums(self, rows):
        return np.array([self.gradients[rows].sum(), self.hessians[rows].sum(), len(rows)])

    def value(self, node, sums):
        return np.clip(sums[0] / np.maximum(sums[1] + self.l2_regularization, 1e-99), node.lower, node.upper)

    def score(self, node, sums):
        value = self.value(node, sums)
        return value * (2 * sums[0] - (sums[1] + self.l2_regularization) * value)

    def direction(self, column):
        return self.monotonic_cst[column] if self.monotonic_cst else 0

    def gains(self, node, column, left, right):
        """Minus infinity where a rule forbids the cut."""
        is_allowed = (
            (np.minimum(left[2], right[2]) >= self.min_samples_leaf)
            & (np.minimum(left[1], right[1]) >= self.least_hessian)
            & ((self.value(node, right) - self.value(node, left)) * self.direction(column) >= 0)
        )
        gains = self.score(node, left) + self.score(node, right) - self.score(node, left + right)
        return np.where(is_allowed, gains, -np.inf)

    def columns(self, node):
        everything, groups = set(range(self.X.shape[1])), self.interaction_cst
        if len(node.path) == self.max_depth:
            return set()
        if groups is None:
            return everything
        if isinstance(groups, str):
            groups = list(combinations(everything, {"no_interactions": 1, "pairwise": 2}[groups]))
        groups = [*map(set, groups), everything.difference(*groups)]
        return set().union(*(group for group in groups if group >= set(node.path)))

    def searched(self, node):
        by_row = self.gradients[node.rows], self.hessians[node.rows], np.ones(len(node.rows))
        whole = self.sums(node.rows)[:, None]
        for column in self.columns(node):
            values, bins = np.unique(self.X[node.rows, column], return_inverse=True)
            cells = np.array([np.bincount(bins, part) for part in by_row])
            left = cells.cumsum(axis=1)
            if np.isnan(values[-1]):
                left = np.c_[left[:, :-1], left[:, :-1] + cells[:, -1:]]
            node.best_gain = self.gains(node, column, left, whole - left).max(initial=node.best_gain)
        return node

    def children(self, tree, node, slack):
        """Of a split that must be as good as any."""
        column, threshold, jump = (tree.nodes[name][node.number] for name in ("feature", "threshold", "jump"))
        cells = self.X[node.rows, column]
        goes_left = np.where(np.isnan(cells), tree.missing_left[node.number], cells <= threshold)
        sides = node.rows[goes_left], node.rows[~goes_left]
        assert column in self.columns(node)
        assert self.gains(node, column, *map(self.sums, sides)) >= node.best_gain - slack
        children = [
            Node(node.number + jump + side, rows, (*node.path, column), node.lower, node.upper)
            for side, rows in enumerate(sides)
        ]
        if direction := self.direction(column):
            low, high = children[::direction]
            low.upper = high.lower = np.mean([self.value(node, self.sums(rows)) for rows in sides])
        return map(self.searched, children)

    def check(self, tree, rows):
        """Grow it again, best first."""
        slack = ROUNDING * np.sum(self.gradients[rows] ** 2 / self.hessians[rows])
        leaves = [self.searched(Node(0, rows))]
        while splits := [node for node in leaves if not tree.is_leaf[node.number]]:
            node = max(splits, key=lambda node: node.best_gain)
            assert node.best_gain >= max(leaf.best_gain for leaf in leaves) - slack
            leaves = [*(leaf for leaf in leaves if leaf is not node), *self.children(tree, node, slack)]
        assert len(leaves) <= (self.max_leaf_nodes or np.inf)
        assert len(leaves) == self.max_leaf_nodes or max(leaf.best_gain for leaf in leaves) <= slack
        for leaf in leaves:
            step = self.value(leaf, self.sums(leaf.rows))
            assert tree.n_rows[leaf.number] == len(leaf.rows)
            assert tree.nodes["threshold"][leaf.number] == pytest.approx(step, rel=1e-6, abs=1e-7)


def check_model(model, X, y, sample_weight=None, **settings):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    rows, n_columns = np.flatnonzero(weights), len(model.baseline)
    stages = [np.tile(model.baseline, (len(y), 1)), *model.staged_scores(X)]
    for tree in range(len(model)):
        gradients, hessians = (
            weights * part[:, tree % n_columns]
            for part in derivatives(y, stages[tree // n_columns], model.n_classes)
        )
        Search(X, gradients, hessians, 1e-3 * weights[rows].mean(), **settings).check(model.trees[tree], rows)
