"""A short cut for predicting a row or a few: reading a frame by columns takes longer than the trees."""

from typing import Any

import narwhals as nw
import numpy as np

from arboleda.table.schema import Schema

_MOST_ROWS = 8


def encode_few_rows(X: Any, schema: Schema) -> Any:
    """As `schema.encode`, if X has the schema's columns in order and only plain numbers and known text.

    None for anything else, which needs the full reading.
    """
    is_pandas = nw.dependencies.is_pandas_dataframe(X)
    if not (is_pandas or nw.dependencies.is_polars_dataframe(X)) or not 0 < len(X) <= _MOST_ROWS:
        return None
    if (
        schema.spellings
        or schema.dates
        or tuple(X.columns.tolist() if is_pandas else X.columns) != schema.names
    ):
        return None
    numbers = []
    for row in X.to_numpy(object).tolist() if is_pandas else X.rows():
        for cell, codes in zip(row, schema.codes_of_text, strict=True):
            kind = type(cell)
            if cell is None or (kind is float and cell != cell):
                numbers.append(np.nan)
            elif codes is None and kind in (float, int, bool):
                numbers.append(cell)
            elif codes is not None and kind is str and cell in codes:
                numbers.append(codes[cell])
            else:
                return None
    return np.array(numbers, np.float64).reshape(len(X), -1)
