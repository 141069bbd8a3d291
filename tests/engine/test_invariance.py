"""What must not change a tree: the leftovers in scratch memory, and the units of weights and targets."""

import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.runtime import allocation
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods import fit_forest
from tests.engine.families import FAMILIES, Table, shape_of

pytestmark = pytest.mark.skipif(not COMPILED, reason="too slow interpreted, where lanes are padded otherwise")

ON_AND_OFF_THE_VECTOR_WIDTH = [400, 401, 407]


@pytest.fixture(params=[0xFF, 0x7F, 0xFE], ids=["nan", "huge", "hugely negative"])
def poison(request, monkeypatch):
    """Call it, and all memory that is not asked for as zeros comes filled with one byte."""

    def poisoned(allocate):
        def allocate_and_fill(*arguments, **options):
            memory = allocate(*arguments, **options)
            np.frombuffer(memory.ravel("K"), np.uint8)[:] = request.param
            return memory

        return allocate_and_fill

    def start():
        monkeypatch.setattr(np, "empty", poisoned(np.empty))
        monkeypatch.setattr(allocation, "_memory", poisoned(allocation._memory))

    return start


def fit_sparse(table):
    X = scipy.sparse.csr_array(table.X * (table.draws(4, 6) < 0.1))
    return fit_forest(X, table.target(3), n_estimators=3, seed=0)


@pytest.mark.parametrize("fit", [*FAMILIES.values(), fit_sparse], ids=[*FAMILIES, "sparse"])
def test_no_kernel_reads_memory_that_it_has_not_written(fit, poison):
    def answers(table):
        model = fit(table)
        scores = model.scores(table.rows_for(model)[:37])
        return np.r_[shape_of(model), model.trees.weight, model.trees.impurity, scores.ravel()]

    tables = [Table(n_rows) for n_rows in (13, *ON_AND_OFF_THE_VECTOR_WIDTH[:2])]
    expected = list(map(answers, tables))
    poison()
    for table, clean in zip(tables, expected, strict=True):
        np.testing.assert_array_equal(answers(table), clean)


@pytest.mark.parametrize("n_rows", ON_AND_OFF_THE_VECTOR_WIDTH)
@pytest.mark.parametrize("name", FAMILIES)
def test_a_power_of_two_on_weights_or_targets_changes_no_tree(name, n_rows):
    plain = FAMILIES[name](Table(n_rows))
    expected = plain.scores(Table(n_rows).rows_for(plain))
    for weight_power, target_power in ((-60, 0), (-700, 0), (900, 0), (30, -30), (0, -300), (-300, 300)):
        table = Table(n_rows, 2.0**weight_power, 2.0**target_power)
        scaled = FAMILIES[name](table)
        np.testing.assert_array_equal(shape_of(scaled), shape_of(plain), f"{weight_power}, {target_power}")
        unit = 1.0 if plain.n_classes else table.target_scale
        np.testing.assert_allclose(
            scaled.scores(table.rows_for(plain)) / unit, expected, rtol=1e-12, atol=1e-12
        )
