import os
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import arboleda
from arboleda.files.readers import delimited


@pytest.fixture
def model(houses, run):
    assert run("fit houses.csv -t price -o model --model forest --set n_estimators=10").status == 0
    return arboleda.load("model")


def test_predictions_keep_the_order_and_ids_of_the_rows_across_batches(houses, model, run, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    new = houses.reverse()
    new.select("noise", "zone", "id", "area").write_csv("new.csv", separator=";", decimal_comma=True)
    assert "300 predictions" in run("predict model new.csv -o out.csv").out
    out = pl.read_csv("out.csv")
    assert out.columns == ["id", "prediction"]
    assert out["id"].equals(new["id"])
    assert np.array_equal(out["prediction"], model.predict(new.select("area", "zone", "noise")))


@pytest.mark.parametrize("block", [5, 1 << 20])
@pytest.mark.parametrize(
    ("columns", "text"),
    [
        (["area", "zone"], "area,zone\n,\n50,north\n,\n , \n190,south\n,\n"),
        (["area"], 'area\n\n50\n\n""\n190\n\n'),
        (["area"], "area\n\n50\n\n\n190\n\n"),
    ],
)
def test_blank_rows_keep_their_place_in_the_output(houses, run, monkeypatch, columns, text, block):
    fitted = arboleda.DecisionTreeRegressor().fit(houses[columns], houses["price"])
    arboleda.save(fitted, "model")
    Path("new.csv").write_text(text)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    told = run("predict model new.csv -o out.csv").out
    new = pl.DataFrame({"area": [None, 50, None, None, 190], "zone": [None, "north", None, None, "south"]})
    assert pl.read_csv("out.csv")["prediction"].to_list() == fitted.predict(new[columns]).tolist()
    assert "lines up: 3, the first on line 2" in told
    assert "no prediction: 1, from line 7" in told


def test_a_blank_row_of_a_workbook_keeps_its_place(model, run):
    book = openpyxl.Workbook()
    for row in [["id", "area", "zone", "noise"], [7, 50, "north", 0], [], [8, 190, "south", 0]]:
        book.active.append(row)
    book.save("new.xlsx")
    run("predict model new.xlsx -o out.csv")
    assert pl.read_csv("out.csv")["id"].to_list() == [7, None, 8]


@pytest.mark.parametrize("block", [5, 12, 1 << 20])
def test_empty_lines_are_not_rows_and_are_announced(model, run, monkeypatch, block):
    Path("new.csv").write_text("id,area,zone,noise\n7,50,north,0\n\n\n8,190,south,0\n\n9,60,south,0\n\n")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    assert "no row in the output: 3, the first on line 3" in run("predict model new.csv -o out.csv").out
    assert pl.read_csv("out.csv")["id"].to_list() == [7, 8, 9]


def test_probabilities_and_kept_columns(houses, run):
    run("fit houses.csv -t zone -o model --model forest --set n_estimators=10")
    run("predict model houses.csv -o out.parquet --probabilities --keep zone")
    out = pl.read_parquet("out.parquet")
    assert out.columns == ["zone", "prediction", "probability_north", "probability_south"]
    assert (out["zone"] == out["prediction"]).mean() > 0.95
    assert ((out["probability_north"] >= 0.5) == (out["prediction"] == "north")).all()


def test_intervals_hold_their_share_of_new_rows(houses, run):
    houses[:200].write_csv("old.csv")
    houses[200:].write_csv("new.csv")
    run("fit old.csv -t price -o model --model quantile")
    run("predict model new.csv -o out.csv --interval 0.8 --keep price")
    out = pl.read_csv("out.csv")
    assert out.columns == ["price", "prediction", "lower", "upper"]
    assert 0.68 < out["price"].is_between(out["lower"], out["upper"]).mean() < 0.92


def test_a_model_saved_from_python_predicts_a_file(houses, run):
    X = houses.select(
        pl.col("zone").replace("north", "NA").alias(" zone "),
        large=pl.col("area") > 100,
        day=pl.col("area").cast(pl.Int32).cast(pl.Date),
        floor=pl.col("id") % 5,
        stamp=20240101 + pl.col("id") % 9,
    )
    fitted = arboleda.DecisionTreeRegressor(categorical_features=["floor"]).fit(X, houses["price"])
    arboleda.save(fitted, "model")
    X.write_csv("new.csv")
    run("predict model new.csv -o out.csv")
    assert np.array_equal(pl.read_csv("out.csv")["prediction"], fitted.predict(X))


def test_a_model_fitted_to_an_array_takes_columns_by_position(houses, run):
    X = houses.select("area", "noise")
    fitted = arboleda.DecisionTreeRegressor().fit(X.to_numpy(), houses["price"])
    arboleda.save(fitted, "model")
    X.write_csv("new.csv")
    run("predict model new.csv -o out.csv")
    assert np.array_equal(pl.read_csv("out.csv")["prediction"], fitted.predict(X.to_numpy()))
    assert "needs 2" in run("predict model houses.csv -o out.csv").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o model", "overwrite the input"),
        ("-o houses.csv", "overwrite the input"),
        ("-o out.csv --probabilities", "predicts numbers"),
        ("-o out.csv --interval 0.9", "--model auto or quantile"),
        ("-o out.csv --keep idd", "Did you mean 'id'"),
        ("-o out.json", ".csv, .tsv, .xlsx or .parquet"),
    ],
)
def test_a_mistake_writes_nothing(model, run, options, message):
    result = run(f"predict model houses.csv {options}")
    assert (result.status, sorted(os.listdir())) == (1, ["houses.csv", "model"])
    assert message in result.err


def test_a_broken_row_late_in_the_file_leaves_no_output(model, run, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    Path("houses.csv").write_text(Path("houses.csv").read_text() + "301,50\n")
    assert "Line 302" in run("predict model houses.csv -o out.csv").err
    assert sorted(os.listdir()) == ["houses.csv", "model"]


@pytest.mark.parametrize("suffix", [".ods", ".parquet.gz", ".xlsx.gz", ".feather"])
def test_csv_is_never_written_under_another_formats_name(model, run, suffix):
    assert f"not as {suffix}." in run(f"predict model houses.csv -o out{suffix}").err
    assert not Path(f"out{suffix}").exists()


def test_kept_columns_never_clash_with_the_answers(houses, model, run):
    houses.with_columns(prediction=1, input_prediction=2).write_csv("new.csv")
    assert run("predict model new.csv -o out.csv --keep prediction,input_prediction").status == 0
    out = pl.read_csv("out.csv")
    assert (out.columns[-1], out.row(0)[:2]) == ("prediction", (1, 2))
