"""No numeric cut beats ours, at any node, on any path of the search."""

import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.exact.split import screen
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.engine.structure import depths_and_preorder
from arboleda.methods import fit_forest, fit_tree
from tests.engine.exact.oracle import check_tree

COLUMNS = {
    "smooth": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(0, 7, n).astype(float),
    "crowded": lambda rng, n: np.where(rng.random(n) < 0.7, 0.0, rng.normal(size=n)),
    "skewed": lambda rng, n: np.exp(8 * rng.normal(size=n)),
    "missing": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n).round(2)),
    "infinite": lambda rng, n: rng.choice([-np.inf, 0.0, 1.0, np.inf, np.nan], n),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
}
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "counts": lambda rng, n: np.append(1.0, rng.poisson(1, n - 1)),
    "uneven": lambda rng, n: rng.exponential(size=n),
    "wild": lambda rng, n: 10 ** rng.uniform(-25, 0, n),
}
TARGETS = {
    "squared_error": ("squared_error", lambda s: s + 1e6),
    "two_outputs": ("squared_error", lambda s: np.c_[s, np.roll(s, 1) ** 2]),
    "two_classes": ("gini", lambda s: (s > 0.8).astype(int)),
    "five_classes": ("gini", lambda s: (s * 1.5).astype(int) % 5),
    "many_classes": ("gini", lambda s: (s * 20).astype(int) % 40),
    "entropy": ("entropy", lambda s: (s * 1.5).astype(int) % 3),
    "error": ("error", lambda s: (s * 1.5).astype(int) % 3),
    "poisson": ("poisson", lambda s: np.abs(s).round()),
    "absolute_error": ("absolute_error", lambda s: s.round(1)),
    "two_medians": ("absolute_error", lambda s: np.c_[s, np.roll(s, 1)]),
}
# The others lose digits to the heaviest rows, and so does the oracle.
KEEP_LIGHT_ROWS = ("squared_error", "gini")


def check_random_case(seed, target, weights, n, max_depth=None, as_input=np.asarray):
    rng = np.random.default_rng([seed, n, *target.encode(), *weights.encode()])
    X = np.column_stack([COLUMNS[kind](rng, n) for kind in rng.choice(list(COLUMNS), 3, replace=False)])
    if as_input is not np.asarray:
        X[rng.random(X.shape) < 0.85] = 0
    criterion, make_target = TARGETS[target]
    y = make_target(rng.choice([0, 1]) * np.nan_to_num(np.tanh(X[:, 0])) + rng.normal(size=n))
    w, min_leaf = WEIGHTS[weights](rng, n), int(rng.choice([1, 1, 4]))
    model = fit_tree(
        as_input(X), y, sample_weight=w, criterion=criterion, min_samples_leaf=min_leaf, max_depth=max_depth
    )
    check_tree(model.trees, X, y, w, criterion, min_leaf, max_depth or np.inf)


CASES = [(t, w) for t in TARGETS for w in WEIGHTS if w != "wild" or TARGETS[t][0] in KEEP_LIGHT_ROWS]


@pytest.mark.parametrize(("target", "weights"), CASES)
def test_every_node_of_a_full_tree_is_exact(target, weights):
    check_random_case(0, target, weights, n=110)


@pytest.mark.parametrize(("target", "weights"), CASES)
def test_large_nodes_are_exact(target, weights):
    for seed in range(2 if COMPILED else 1):
        check_random_case(seed, target, weights, n=500, max_depth=2)


@pytest.mark.parametrize(("target", "weights"), CASES)
def test_sparse_columns_are_exact(target, weights):
    check_random_case(0, target, weights, n=300, max_depth=4, as_input=scipy.sparse.csr_array)


@pytest.fixture
def fit_screened(monkeypatch):
    """Grows one tree as a forest does, and checks that the screen had bins to work with."""
    made, make_bins = [], screen.make_bins
    monkeypatch.setattr(screen, "make_bins", lambda *given: made.append(make_bins(*given)) or made[-1])

    def fit(X, y, w, **settings):
        forest = fit_forest(X, y, sample_weight=w, n_estimators=1, bootstrap=False, seed=0, **settings)
        assert made.pop().n_bins > 0
        # A forest's weights have a mean of 1.
        return forest.trees, w / w[w > 0].mean()

    return fit


