import numpy as np
import pytest

from arboleda.methods.holdout import stratified_holdout


def test_classes_keep_their_share_and_a_lone_row_stays_in_training():
    y = np.repeat([0, 1, 2], [299, 100, 1])
    assert np.bincount(y[stratified_holdout(y, 0.2, seed=0)], minlength=3).tolist() == [60, 20, 0]


def test_classes_of_two_rows_give_some_and_keep_one_each():
    y = np.arange(100).repeat(2).astype(str)
    is_held_out = stratified_holdout(y, 0.1, seed=0)
    assert is_held_out.sum() == 20
    assert set(y[~is_held_out]) == set(y)


@pytest.mark.parametrize("fraction", [0.1, 0.25, 0.5])
def test_small_classes_give_the_whole_fraction_and_each_its_share(fraction):
    random = np.random.default_rng(0)
    for seed in range(200):
        sizes = random.integers(2, 10, random.integers(1, 12))
        y = random.permutation(np.arange(len(sizes)).repeat(sizes))
        counts = np.bincount(y, stratified_holdout(y, fraction, seed))
        assert counts.sum() == int(fraction * len(y) + 0.5)
        assert (np.abs(counts - fraction * sizes) < 1 + 1e-9).all()
        assert (counts < sizes).all()


def test_lone_rows_do_not_cost_another_class_more_than_its_share():
    y = np.append(np.zeros(12, int), np.arange(1, 89))
    assert y[stratified_holdout(y, 0.25, seed=0)].tolist() == [0, 0, 0]
