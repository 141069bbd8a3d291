import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.ranks import rank_table
from arboleda.methods import fit_tree

rng = np.random.default_rng(0)


def unpack(table, column, n):
    bits, items = 32 >> table.packing[column], np.arange(n)
    words = table.words[table.starts[column] :].view(np.uint32).astype(np.int64)
    return (words[items * bits // 32] >> (items * bits % 32)) & (2**bits - 1)


COLUMNS = {
    "one byte": rng.integers(-127, 128, 3000).astype(float),
    "two bytes": rng.normal(size=3000).astype(np.float32),
    "four bytes": rng.normal(size=66_000),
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
    monkeypatch.setattr("arboleda.engine.ranks._CELLS_TO_BORROW", 0)
    assert np.shares_memory(
        X, getattr(rank_table(X, may_borrow=True), "singles" if X.itemsize == 4 else "doubles")
    )
    np.testing.assert_array_equal(fit_tree(X, y).trees.nodes, expected)
    np.testing.assert_array_equal(X, untouched)