SCREENED = pytest.mark.parametrize("target", ["squared_error", "two_classes", "five_classes"])


@SCREENED
@pytest.mark.parametrize("weights", ["counts", "wild"])
def test_screening_mostly_constant_columns_hides_no_cut(target, weights, fit_screened):
    rng, n = np.random.default_rng(0), 1100
    X = rng.integers(1, 4, (n, 16)) * (rng.random((n, 16)) < 0.1)
    X = np.c_[X, COLUMNS["crowded"](rng, n).round(2)]
    criterion, make_target = TARGETS[target]
    y = make_target(X[:, 0] + rng.normal(size=n))
    trees, w = fit_screened(X, y, WEIGHTS[weights](rng, n), max_depth=3)
    check_tree(trees, X, y, w, criterion, max_depth=3)


@SCREENED
@pytest.mark.parametrize(
    ("weights", "min_leaf", "max_leaves"), [("equal", 1, None), ("uneven", 20, None), ("counts", 1, 9)]
)
def test_screening_hides_no_cut_in_deep_or_leaf_wise_trees(
    target, weights, min_leaf, max_leaves, fit_screened
):
    rng, n = np.random.default_rng(1), 2000 if COMPILED else 1100
    X = np.column_stack([COLUMNS[kind](rng, n).round(2) for kind in ("smooth", "crowded", "tied")])
    criterion, make_target = TARGETS[target]
    y = make_target(0.3 * X[:, 0] + rng.normal(size=n))
    trees, w = fit_screened(
        X, y, WEIGHTS[weights](rng, n), min_samples_leaf=min_leaf, max_leaf_nodes=max_leaves
    )
    check_tree(
        trees, X, y, w, criterion, min_leaf, max_leaves=max_leaves, fewest_rows=1 if max_leaves else 128
    )


def test_screening_hides_no_cut_on_a_path_longer_than_it_has_histograms_for(fit_screened):
    rng, n = np.random.default_rng(0), 1100
    X = np.c_[rng.permutation(n) // 10, rng.integers(0, 90, n)].astype(float)
    y = 1.5 ** X[:, 0] * rng.uniform(1, 2, n)
    trees, w = fit_screened(X, y, np.ones(n))
    assert depths_and_preorder(trees)[0][trees.n_rows > 400].max() > 16
    check_tree(trees, X, y, w, "squared_error", fewest_rows=128)


def best_stump_by_sorting(x, y):
    order = np.argsort(x)
    left_sums, n_left = np.cumsum(y[order] - y.mean())[:-1], np.arange(1, len(x))
    gains = np.where(np.diff(x[order]) > 0, left_sums**2 / (n_left * n_left[::-1]), 0)
    return n_left[np.argmax(gains >= gains.max() * (1 - 1e-9))]


@pytest.mark.parametrize("kind", ["smooth", "crowded", "skewed", "sorted"])
@pytest.mark.parametrize("classify", [False, True])
def test_bins_hide_no_cut_in_noise(kind, classify):
    rng = np.random.default_rng(0)
    for n in rng.integers(100, 20_000, 40 if COMPILED else 3):
        x, y = COLUMNS[kind](rng, n), rng.standard_t(3, size=n)
        y = (y > rng.uniform(0, 2)).astype(int) if classify else y
        assert fit_tree(x[:, None], y, max_depth=1).trees.n_rows[1] == best_stump_by_sorting(x, y)


def test_alternating_labels_open_every_bin_and_still_find_the_lowest_best_cut():
    x = np.arange(20_000.0)
    assert fit_tree(x[:, None], x % 2, max_depth=1).trees.nodes["threshold"][0] == 0.5


def test_more_classes_than_the_histogram_has_planes_for():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1))
    y = rng.integers(0, 300, 400)
    check_tree(
        fit_tree(X, y, criterion="entropy", max_depth=1).trees, X, y, np.ones(400), "entropy", max_depth=1
    )
