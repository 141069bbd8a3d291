import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arboleda.engine.predict.symmetric_trees import tabulate
from arboleda.engine.runtime.compiler import COMPILED
from tests.engine.families import FAMILIES, Table


@pytest.mark.parametrize("name", ["symmetric", "symmetric, six classes"])
@pytest.mark.parametrize("n_rows", [1, 30, 1203])
def test_tables_give_the_bits_that_walks_give(name, n_rows):
    model, X = FAMILIES[name](Table()), Table().with_gaps[:n_rows].copy()
    X[::5, 0], X[1::7, 1] = np.inf, -np.inf
    assert (tabulate(model.trees) is not None) == COMPILED
    nothing_skipped = np.zeros((len(model), n_rows), np.bool_)
    walked = model.add_scores(X, np.zeros((n_rows, len(model.baseline))), skipped=nothing_skipped)
    assert_array_equal(model.scores(X), walked + model.baseline)


def test_other_trees_get_no_tables():
    assert tabulate(FAMILIES["histogram"](Table()).trees) is None
