import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from arboleda.methods.derived import Derivation, DerivedColumns, Operation


def test_parts_of_dates_are_the_calendars():
    seconds = np.r_[np.random.default_rng(0).integers(-4e9, 4e9, 500), np.nan]
    dates = pd.to_datetime(seconds, unit="s")
    parts = Operation.WEEKDAY, Operation.HOUR, Operation.MONTH, Operation.DAY_OF_YEAR
    found = DerivedColumns.of([Derivation(part, 0, 0) for part in parts]).appended_to(seconds[:, None])
    assert_array_equal(found.T, [seconds, dates.day_of_week, dates.hour, dates.month, dates.day_of_year])


def test_lookups_and_pairs_and_whom_they_credit():
    derived = DerivedColumns.of(
        [
            Derivation(Operation.LOOKUP, 0, 0, table=bytes([5, 6, 7])),
            Derivation(Operation.SUM, 1, 2, -2.0),
            Derivation(Operation.LOOKUP, 0, 0, table=bytes([1, 2])),
            Derivation(Operation.RATIO, 1, 2),
        ]
    )
    X = np.array([[0, 6, 2], [1, 1, 0], [9, 0, 0], [np.nan, np.nan, 1]])
    expected = [[5, 2, 1, 3], [6, 1, 2, np.inf], [7, 0, 2, np.nan], [7, np.nan, 2, np.nan]]
    assert_array_equal(derived.appended_to(X), np.c_[X, expected])
    assert_array_equal(derived.credited(np.array([[1.0, 0, 0, 10, 4, 20, 8]]), axis=1), [[31, 6, 6]])
