"""One fault, met from Python and from the command: each message names what its reader can type."""

from pathlib import Path

import pytest

from arboleda import compare, read_table

ROWS = "".join(f"{k % 4},{k * k + 1}\n" for k in range(12))
TABLE = "x,y\n" + ROWS


def with_column(*cells):
    return "c,x,y\n" + "".join(f"{cells[k % len(cells)]},{row}\n" for k, row in enumerate(ROWS.split()))


@pytest.mark.parametrize(
    ("text", "options", "argument", "flag"),
    [
        (with_column("01/02/2024"), {}, "or date_order='mdy', or `categorical`", "mdy, or --categorical"),
        (TABLE, {"encoding": "klingon"}, "`encoding`: 'klingon'", "--encoding: 'klingon'"),
        ("é" + TABLE, {"encoding": "ascii"}, "Name its `encoding`.", "Name its --encoding."),
        (TABLE, {"delimiter": "ab"}, "`delimiter` is one", "--delimiter is one"),
        (TABLE, {"header": 99}, "`header`: line 99", "--header: line 99"),
        (TABLE, {"sheet": "a"}, "`sheet` is for", "--sheet is for"),
        (TABLE, {"categorical": "--x"}, "`categorical`: there is no column '--x'", "--categorical: there"),
    ],
)
def test_an_error_in_reading(houses, run, text, options, argument, flag):
    Path("table.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=argument):
        read_table("table.csv", **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert flag in run(["fit", "table.csv", "-t", "y", *flags]).err


@pytest.mark.parametrize(
    ("text", "argument", "flag"),
    [
        (ROWS, "header=1 overrules", "--header 1 overrules"),
        ("Sales\n\n" + TABLE, "`header` overrules", "--header overrules"),
        (with_column('"1,200"', "7"), "decimal=',' overrules", "--decimal , overrules"),
        (with_column("EU", "NA"), "give missing='NA'", "give --missing 'NA'"),
        (with_column("Lima", "Lima", "LIMA", "Quito"), "`categorical` keeps", "--categorical keeps"),
    ],
)
def test_a_note(houses, run, text, argument, flag):
    Path("table.csv").write_text(text, "utf-8")
    with pytest.warns(UserWarning, match=argument):
        read_table("table.csv")
    assert flag in run("fit table.csv -t 2 --model tree").out


def test_an_error_in_a_comparison(houses, run):
    with pytest.raises(ValueError, match="`settings`: forest has no setting 'depth'"):
        compare(houses.drop("price"), houses["price"], settings={"depth": 3})
    assert "--set: forest has no setting 'depth'" in run("compare houses.csv -t price --set depth=3").err
