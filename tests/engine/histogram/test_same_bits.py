"""What must not change a model: threads, the table's container, scratch memory, and other fits."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods import fit_histogram_boosting
from tests.engine.histogram.samples import (
    LOSSES,
    bits_of,
    compiled_only,
    make_table,
    some_weights,
    target_for,
)
from tests.engine.test_invariance import poison  # noqa: F401

RANDOM = {"subsample": 0.7, "max_features": 0.5}


def fit(X, signal, loss="binary", **settings):
    settings = {"max_iter": 3 if COMPILED else 1, "seed": 0} | settings
    return bits_of(fit_histogram_boosting(X, target_for(loss, signal), loss=LOSSES[loss](), **settings))


@compiled_only
@pytest.mark.parametrize("loss", ["squared", "absolute", "poisson", "binary", "classes"])
@pytest.mark.parametrize(("n_rows", "n_columns", "zeros"), [(30_000, 10, 0), (500, 300, 0), (9000, 60, 0.9)])
def test_any_number_of_threads(loss, n_rows, n_columns, zeros):
    X, signal = make_table(n_rows, n_columns, 400, missing=0.05, zeros=zeros)
    X[:, 1] = np.abs(X[:, 1])
    extras = RANDOM | {"sample_weight": some_weights(n_rows), "categorical": np.arange(n_columns) == 1}
    for settings in {}, extras:
        expected = fit(X, signal, loss, **settings)
        for n_threads in 2, 3, 8:
            assert fit(X, signal, loss, n_threads=n_threads, **settings) == expected, n_threads


@pytest.mark.parametrize("settings", [{}, RANDOM], ids=["plain", "random"])
@pytest.mark.parametrize("zeros", [0.3, 0.85])
def test_any_container(zeros, settings):
    X, signal = make_table(3000 if COMPILED else 60, 24, 600, missing=0.05, zeros=zeros)
    X[:, 5], X[:, 6], X[:, 7], X[:, 8], X[:, 9] = 0, 2, np.nan, np.arange(len(X)) > 1, np.abs(X[:, 9]) % 7
    settings = settings | {"min_samples_leaf": 5, "categorical": np.arange(24) == 9}
    settings |= {"sample_weight": some_weights(len(X)), "max_leaf_nodes": 31 if COMPILED else 3}
    with_stored_zeros = scipy.sparse.csr_array(np.where(X == 0, np.arange(24) % 2 / 2, X))
    with_stored_zeros.data[with_stored_zeros.data == 0.5] = 0
    containers = {
        "float32": X.astype(np.float32),
        "Fortran": np.asfortranarray(X),
        "strided": X.repeat(2, axis=1)[:, ::2],
        "CSR": scipy.sparse.csr_array(X),
        "CSC of float32": scipy.sparse.csc_matrix(X, dtype=np.float32),
        "stored zeros": with_stored_zeros,
    }
    expected = fit(X, signal, **settings)
    assert [name for name, same in containers.items() if fit(same, signal, **settings) != expected] == []


@compiled_only
@pytest.mark.parametrize("loss", ["squared", "absolute", "classes"])
def test_any_leftovers_in_memory(loss, poison):  # noqa: F811
    def fit_all():
        for n_rows in 13, 400, 2051:
            X, signal = make_table(n_rows, 24, 40, missing=0.05, zeros=0.85)
            X[:, 1] = np.abs(X[:, 1])
            extras = RANDOM | {"sample_weight": some_weights(n_rows), "categorical": np.arange(24) == 1}
            yield [fit(X, signal, loss, min_samples_leaf=2, n_threads=2, **more) for more in ({}, extras)]

    expected = list(fit_all())
    poison()
    assert list(fit_all()) == expected


def fit_on_two_threads(seed):
    return fit(*make_table(20_000, 8, seed=seed), n_threads=2)


@compiled_only
def test_several_fits_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit_on_two_threads, range(8))) == list(map(fit_on_two_threads, range(8)))


@compiled_only
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = fit_on_two_threads(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_on_two_threads, [0]).get(120) == expected
