"""A frame's text columns that are plainly numbers or dates, such as those that `read_csv` leaves as text."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from arboleda.table.date_text import parse_moment
from arboleda.table.frames import as_number
from arboleda.table.levels import Level
from arboleda.table.missing_marks import ALL_MARKS, PADDING
from arboleda.table.number_text import IP_ADDRESS, parse_number

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")

_FEW_VALUES = 20
_MARKS_FROM_A_CAST = {"nan", "NaN", "None", "<NA>"}  # What `astype(str)` makes of a missing value.
_CAST_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CODE = re.compile(rf"^0\d|^\d+[A-Za-z]\d+$|{IP_ADDRESS}")  # 007, 12E3, 10.200.150.100
_VERSION = re.compile(r"\d\d?[-.]\d\d?[-.]\d\d")  # 1.2.10 is seldom a date.


class Spelling(NamedTuple):
    """How the text of a column of numbers or dates was written."""

    style: str
    """One of `DECIMAL_MARKS` or `DATE_ORDERS`, or "date" if no cell showed an order."""
    largest_share: float | None = None
    """For a column of percentages, the size of the largest: 0.5 for 50%."""

    @property
    def is_of_dates(self) -> bool:
        return self.style not in DECIMAL_MARKS


def spelling_of(levels: Sequence[Level], n_rows: int, name: str | int) -> Spelling | None:
    """How a column with these distinct values spells numbers or dates, or None if it holds categories."""
    cells = [level.strip(PADDING) for level in levels if isinstance(level, str)]
    texts = [cell for cell in cells if cell not in ALL_MARKS]
    has_numbers = len(cells) < len(levels)
    if not (texts or has_numbers) or not all(re.search(r"\d|^-?inf$", text) for text in texts):
        return None
    for decimal in DECIMAL_MARKS:
        if all(parse_number(text, decimal) is not None for text in texts):
            has_gaps = any(cell in ALL_MARKS and cell not in _MARKS_FROM_A_CAST for cell in cells)
            if _are_codes(texts, n_rows, has_gaps):
                return None
            shares = [abs(parse_number(text, decimal) or 0) for text in texts if "%" in text]
            return Spelling(decimal, max(shares, default=None))
    return None if has_numbers else _date_spelling(texts, name)


def _are_codes(texts: list[str], n_rows: int, has_gaps: bool) -> bool:
    """Whether numbers are text on purpose. Those with gaps, $ or thousands marks are text by accident."""
    if any(_CODE.match(text) and not text.endswith((".000", "%")) for text in texts):
        return True
    if has_gaps or not all(map(_CAST_NUMBER.fullmatch, texts)):
        return False
    # Measurements, of which these rows happen to lack none, seldom repeat.
    return len(texts) <= max(_FEW_VALUES, n_rows / 2) or all(float(text).is_integer() for text in texts)


def _date_spelling(texts: list[str], name: str | int) -> Spelling | None:
    if all(map(_VERSION.fullmatch, texts)):
        return None
    orders = [order for order in DATE_ORDERS if all(parse_moment(text, order) is not None for text in texts)]
    if len(orders) < 2:
        return Spelling(orders[0]) if orders else None
    for text in texts:
        if _moment_in_any_order(text) is None:
            raise ValueError(
                f"Column {name!r} holds dates such as {text!r}, and none shows whether the day or the month "
                "comes first. Convert the column to dates, or name it in categorical_features."
            )
    return Spelling("date")


def _moment_in_any_order(text: str) -> float | None:
    readings = {parse_moment(text, order) for order in DATE_ORDERS} - {None}
    return readings.pop() if len(readings) == 1 else None


def read_value(value: Any, spelling: Spelling | None) -> float | None:
    """A cell of a column of numbers or dates as a float. None if it is neither, or reads in two ways."""
    if not isinstance(value, str):
        return as_number(value)
    text = value.strip(PADDING)
    if text in ALL_MARKS:
        return math.nan
    if spelling is None:
        number = as_number(text)
        return _moment_in_any_order(text) if number is None else number
    if spelling.style in DECIMAL_MARKS:
        return None if "%" in text and spelling.largest_share is None else parse_number(text, spelling.style)
    return parse_moment(text, spelling.style) if spelling.style in DATE_ORDERS else _moment_in_any_order(text)
