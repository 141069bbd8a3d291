"""A few rows with their header reach the model as they do in the whole file."""

import csv
import random

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from arboleda.files.as_trained import read_as_trained
from arboleda.files.dataset import load_dataset
from arboleda.files.options import ReadOptions, Roles

TITLES = [[], [["Accounts, by town, in thousands"]] * 3, [["Exported", "2024-01-05"], []]]
HEADERS = [
    ["id|zone|day|area|weight|share|y"],
    ["id|zone|day|area|weight|share|y", "||date|m2|kg|%|EUR"],
    ["id|zone|day|area|weight|share|y", "|||-|-|-|-"],
    ["id|zone|day|size|||y", "|||area|weight|share|"],
    ["id|zone|day|size|||y", "|||area|load||", "||||weight|share|"],
]
FOOTERS = [[], [[], ["Source: land registry"], ["(1) Provisional figures."], ["(2) Estimated figures."]]]
N_ROWS = 40


def make_rows(rng, decimal):
    def rarely(usual, *others):
        return rng.choice(others) if rng.random() < 0.12 else usual

    day = rng.choice(["{0:02}/{1:02}/2024", "{1:02}/{0:02}/2024", "2024-{1:02}-{0:02}"])
    return [
        [
            f"V{k:03}",
            rarely(rng.choice(["North", "South", "Total", "01"]), "", "NA", "north"),
            rarely(day.format(rng.randint(1, 20), rng.randint(1, 12)), "", "pending"),
            rarely(f"{rng.uniform(0, 3):.3f}".replace(".", decimal), "-9999", "unknown", "NA"),
            rarely(f"{rng.randint(1, 900)} kg", "") if k else "2 t",
            rarely(f"{rng.randint(1, 99)}%", "-"),
            rarely(str(rng.randint(100, 999)), ""),
        ]
        for k in range(N_ROWS)
    ]


def save(path, rows, delimiter, is_padded):
    if delimiter is None:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell or None for cell in row])
        book.save(path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(
                row + [""] * (7 - len(row)) * is_padded for row in rows
            )


@pytest.mark.parametrize("seed", range(10))
def test_an_excerpt_reads_like_the_whole_file(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "table"
    delimiter, is_padded = rng.choice([",", ";", "\t", None]), rng.random() < 0.5
    above = [*rng.choice(TITLES), *(row.split("|") for row in HEADERS[seed % len(HEADERS)])]
    rows, below = make_rows(rng, "," if delimiter == ";" else "."), rng.choice(FOOTERS)
    save(path, above + rows + below, delimiter, is_padded)
    source = load_dataset(path, Roles("y")).source
    assert list(source["formats"]) == ["zone", "day", "area", "weight", "share"]

    def read():
        return pl.concat(
            X.with_columns(kept) for X, kept in read_as_trained(path, source, ReadOptions()).batches
        )

    whole = read()
    assert whole["id"].to_list() == [row[0] for row in rows]
    for chosen in [[0], *(rng.sample(range(N_ROWS), size) for size in (1, 1, 2, 2, 3, 5))]:
        save(path, above + [rows[k] for k in chosen] + rng.choice([[], below]), delimiter, is_padded)
        assert_frame_equal(read(), whole[chosen], check_dtypes=False, check_exact=True)
