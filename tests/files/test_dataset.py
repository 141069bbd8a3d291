import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from arboleda.files.dataset import load_dataset
from arboleda.files.options import Roles
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import as_flag
from arboleda.messages.wording import Wording

COMMAND = Wording("en", as_flag)
N = 60
X = np.random.default_rng(0).normal(size=N).round(2)


@pytest.fixture
def load(tmp_path):
    def load(target="y", roles=None, **columns):
        table = {"x": X, "y": np.arange(N) % 2} | columns
        pl.DataFrame(table, strict=False).write_csv(tmp_path / "table.csv")
        return load_dataset(tmp_path / "table.csv", Roles(target, **roles or {}))

    return load


def test_ids_text_and_constants_are_set_aside(load):
    data = load(
        row=np.arange(N) + 1,
        customerID=np.arange(N) ** 2,
        code=[f"A-{k}" for k in range(N)],
        remark=[f"the client called {k % 40} times" for k in range(N)],
        country=["Chile"] * N,
        blank=[None] * N,
        year=np.arange(N) + 1950,
        income=np.arange(N) ** 2,
        ticked=["x", None] * (N // 2),
        day=[f"2024-01-{k % 28 + 1:02}" for k in range(N)],
    )
    assert data.ignored == {
        **dict.fromkeys(["row", "customerID", "code"], "row id"),
        **{"remark": "free text", "country": "constant", "blank": "empty"},
    }
    assert data.features == {
        **dict.fromkeys(["x", "year", "income"], "number"),
        **{"ticked": "category", "day": "date"},
    }
    assert json.loads(json.dumps(data.source)) == data.source


def test_options_overrule_roles(load):
    roles = {"use": ["ROW"], "ignore": ["x,when"], "categorical": ["zone"], "weight": "w", "group": "g"}
    steps = np.arange(N)
    data = load(roles=roles, row=steps, zone=steps % 3, w=steps / 2, g=steps // 6, when=["01/02/2024"] * N)
    assert data.features == {"row": "number", "zone": "category"}
    assert (data.weights[3], len(set(data.groups))) == (1.5, 10)


def test_a_count_is_the_feature_when_there_is_no_other(load):
    assert load(x=np.arange(N)).features == {"x": "number"}


def test_an_id_that_repeats_suggests_grouping(load):
    assert "--group 'patient_id'" in load(patient_id=np.arange(N) // 3).notes[0].text(COMMAND)


def test_rows_with_no_group_are_groups_of_their_own(load):
    data = load(roles={"group": "g"}, g=["a", "b", None] * (N // 3))
    assert len(set(data.groups)) == 2 + N // 3


def test_rows_with_no_target_are_counted_and_left_out(load):
    data = load(y=["yes", "no", "NA"] * (N // 3))
    assert (len(data), data.rows_left_out, data.lines[2]) == (40, 20, 5)
    assert "20, the first on line 4" in data.notes[0].text(COMMAND)
    assert "20, la primera en la línea 4" in data.notes[0].text(Wording("es"))
    assert "'NA' is read as no value. If it is a class, give --categorical 'y'" in data.notes[1].text(COMMAND)


@pytest.mark.parametrize(
    ("classes", "roles"),
    [
        (["EU", "NA", "SA"], {}),
        (["None", "Mild", "Severe"], {}),
        (["pass", "fail", "N/A"], {}),
        (["null", "weak", "strong"], {}),
        (["yes", "no", "NA"], {"categorical": ["y"]}),
    ],
)
def test_a_class_may_be_spelled_like_a_mark_for_no_value(load, classes, roles):
    assert load(y=classes * 20, roles=roles).y.tolist() == classes * 20


def test_ids_with_marks_for_gaps_are_still_ids(load):
    assert load(code=[f"A-{k}" if k % 3 else "NA" for k in range(N)]).ignored == {"code": "row id"}


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"] * 20, "classification"),
        (np.arange(N) % 10, "classification"),
        (np.arange(N) % 3 * 1.0, "classification"),
        (np.arange(N) % 2 + 0.5, "classification"),
        (np.arange(N) % 30, "regression"),
        (np.arange(N) % 4 + 0.5, "regression"),
    ],
)
def test_the_task_is_inferred(load, y, task):
    assert load(y=y).task == task


def test_codes_are_classes_as_they_are_in_python(load):
    assert load(y=np.arange(N) % 20).task == "classification"
    assert load(y=np.maximum(np.arange(N) - (N - 12), 0)).task == "regression"


@pytest.mark.parametrize("target", ["Price", "price", " PRICE", "3"])
def test_the_target_is_a_name_in_any_case_or_a_position(load, target):
    assert load(target, Price=X * 2).roles.target == "Price"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "prise", "price": X}, "Did you mean 'price'"),
        ({"target": "0"}, "from 1 to 2"),
        ({"y": [1] * N}, "nothing to learn"),
        ({"y": [None] * N}, "Only 0 rows"),
        ({"y": [*X[1:], np.inf]}, "Line 61 has an infinite"),
        ({"y": [*X[1:], -1e200]}, r"'y' reaches 1e\+200 on line 61.* if -1e\+200 means no value"),
        ({"y": X * 1e-200}, r"'y' reaches 2.\d+e-200.* Rescale"),
        ({"roles": {"weight": "w"}, "w": [1e307] * N}, r"--weight: 'w' reaches 1e\+307"),
        ({"y": ["3+", *"012" * 19, "0", "1"]}, "'3\\+' among the numbers"),
        ({"y": [f"n{k}" for k in range(N)]}, "different in every row"),
        ({"y": ["a", "b"] * 30, "roles": {"task": "regression"}}, "holds words"),
        ({"roles": {"weight": "w"}, "w": X}, "on line 3, 'w' is missing, negative"),
        ({"roles": {"group": "y"}}, "both --target and --group"),
        ({"roles": {"time": "t"}, "t": ["a", "b"] * 30}, "needs dates or numbers"),
        ({"roles": {"ignore": ["x"]}}, "No column is left"),
    ],
)
def test_a_mistake_is_named(load, arguments, message):
    with pytest.raises(InputError, match=message):
        load(**arguments)


def test_too_many_classes_are_refused(load):
    with pytest.raises(InputError, match="limit is 1,000 classes"):
        load(x=np.arange(3000) % 7, y=np.arange(3000) % 1500, roles={"task": "classification"})


def test_classes_keep_their_leading_zeros(load):
    assert load(y=["01", "02", "10"] * 20).y.tolist() == ["01", "02", "10"] * 20
    assert load(y=["01", "1", "2"] * 20).y.tolist() == ["01", "1", "2"] * 20


@pytest.mark.parametrize("classes", [["3.1", "3.10", "3.2"], [f"4{k:021}" for k in range(3)]])
def test_classes_are_not_run_together_as_numbers(load, classes):
    assert load(y=classes * 20).y.tolist() == classes * 20


def test_a_whole_number_is_one_class_with_or_without_its_point(load):
    assert load(y=["1", "1.0", "2"] * 20).y.tolist() == [1, 1, 2] * 20


def test_a_class_named_na_keeps_its_rows_beside_numbers_that_have_na(load):
    data = load(x=["NA", *map(str, X[1:])], y=["low", "high", "NA"] * 20)
    assert (data.y.tolist(), data.X["x"].null_count()) == (["low", "high", "NA"] * 20, 1)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
@pytest.mark.parametrize("index", [np.arange(N) ** 2, np.arange(N) % 30])
def test_the_index_that_pandas_wrote_is_no_feature(tmp_path, name, index):
    frame = pd.DataFrame({"x": X, "y": np.arange(N) // 30}, index)
    (frame.to_csv if name == "a.csv" else frame.to_parquet)(tmp_path / name)
    data = load_dataset(tmp_path / name, Roles("y"))
    assert (data.features, list(data.ignored.values())) == ({"x": "number"}, ["row id"])


def test_a_named_index_is_a_feature_only_on_request(tmp_path):
    frame = pd.DataFrame({"visit": np.arange(N) ** 2, "x": X, "y": np.arange(N) // 30})
    frame.set_index("visit").to_parquet(tmp_path / "a.parquet")
    assert load_dataset(tmp_path / "a.parquet", Roles("y")).ignored == {"visit": "row id"}
    assert "visit" in load_dataset(tmp_path / "a.parquet", Roles("y", use=["visit"])).features


def test_no_file_of_a_folder_is_passed_over(tmp_path):
    part = pl.DataFrame({"x": X, "y": np.arange(N) % 2})
    for name in ("a.parquet", "b.PARQUET", "c.pq", "_log/state.parquet"):
        part.write_parquet(tmp_path / name, mkdir=True)
    assert len(load_dataset(tmp_path, Roles("y"))) == 3 * N
    part.write_parquet(tmp_path / "2024" / "d.parquet", mkdir=True)
    with pytest.raises(InputError, match=r"subfolders, such as 2024"):
        load_dataset(tmp_path, Roles("y"))
