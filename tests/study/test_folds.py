import numpy as np
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold

from arboleda.study.folds import plan_folds
from arboleda.study.in_memory import in_memory_dataset


def table(n_rows, task="classification", **roles):
    return in_memory_dataset(np.zeros((n_rows, 1)), np.arange(n_rows) % 3 == 0, task, **roles)


def test_a_small_table_gets_scikit_learns_repeated_stratified_folds():
    data = table(100)
    expected = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=7).split(data.y, data.y)
    assert [test.tolist() for _, test in plan_folds(data, 7).splits] == [t.tolist() for _, t in expected]


def test_larger_tables_get_fewer_folds():
    assert [len(plan_folds(table(n)).splits) for n in (2_000, 5_000, 50_000, 50_001)] == [15, 10, 5, 3]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("n_groups", [2, 40, 1_100])
def test_no_group_is_on_both_sides_and_every_row_is_scored(task, n_groups):
    groups = np.arange(2_200) % n_groups
    for repeat in plan_folds(table(2_200, task, groups=groups)).repeats:
        assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in repeat)
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(2_200))


@pytest.mark.parametrize("n_times", [2, 7, 300])
def test_forward_folds_score_only_later_rows_and_each_once(n_times):
    times = np.random.default_rng(0).integers(n_times, size=300)
    splits = plan_folds(table(300, times=times)).splits
    scored = np.concatenate([test for _, test in splits])
    assert len(splits) >= 3
    assert all(times[train].max() < times[test].min() for train, test in splits)
    assert 120 < len(set(scored)) == len(scored) < 180


def test_time_and_groups_together_score_only_new_groups():
    groups = np.arange(300) // 7
    splits = plan_folds(table(300, times=np.arange(300), groups=groups)).splits
    assert [groups[train].max() < groups[test].min() for train, test in splits] == [True] * 5
    with pytest.raises(ValueError, match="No group appears only in the later rows"):
        plan_folds(table(300, times=np.arange(300), groups=np.arange(300) % 7))
