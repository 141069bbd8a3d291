import numpy as np
import polars as pl
import pytest

from arboleda.files.dataset import Dataset
from arboleda.files.options import Roles
from arboleda.messages.errors import InputError
from arboleda.study.holdout import split_once

ROWS = np.arange(200)


def dataset(y=ROWS % 2, **extras):
    return Dataset(pl.DataFrame({"row": ROWS}), y, "classification", Roles("y"), **extras)


def test_classes_keep_their_share_and_a_lone_row_is_trained_on():
    train, test = split_once(dataset(np.repeat([0, 1, 2], [159, 40, 1])))
    assert np.bincount(test.y).tolist() == [40, 10]
    assert sorted([*train.X["row"], *test.X["row"]]) == ROWS.tolist()


def test_groups_are_held_out_whole():
    train, test = split_once(dataset(groups=ROWS % 20))
    assert len(test) == 50
    assert not set(train.groups) & set(test.groups)


def test_rows_of_one_time_stay_together_and_come_later():
    train, test = split_once(dataset(times=ROWS[::-1] // 30))
    assert len(test) == 50
    assert train.times.max() < test.times.min()


def test_with_time_and_groups_only_later_rows_of_new_groups_are_scored():
    assert split_once(dataset(times=ROWS, groups=ROWS // 20))[1].times.tolist() == list(range(160, 200))
    with pytest.raises(InputError, match="either `times` or `groups`"):
        split_once(dataset(times=ROWS, groups=ROWS % 5))
