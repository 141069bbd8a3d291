import numpy as np

from arboleda.methods.holdout import stratified_holdout


def test_classes_keep_their_share_and_a_lone_row_stays_in_training():
    y = np.repeat([0, 1, 2], [299, 100, 1])
    assert np.bincount(y[stratified_holdout(y, 0.2, seed=0)], minlength=3).tolist() == [60, 20, 0]


def test_classes_of_two_rows_give_some_and_keep_one_each():
    y = np.arange(100).repeat(2).astype(str)
    is_held_out = stratified_holdout(y, 0.1, seed=0)
    assert is_held_out.sum() == 10
    assert set(y[~is_held_out]) == set(y)
