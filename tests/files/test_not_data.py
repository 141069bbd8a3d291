"""Sentinels, totals and footnotes are left out, and real values that resemble them are not."""

import pytest

from arboleda.files.readers import delimited

USUAL = [20 + k % 9 for k in range(30)]


def as_csv(**columns):
    return (
        "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]) + "\n"
    )


@pytest.mark.parametrize("mark", [-9999, 999, 99999.9, -99])
def test_repeated_nines_far_from_the_rest_are_missing(read, mark):
    text = as_csv(x=[mark, *USUAL, mark], y=[1, *USUAL, 2])
    assert read(text)["x"].to_list() == [None, *USUAL, None]
    assert "counts as missing: 2, the first on line 2. `keep_extremes` overrules" in read.notes
    assert read(text, keep_extremes=True)["x"].to_list() == [mark, *USUAL, mark]


def test_a_far_value_in_several_columns_is_missing_in_all_that_it_lies_apart_from(read):
    wide, signed = [100 * value for value in USUAL], [100 * (value - 24) for value in USUAL]
    table = read(
        as_csv(a=[*USUAL, -200, -200], b=[-200, -200, *USUAL], c=[-200, 1, *wide], d=[0, 1, *signed])
    )
    assert table.null_count().row(0) == (2, 2, 1, 0)


@pytest.mark.parametrize(
    "values",
    [[*USUAL, 5000, 5000], [*USUAL, 9999], [*range(0, 90, 3), 99, 99], [1, 2, 99] * 10],
    ids=["no nines", "once", "near", "codes"],
)
def test_other_extremes_are_values(read, values):
    assert read(as_csv(x=values, y=range(len(values))))["x"].to_list() == values


@pytest.mark.parametrize("end", [0, 1, 100, 255])
def test_the_end_of_a_scale_is_a_value_however_far(read, end):
    usual = [value + 20 for value in USUAL]
    assert read(as_csv(a=[end, end, *usual], b=[end, end, *usual[::-1]])).null_count().row(0) == (0, 0)


def test_a_large_value_that_two_copies_of_a_quantity_share_is_a_value(read):
    ordered = [5000, 5000, *USUAL]
    assert read(as_csv(ordered=ordered, shipped=[*ordered[:-1], 21])).null_count().row(0) == (0, 0)
    assert read(as_csv(a=ordered, b=[5000, 5000, *sorted(USUAL)])).null_count().row(0) == (2, 2)


def test_a_lone_99_is_a_value_beside_a_column_where_it_is_a_sentinel(read):
    ages = [99, 18, *(2 * value for value in USUAL)]
    assert read(as_csv(code=[*USUAL, 99, 99], age=ages)).null_count().row(0) == (2, 0)


@pytest.mark.parametrize(
    ("marks", "usual"),
    [([-9999, -999], USUAL), ([-99.9], range(-5, 35)), ([-9999], range(-2000, 2000, 100))],
    ids=["two marks", "temperatures", "wide"],
)
def test_negative_nines_are_missing(read, marks, usual):
    values = [*usual, *marks, *marks]
    assert read(as_csv(x=values, y=range(len(values))))["x"].drop_nulls().to_list() == [*usual]


def test_nines_among_the_few_codes_of_several_columns_are_missing(read):
    assert read(as_csv(a=[1, 2, 99] * 10, b=[99, 1, 3] * 10)).null_count().row(0) == (10, 10)


def test_totals_at_both_ends_are_skipped(read):
    both = ["Total", *(f"town {k}" for k in range(30)), "Total"]
    a, b = [sum(USUAL), *USUAL, sum(USUAL)], [465, *range(1, 31), 465]
    assert read(as_csv(place=both, a=a, b=b))["place"].to_list() == both[1:-1]


def test_totals_on_top_are_known_by_their_sums_beside_columns_that_do_not_add_up(read):
    names = [f"town {k}" for k in range(30)]
    table = read(as_csv(place=["Chile", *names], n=[sum(USUAL), *USUAL], year=[2020] * 31, rate=[24, *USUAL]))
    assert table["place"].to_list() == names
    assert "Line 2, 'Chile', was skipped as a row of totals" in read.notes


def test_totals_on_top_of_several_blocks_are_skipped(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
    assert read("place,n\nChile,9000\n" + "a,3\n" * 3000).height == 3000


@pytest.mark.parametrize(
    "columns",
    [
        {"x": range(15), "y": [2**k for k in range(15)]},
        {"a": [-1, 1] * 8 + [0], "b": [1, -1] * 8 + [0]},
        {"name": "abcd", "n": [6, 1, 2, 3]},
        {"place": ["Santiago", *"abcdefghijkl"], "n": [90, *range(1, 13)]},
        {"day": "abcdefghijklmno", "cells": [2**k for k in range(15)]},
        {"firm": ["Total", "Shell", "BP"], "stations": [35, 46, 20]},
    ],
    ids=["doubling", "centred", "chance", "large", "labelled doubling", "a company"],
)
def test_a_row_that_only_resembles_totals_is_data(read, columns):
    assert read(as_csv(**columns)).height == len([*next(iter(columns.values()))])


@pytest.mark.parametrize(
    "last",
    ["Vila Nova,,", ",,\nVila Nova,,", "17,,", ",7,", "Santa Rita do Passa Quatro,,", "Acme and Co.,,"],
)
def test_a_last_row_with_one_cell_is_data(read, last):
    assert read("town,a,b\nVila Alta,1,2\nLima,3,4\n" + last).height == 3


@pytest.mark.parametrize(
    "below",
    [
        ",,\nNotes,,\nsome towns are estimates,,",
        ",,\nOwn work.,,",
        ",Source: INE,",
        "Data: INE 2020,,",
        "* provisional,,",
        "Fuente,INE,",
        "Notes,,\nsee text,,",
        "a Includes estimates.,,",
        "Source: INE,,\nLast updated:,2024-01-31,",
        "Source: INE,," + "\n(1) In part,," * 30,
    ],
)
def test_a_remark_below_the_table_is_a_footnote(read, below):
    assert read("town,a,b\nVila Alta,1,2\nLima,3,4\n" + below).height == 2


def test_a_level_that_looks_like_a_footnote_is_data(read):
    assert read("q1,q2,n\n" + "a) Agree,b) No,3\n" * 5 + "a) Agree,b) No,\n").height == 6


@pytest.mark.parametrize("block", [20, 45, 60])
def test_footnotes_may_straddle_blocks(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    assert read("town,a,b\n" + "Lima,1,2\n" * 9 + "Source: INE,,\n(1) In part,,\n").height == 9
