import numpy as np
import pytest
from scipy import sparse

from arboleda import RandomForestRegressor, oob_curve
from arboleda.engine.data.checksum import checksum


def test_storage_does_not_count():
    X = np.random.default_rng(0).integers(-2, 3, (9000, 9)) / 4
    X[5, 5], X[6, 6] = np.nan, np.inf
    cells = sparse.csr_array(X)
    halves = sparse.csr_array((cells.data.repeat(2) / 2, cells.indices.repeat(2), cells.indptr * 2), X.shape)
    other_signs = np.where((X == 0) | np.isnan(X), -X, X)
    same = [X.astype(np.float32), np.asfortranarray(X), X.repeat(2, 1)[:, ::2], other_signs]
    assert set(map(checksum, [*same, cells, cells.tocsc(), halves])) == {checksum(X)}
    assert X.flags.writeable


def test_every_cell_and_its_place_count():
    X = np.arange(1.0, 31).reshape(6, 5)
    tables = [X, X[::-1], X[:, ::-1], X * [-1, -1, 1, 1, 1], -X]
    for cell in X.flat:
        tables += [np.where(cell == X, other, X) for other in (0, np.nan, -cell, np.nextafter(cell, 99))]
    assert len(set(map(checksum, tables))) == len(tables)


def test_a_table_with_one_edited_cell_is_not_the_training_table():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y = X[:, 0].copy()
    forest = RandomForestRegressor(2, max_depth=2).fit(X, y)
    X[12_345, 1] += 1e-9
    with pytest.raises(ValueError, match="rows that the model was fitted on"):
        oob_curve(forest, X, y)
