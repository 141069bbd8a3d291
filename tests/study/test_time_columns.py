from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from arboleda.study.in_memory import in_memory_dataset
from arboleda.study.time_columns import timelines

YEARS, MONTHS = [2021, 2020, 2020], [1, 12, 2]


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"Año": YEARS, "Mes": MONTHS}, [2, 1, 0]),
        ({"YrSold": YEARS, "MoSold": MONTHS}, [2, 1, 0]),
        ({"period": [202101, 202012, 202002]}, [2, 1, 0]),
        ({"year": YEARS}, [1, 2, 0]),
        ({"year_built": YEARS, "month": MONTHS}, None),
        ({"year": [1, 2, 3], "price": [202113, 200000, 199950]}, None),
    ],
)
def test_years_and_months_put_rows_in_order(columns, order):
    found = timelines(in_memory_dataset(pl.DataFrame(columns), [0.5, 1.5, 2.5]))
    assert [(one.columns, np.argsort(one.times.to_numpy(), stable=True).tolist()) for one in found] == (
        [([*columns], order)] if order else []
    )


def test_small_integer_types_are_read_too():
    X = pl.DataFrame({"year": YEARS, "month": MONTHS}, {"year": pl.Int16, "month": pl.UInt8})
    (found,) = timelines(replace(in_memory_dataset(X, [0.5, 1.5, 2.5]), X=X))
    assert found.times.arg_sort().to_list() == [2, 1, 0]
