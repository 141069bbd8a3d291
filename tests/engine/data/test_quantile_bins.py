import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.data.quantile_bins import bin_columns


def binned(values, most_bins=255, is_training=None, fewest_rows=1):
    """A column's edges and each row's bin, which must agree with each other and with a sparse column's."""
    X = np.array(values, float)[:, None]
    is_training = np.ones(len(X), bool) if is_training is None else is_training
    dense, sparse = (
        bin_columns(same, is_training, most_bins, fewest_rows, 1) for same in (X, scipy.sparse.csc_array(X))
    )
    edges = dense.edges[: dense.n_bins[0]]
    assert len(edges) <= most_bins
    np.testing.assert_array_equal(sparse.edges[: sparse.n_bins[0]], edges)
    np.testing.assert_array_equal(
        dense.of_item, np.where(np.isnan(values), 0, edges.searchsorted(values) + 1)
    )
    return edges.tolist(), dense.of_item


@pytest.mark.parametrize("n_values", [2, 17, 255])
def test_each_of_few_values_has_its_own_bin_however_rare(n_values):
    edges, _ = binned(np.r_[np.arange(n_values), np.ones(900)])
    assert edges == [*(np.arange(n_values - 1) + 0.5), np.inf]


@pytest.mark.parametrize("most_bins", [2, 3, 100, 255])
def test_bins_hold_equally_many_rows(most_bins):
    _, bins = binned(np.r_[np.random.default_rng(0).lognormal(0, 5, 1500), np.full(200, np.nan)], most_bins)
    counts = np.bincount(bins)
    assert (counts[0], len(counts)) == (200, most_bins + 1)
    assert np.ptp(counts[1:]) <= 1


@pytest.mark.parametrize("tied", [-9.0, 0.0, 9.0])
def test_a_heavy_tie_has_one_bin_and_the_other_rows_share_the_rest(tied):
    values = np.r_[np.full(2000, tied), np.random.default_rng(0).normal(size=600)]
    _, bins = binned(values, 21)
    assert bins[0] not in bins[2000:]
    assert np.bincount(bins[2000:]).max() <= 45


def test_no_edge_is_kept_that_could_not_leave_enough_rows_on_each_side():
    assert binned(np.arange(10), fewest_rows=4)[0] == [3.5, 4.5, 5.5, np.inf]
    assert binned([*range(10), np.nan], fewest_rows=4)[0] == [2.5, 3.5, 4.5, 5.5, 6.5, np.inf]


def test_infinities_and_neighbouring_floats_are_parted():
    values = [-np.inf, -1.7e308, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308, np.inf]
    assert binned(values)[1].tolist() == list(range(1, 9))


@pytest.mark.parametrize("values", [[np.nan] * 3, [4.0] * 3, [0.0, -0.0], [np.nan, 1.0], [np.inf]])
def test_one_value_or_none_makes_one_bin(values):
    assert binned(values)[0] == [np.inf]


def test_only_training_rows_choose_the_edges():
    edges, bins = binned([1, 5, 0, 2, 4, 9], is_training=np.arange(6) < 2)
    assert (edges, bins.tolist()) == ([3, np.inf], [1, 2, 1, 1, 2, 2])
