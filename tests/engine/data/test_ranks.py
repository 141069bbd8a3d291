import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.data.presort import rank_table
from arboleda.methods import fit_forest, fit_tree

rng = np.random.default_rng(0)


def unpack(table, column, n):
    size, start = table.by_column.steps[column], table.by_column.starts[column]
    return table.by_column.bytes[start : start + n * size].reshape(n, size) @ 256 ** np.arange(size)


COLUMNS = {
    "one byte": rng.integers(-127, 128, 3000).astype(float),
    "two bytes": rng.normal(size=3000).astype(np.float32),
    "three bytes": rng.normal(size=66_000),
    "few values, but ever more": np.sort(rng.integers(0, 200, 3000)).astype(float),
    "few values, with zeros and NaN of both signs": rng.choice([0.0, -0.0, np.nan, -np.nan, 1.0], 500),
    "zeros of both signs": np.array([0.0, -0.0, 1.0, -1.0]),
    "extremes": np.array([np.nan, np.inf, -np.inf, 5e-324, -5e-324, -np.nan, 0.0, 1.7e308]),
    "a few last bits apart": np.repeat(rng.normal(size=300), 3) * (1 + rng.integers(0, 3, 900) * 2.0**-52),
    "all last bits apart": 1 + rng.permutation(2000) * 2.0**-52,
    "all missing": np.full(5, np.nan),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_ranks_are_dense_and_keep_every_bit(name):
    x = COLUMNS[name]
    table, distinct = rank_table(x[:, None]), np.unique(x[~np.isnan(x)])
    np.testing.assert_array_equal(
        unpack(table, 0, len(x)), np.where(np.isnan(x), 0, np.searchsorted(distinct, x) + 1)
    )
    np.testing.assert_array_equal(
        (table.singles if table.is_single else table.doubles)[: table.n_distinct[0]], distinct
    )


def test_a_sparse_column_ranks_its_entries_and_then_a_zero():
    table = rank_table(scipy.sparse.csr_array([[0.0, 0], [-2, 0], [0, 0], [3, 0]]))
    assert unpack(table, 0, 3).tolist() == [1, 3, 2]
    assert table.entry_rows.tolist() == [1, 3, 4, 4]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_that_borrows_its_values_grows_the_same_tree(order, dtype, monkeypatch):
    X = np.array(np.where(rng.random((200, 3)) < 0.1, np.nan, rng.normal(size=(200, 3))), dtype, order=order)
    y, untouched = rng.normal(size=200), X.copy()
    expected = fit_tree(X, y).trees.nodes
    monkeypatch.setattr("arboleda.engine.data.presort._CELLS_TO_BORROW", 0)
    assert np.shares_memory(
        X, getattr(rank_table(X, may_borrow=True), "singles" if X.itemsize == 4 else "doubles")
    )
    np.testing.assert_array_equal(fit_tree(X, y).trees.nodes, expected)
    np.testing.assert_array_equal(X, untouched)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ranks_by_row_grow_the_same_forest(n_threads, monkeypatch):
    X = np.c_[rng.normal(size=(600, 2)), rng.integers(0, 9, (600, 2))]
    y, settings = X @ np.ones(4), {"n_estimators": 2, "max_features": 2, "seed": 0, "n_threads": n_threads}
    expected = fit_forest(X, y, **settings).trees.nodes
    monkeypatch.setattr("arboleda.engine.data.presort._CELLS_AT_ONCE", 1)
    monkeypatch.setattr("arboleda.engine.data.presort._BYTES_IN_CACHE", 1)
    assert rank_table(X).by_row.steps.tolist() == [6] * 4
    np.testing.assert_array_equal(fit_forest(X, y, **settings).trees.nodes, expected)
