import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import arboleda as ab

RANDOM = np.random.default_rng(0)
X = RANDOM.random((200, 4))
FRAME = pd.DataFrame({"size": X[:, 0], "colour": RANDOM.choice(["red", "blue"], 200)}, index=range(5, 205))
LABELS = np.where(X[:, 0] > 0.5, "large", "small")


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (ab.RandomForestClassifier(5), LABELS, "predict"),
        (ab.DecisionTreeClassifier(), LABELS, "predict_proba"),
        (ab.BaggingClassifier(), LABELS, "predict_log_proba"),
        (ab.GradientBoostingClassifier(n_estimators=5), LABELS, "decision_function"),
        (ab.ExtraTreesRegressor(5), X[:, :2], "predict"),
        (ab.RandomForestQuantileRegressor(20), X[:, :2], "predict_interval"),
    ],
)
def test_a_dask_array_gets_the_same_answers_lazily(model, y, method):
    answer = getattr(model.fit(X, y), method)
    lazy, expected = answer(da.from_array(X, chunks=((60, 0, 140), 3))), answer(X)
    assert (type(lazy), lazy.shape, lazy.dtype) == (da.Array, expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected)


def test_a_dask_frame_gets_answers_that_line_up_with_its_rows():
    model = ab.RandomForestClassifier(5).fit(FRAME, LABELS)
    table = dd.from_pandas(FRAME, npartitions=4)
    table, rows = table.map_partitions(lambda rows: rows.loc[101:]), FRAME.loc[101:]
    shares = model.predict_proba(table)
    assert list(shares.columns) == ["large", "small"]
    assert_array_equal(shares["small"].compute(), model.predict_proba(rows)[:, 1])
    answered = table.assign(guess=model.predict(table)).compute()
    assert answered.index.equals(rows.index)
    assert answered.guess.tolist() == model.predict(rows).tolist()


def test_several_outputs_give_a_list_of_probabilities():
    model = ab.RandomForestClassifier(5).fit(X, (X[:, :2] * [2, 3]).astype(int))
    for lazy, expected in zip(model.predict_proba(da.from_array(X, 70)), model.predict_proba(X), strict=True):
        assert_array_equal(lazy.compute(), expected)


def test_nothing_is_read_until_asked_and_a_later_fit_changes_nothing():
    read = []
    table = da.from_array(X, (50, 4)).map_blocks(lambda block: read.append(1) or block, meta=X[:0])
    model = ab.RandomForestRegressor(5).fit(X, X[:, 0])
    lazy, expected = model.predict(table), model.predict(X)
    model.fit(X, -X[:, 0])
    assert not read
    assert_array_equal(lazy.compute(), expected)


def test_other_tables_do_not_import_dask():
    code = (
        "import sys, arboleda\n"
        "arboleda.RandomForestRegressor(2).fit([[0], [1]], [0, 1]).predict([[1]])\n"
        "assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
