from datetime import datetime

import polars as pl
import pytest

from arboleda.files.as_trained import read_as_trained
from arboleda.files.cells.format import format_of_column
from arboleda.files.dataset import load_dataset
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.readers import delimited
from arboleda.messages.errors import InputError
from arboleda.messages.wording import Wording
from arboleda.table.schema import Schema

TRAINING = "id;day;y;area;zone\n" + "".join(
    f"{k:03};{k}/01/2024;{k % 2};1.{k:03},5;{['Norte', 'Sur'][k % 2]}\n" for k in range(1, 29)
)


@pytest.fixture
def read(tmp_path):
    def read(text, training=TRAINING, target="y", keep=None):
        (tmp_path / "old.csv").write_text(training)
        (tmp_path / "new.csv").write_text(text)
        source = load_dataset(tmp_path / "old.csv", Roles(target), ReadOptions(missing=["-200"])).source
        file = read_as_trained(tmp_path / "new.csv", source, ReadOptions(), keep)
        table = pl.concat(X.with_columns(kept) for X, kept in file.batches)
        read.notes = " ".join(note.text(Wording()) for note in file.notes)
        return table

    return read


def test_ambiguous_cells_are_read_as_in_training(read):
    assert read("day;area;zone\n01/02/2024;1.234;Sur\n").row(0) == (datetime(2024, 2, 1), 1234, "Sur")


def test_a_file_that_shows_its_own_spelling_is_read_by_it(read):
    table = read("day,area,zone\n01/02/2024,1.234,Sur\n01/13/2024,2.5,Sur\n")
    assert table.row(0) == (datetime(2024, 1, 2), 1.234, "Sur")


def test_columns_and_levels_are_matched_by_name_in_any_order_and_case(read):
    table = read("ZONE,extra,Area,ID,day\nnorte,x,-200,007,2024-02-01\nEste,x,3,008,2024-02-01\n")
    assert table.columns == ["day", "area", "zone", "ID"]
    assert table.row(0)[1:] == (None, "Norte", "007")
    assert "'Este' on line 3" in read.notes


@pytest.mark.parametrize(("level", "expected"), [("N/A", "N/A"), ("Sur", None)])
def test_a_mark_is_a_level_only_if_it_was_in_training(read, level, expected):
    training = "zone,y\n" + f"Norte,0\n{level},1\n" * 5
    assert read("zone\nN/A\nn/a\nNA\n", training)["zone"].to_list() == [expected, expected, None]


def column_of(spelling, values):
    return "x,y\n" + "".join(f"{spelling.format(value)},{k % 2}\n" for k, value in enumerate(values))


def test_percentages_come_back_with_their_sign_or_as_shares(read):
    assert read("x\n12.5%\n0.5\n1\n", column_of("{}%", range(5, 95, 3)))["x"].to_list() == [0.125, 0.5, 1]
    assert read("x\n12.5%\n", column_of("0.{}", range(11, 95, 3)))["x"].to_list() == [0.125]


@pytest.mark.parametrize(
    ("trained", "later", "message"),
    [
        ("{}.5%", "10\n50\n80", "Line 2 has '10' in 'x', which is in percent"),
        ("0.{}%", "0.4\n0.7", "Line 2 has '0.4' in 'x', which is in percent"),
        ("{}.5", "7\n10%", "Line 3 has '10%' in 'x', which had no % sign"),
        ("{} kg", "7 kg\n9 lb", "Line 3 has '9 lb' in 'x', which the model needs in 'kg'"),
    ],
)
def test_a_unit_in_doubt_is_named(read, trained, later, message):
    with pytest.raises(InputError, match=message):
        read(f"x\n{later}\n", column_of(trained, range(11, 95, 3)))


def test_a_sentinel_is_missing_in_a_single_row(read):
    training = column_of("{}", [*range(0, 60, 3), 999, 999])
    assert [read(f"x\n{x}\n", training)["x"].item() for x in (999, -9999, 998)] == [None, None, 998]


def test_a_level_is_found_by_its_value(read):
    assert read("x\n1\n2.0\n", column_of("{}", ["01", "02", "A", "B", "C"] * 3))["x"].to_list() == [
        "01",
        "02",
    ]


def test_totals_on_top_get_no_prediction_in_the_whole_file_or_an_excerpt(read):
    top, rows = "place,x,y\n,,\nChile,210,10\n", [f"p{k % 3},{k},{k % 2}\n" for k in range(1, 21)]
    for n_rows in (20, 2):
        table = read(top + "".join(rows[:n_rows]), top + "".join(rows))
        assert table["place"].drop_nulls().to_list() == [row[:2] for row in rows[:n_rows]]


