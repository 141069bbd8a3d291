import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arboleda.table.few_rows import encode_few_rows
from arboleda.table.schema import Schema

COLUMNS = {
    "size": [0.1, None, 3.0],
    "count": [1, 2**40, 3],
    "ok": [True, False, True],
    "kind": ["b", None, "a"],
}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_it_gives_what_the_full_reading_gives_or_nothing(frame):
    schema, matrix = Schema.learn(frame(COLUMNS))
    assert_array_equal(encode_few_rows(frame(COLUMNS), schema), matrix)
    for other in {"kind": ["new", "a", "b"]}, {"size": ["1", "2", "3"]}, {"more": [1, 2, 3]}:
        assert encode_few_rows(frame(COLUMNS | other), schema) is None
    assert encode_few_rows(frame(dict(reversed(COLUMNS.items()))), schema) is None
    assert encode_few_rows(np.zeros((1, 4)), schema) is None
