"""Predict with symmetric trees, by tables.

Such a tree has only a few different tests, one for each level. Their outcomes are the bits of a number, and a
table gives the leaf for each number. So no test waits for the one before, and none branches.
"""

import numpy as np

from arboleda.engine.leaves import add_leaf
from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import VECTOR_WIDTH, Bytes, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import COMPILED, inlined, kernel, struct
from arboleda.engine.runtime.lanes import as_bits, gather_listed, is_nan, load
from arboleda.engine.trees import PackedTrees, Trees

MOST_TESTS = VECTOR_WIDTH
MOST_NODES = 256


@struct
class LeafTables:
    n_tests: Ints
    test_nodes: Longs
    """By tree and test: a node that makes it. Each tree has room for MOST_TESTS."""
    features: Ints
    thresholds: Floats
    missing_right: Bytes
    """By tree, a bit for each test."""
    starts: Longs
    leaves: Bytes
    """From each tree's start, by the bits of the tests that send a row right: its leaf."""


def tabulate(trees: Trees) -> LeafTables | None:
    """None unless every tree is small and has few different tests."""
    sizes, roots = np.diff(trees.node_starts), trees.node_starts[:-1]
    if not COMPILED or sizes.max() > MOST_NODES or len(trees.order_feature):
        return None
    # A glance at the second level spares other models the compiling of what follows.
    lefts, rights = (trees.nodes[roots[sizes > 7] + side] for side in (1, 2))
    if 2 * np.count_nonzero(lefts["threshold"] == rights["threshold"]) <= len(lefts):
        return None
    n_places = MOST_TESTS * len(trees)
    tables = allocate(
        LeafTables,
        len(trees) + 1,
        test_nodes=np.full(n_places, -1, np.int64),
        features=zeros(n_places, np.int32),
        thresholds=np.full(n_places, np.inf),
        leaves=len(trees) << MOST_TESTS,
    )
    return tables if _fill_tables(trees.packed, tables, np.empty((2, MOST_NODES), np.int64)) else None


@kernel
def _fill_tables(trees: PackedTrees, tables: LeafTables, by_node: Longs) -> bool:
    """By node: the tests on the way to it, and those of them that went right, as bits."""
    asked, went_right, tables.starts[0] = by_node[0], by_node[1], 0
    for tree in range(trees.n_trees):
        root, asked[0], went_right[0] = trees.node_starts[tree], 0, 0
        tables.n_tests[tree], tables.missing_right[tree] = 0, 0
        for node in range(trees.node_starts[tree + 1] - root):
            left = node + trees.jump[root + node]
            if left > node:
                test = _find_test(trees, tables, tree, root + node)
                if test == MOST_TESTS or (asked[node] >> test) & 1:
                    return False
                asked[left] = asked[left + 1] = asked[node] | 1 << test
                went_right[left], went_right[left + 1] = went_right[node], went_right[node] | 1 << test
        size, leaves = 1 << tables.n_tests[tree], tables.leaves[tables.starts[tree] :]
        tables.starts[tree + 1] = tables.starts[tree] + size
        for node in range(trees.node_starts[tree + 1] - root):
            if trees.jump[root + node] == 0:
                # Every subset of the tests that its path does not ask.
                others = free = (size - 1) & ~asked[node]
                leaves[went_right[node]] = node
                while others:
                    leaves[went_right[node] | others], others = node, (others - 1) & free
    return True


@inlined
def _find_test(trees: PackedTrees, tables: LeafTables, tree: int, node: int) -> int:
    """Its number among the tree's tests, which it joins if it is new. MOST_TESTS if there is no room."""
    first, n = tree * MOST_TESTS, int(tables.n_tests[tree])
    for test in range(n - 1, -1, -1):
        other = tables.test_nodes[first + test]
        is_same = (trees.feature[other] == trees.feature[node]) & (
            trees.threshold[other] == trees.threshold[node]
        )
        if is_same & (trees.missing_left[other] == trees.missing_left[node]):
            return test
    if n < MOST_TESTS:
        tables.test_nodes[first + n], tables.n_tests[tree] = node, n + 1
        tables.features[first + n], tables.thresholds[first + n] = trees.feature[node], trees.threshold[node]
        tables.missing_right[tree] |= int(not trees.missing_left[node]) << n
    return n


@kernel
def add_row(
    trees: PackedTrees, tables: LeafTables, weights: Floats, columns: Longs, row: Floats, out: Floats
) -> None:
    """All of a tree's tests are one vector."""
    for tree in range(trees.n_trees):
        values = gather_listed(row, tables.features, tree * MOST_TESTS)
        bits = as_bits(values > load(tables.thresholds, tree * MOST_TESTS))
        bits |= as_bits(is_nan(values)) & tables.missing_right[tree]
        leaf = trees.node_starts[tree] + tables.leaves[tables.starts[tree] + bits]
        add_leaf(trees, tree, leaf, weights[tree], columns[tree], out)
