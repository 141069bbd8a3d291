import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arboleda import DecisionTreeClassifier
from arboleda.table.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")

DAYS = [dt.date(2024, 1, 2), dt.date(2024, 1, 3)]
IDS = [2**60 + 1, 2**60 + 2]
FORMS = {
    "flags": [
        pd.Series([False, True]),
        pd.Series([False, True], dtype="boolean"),
        pd.Series([False, True], dtype=object),
        pd.Series([False, True], dtype="category"),
        ["FALSE", "TRUE"],
        ["False", "True"],
        [0, 1],
    ],
    "integers": [[1, 2], [1.0, 2.0], ["1", "2"], ["1.0", "2.0"], ["01", "02"], pd.Categorical([1, 2])],
    "fractions": [[0.1, 0.7], np.float32([0.1, 0.7]), ["0.1", "0.7"], ["0.10", "0.70"]],
    "ids": [IDS, pd.array(IDS, "Int64"), list(map(str, IDS))],
    "days": [
        DAYS,
        pd.to_datetime(DAYS),
        pd.Categorical(pd.to_datetime(DAYS)),
        pd.Categorical(DAYS),
        list(map(str, DAYS)),
        [f"{day}T00:00:00Z" for day in DAYS],
    ],
}


def frame(values):
    return pd.DataFrame({"c": values})


@pytest.mark.parametrize("forms", FORMS.values(), ids=FORMS)
def test_a_level_is_the_same_in_every_form(forms):
    for trained in forms:
        schema = Schema.from_json(Schema.learn(frame(trained), ["c"])[0].to_json())
        for later in forms:
            assert_array_equal(schema.encode(frame(later)).ravel(), [0, 1], f"{trained} as {later}")


def test_a_value_that_training_spelled_in_two_ways_needs_one_of_them():
    schema, _ = Schema.learn(frame(["01", "1", "2"]))
    assert_array_equal(schema.encode(frame(["01", "1", "001", "002"])).ravel(), [0, 1, np.nan, 2])


def test_a_neighbouring_value_is_not_the_level():
    schema, _ = Schema.learn(frame([2**24, 2**60]), ["c"])
    assert np.isnan(schema.encode(frame([2**24 + 1, 2**60 + 1]))).all()
    assert np.isnan(Schema.learn(frame([0.1]), ["c"])[0].encode(frame([0.1 + 1e-12]))).all()


@pytest.mark.parametrize("codes", [["3.1", "3.10"], ["07", "7"], ["12E3", "12000"], list(map(str, IDS))])
@pytest.mark.parametrize("dtype", [object, str, np.dtypes.StringDType()])
def test_codes_and_classes_are_never_run_together(codes, dtype):
    X = np.array(codes * 3, dtype)[:, None]
    tree = DecisionTreeClassifier(categorical_features=[0]).fit(X, codes * 3)
    assert tree.predict(X).tolist() == codes * 3


@pytest.mark.parametrize(("trained", "later"), [(["a", "b"], [0, 1]), ([0, 1], ["a", "b"])])
def test_codes_in_place_of_words_are_warned_of(trained, later):
    with pytest.warns(UserWarning, match="Column 'c' .* all count as missing"):
        Schema.learn(frame(trained), ["c"])[0].encode(frame(later))


def test_a_dict_or_a_list_of_records_is_a_table():
    X = pl.DataFrame({"size": [1.5, None, 3], "city": ["Lima", "Quito", "Lima"], "day": [*DAYS, DAYS[0]]})
    tree = DecisionTreeClassifier().fit(X, [0, 1, 2])
    records = [{"day": "2024-01-03", "city": "Quito"}, {"size": 3, "city": "Lima", "day": DAYS[0]}]
    assert tree.predict(records).tolist() == [1, 2]
    assert tree.predict(records[1]).tolist() == [2]
    for columns in (X.to_dict(), X.to_dict(as_series=False), dict(X.to_pandas().items())):
        assert_array_equal(tree.schema_.encode(columns), tree.schema_.encode(X))
    with pytest.raises(ValueError, match="now missing:\n- size"):
        tree.predict(records[0])
    with pytest.raises(ValueError, match=r"lengths are \[1, 2\]"):
        tree.predict({"size": [1, 2], "city": "Lima", "day": DAYS})