def test_a_town_named_like_the_totals_is_predicted_in_an_excerpt(read):
    rows = "".join(f"p{k % 3},{2 * k},{k % 2}\n" for k in range(1, 20))
    training = f"place,x,y\nLima,400,10\n{rows}Lima,20,0\n"
    assert read("place,x,y\nLima,20,0\np1,1,1\n", training)["x"].to_list() == [20, 1]


def test_a_first_row_with_words_for_numbers_is_data_if_its_level_is_known(read):
    training = "zone,a,b,c,y\n" + "".join(f"{'NS'[k % 2]},{k % 7},{k % 5},{k % 3},{k}\n" for k in range(20))
    assert read("zone,a,b,c\nN,due,due,due\nS,1,2,1\nS,2,3,1\n", training)["a"].to_list() == [None, 1, 2]


def test_a_model_that_knows_one_row_of_a_header_still_finds_its_columns(tmp_path):
    (tmp_path / "new.csv").write_text("town,mass,mass,,tax\n,kg,lb,shops,\na,1,2,3,4\nb,5,6,7,8\n")
    formats = {name: {"kind": "number"} for name in ("mass", "mass_2", "column_4")}
    source = {"columns": ["town", *formats, "tax"], "has_header": True, "formats": formats}
    [(X, _)] = read_as_trained(tmp_path / "new.csv", source, ReadOptions()).batches
    assert X.rows() == [(1, 2, 3), (5, 6, 7)]


def test_a_model_fitted_on_a_frame_of_text_reads_a_file_in_the_same_spelling(tmp_path):
    schema, _ = Schema.learn(pl.DataFrame({"day": ["01/31/2024"], "area": ["2,5"]}))
    formats = {name: format_of_column(schema, place).as_dict() for place, name in enumerate(schema.names)}
    (tmp_path / "new.csv").write_text("day;area\n01/02/2024;1.234\n")
    source = {"columns": list(formats), "has_header": True, "formats": formats}
    [(X, _)] = read_as_trained(tmp_path / "new.csv", source, ReadOptions()).batches
    assert X.row(0) == (datetime(2024, 1, 2), 1234)


def test_a_row_with_nothing_but_its_id_is_kept(read):
    assert read("id,day,area,zone\n5,,,\n").row(0) == (None, None, None, "5")


def test_row_names_are_ids_and_reach_the_output(read):
    training = "area,y\n" + "".join(f"{k * k},{k % 7}.5,{k % 2}\n" for k in range(30))
    assert read("area,y\n8,2.5,1\n", training).rows(named=True) == [{"area": 2.5, "row_names": "8"}]


def test_files_with_no_header_match_by_position_with_or_without_the_target(read):
    training = TRAINING.partition("\n")[2]
    with_target = read("9;01/02/2024;1;7,5;Sur\n", training, "3", keep=[])
    assert with_target.row(0) == (datetime(2024, 2, 1), 7.5, "Sur")
    assert read("9;01/02/2024;7,5;Sur\n", training, "3", keep=[]).equals(with_target)


def test_a_later_file_may_be_in_the_code_page_that_training_named(tmp_path):
    (tmp_path / "old.csv").write_text("city,y\n" + "Łódź,1\nKraków,0\n" * 5, "cp1250")
    source = load_dataset(tmp_path / "old.csv", Roles("y"), ReadOptions(encoding="cp1250")).source
    for encoding in ("cp1250", "utf-8"):
        (tmp_path / "new.csv").write_text("city\nŁódź\n", encoding)
        [(X, _)] = read_as_trained(tmp_path / "new.csv", source, ReadOptions()).batches
        assert X.item() == "Łódź"


def test_a_spelling_that_changes_after_the_first_batch_is_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    with pytest.raises(InputError, match="date_order"):
        read("day,area,zone\n" + "01/02/2024,1,Sur\n" * 20 + "01/13/2024,1,Sur\n")


def test_strays_are_counted_over_all_batches(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    assert read("day,area,zone\n" + "2024-01-01,1,Sur\n2024-01-01,big,Sur\n" * 10).height == 20
    assert "10, such as 'big' on line 3" in read.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,aera,zone\n2024-01-01,1,Sur\n", "needs: 'area'. Did you mean 'aera'"),
        ("day,area,zone\n" + "soon,1,Sur\n" * 11, "needs dates in 'day'"),
        ("2024-01-01,1,Sur\n2024-01-02,2,Sur\n", "no header"),
    ],
)
def test_the_wrong_columns_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
