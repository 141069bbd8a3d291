"""A frame's text columns that are plainly numbers or dates, such as those that `read_csv` leaves as text."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from arboleda.table.date_text import parse_moment
from arboleda.table.frames import as_number
from arboleda.table.levels import Level
from arboleda.table.missing_marks import ALL_MARKS, PADDING
from arboleda.table.number_text import IP_ADDRESS, parse_number

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")

_FEW_VALUES = 20
_MOST_WORDS = 3
_MARKS_FROM_A_CAST = {"nan", "NaN", "None", "<NA>"}  # What `astype(str)` makes of a missing value.
_CAST_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
# 007, 12E3, a telephone number, an id too long for a float, 10.200.150.100
_CODE = re.compile(rf"^0\d|^\d+[A-Za-z]\d+$|^\+\d{{9,}}$|^\d{{16,}}$|{IP_ADDRESS}")
_VERSION = re.compile(r"\d\d?[-.]\d\d?[-.]\d\d")  # 1.2.10 is seldom a date, but 01.02.10 is.


class Spelling(NamedTuple):
    """How the text of a column of numbers or dates was written."""

    style: str
    """One of `DECIMAL_MARKS` or `DATE_ORDERS`, or "date" if no cell showed an order."""
    largest_share: float | None = None
    """For a column of percentages, the size of the largest: 0.5 for 50%."""
    words: tuple[str, ...] = ()
    """Those that stood for no value, such as "unknown", besides the usual marks."""

    @property
    def is_of_dates(self) -> bool:
        return self.style not in DECIMAL_MARKS


def spelling_of(levels: Sequence[Level], n_rows: int, name: str | int) -> Spelling | None:
    """How a column with these distinct values spells numbers or dates, or None if it holds categories."""
    cells = [level.strip(PADDING) for level in levels if isinstance(level, str)]
    texts = [cell for cell in cells if cell not in ALL_MARKS]
    has_numbers = len(cells) < len(levels)
    words = tuple(islice((text for text in texts if not re.search(r"\d|^-?inf$", text)), _MOST_WORDS + 1))
    texts = [text for text in texts if text not in words]
    if words and (len(words) > _MOST_WORDS or len(levels) - len(words) <= _FEW_VALUES):
        return None
    if not (texts or has_numbers):
        return None
    for decimal in DECIMAL_MARKS:
        if all(parse_number(text, decimal) is not None for text in texts):
            has_gaps = any(cell in ALL_MARKS and cell not in _MARKS_FROM_A_CAST for cell in cells)
            if _are_codes(texts, n_rows, has_gaps or (has_numbers and bool(words))):
                return None
            shares = [abs(parse_number(text, decimal) or 0) for text in texts if "%" in text]
            return Spelling(decimal, max(shares, default=None), words)
    style = None if has_numbers else _date_style(texts, name)
    return Spelling(style, None, words) if style else None


def _are_codes(texts: list[str], n_rows: int, has_gaps: bool) -> bool:
    """Whether numbers are text on purpose. Those with gaps, $ or thousands marks are text by accident."""
    if any(_CODE.match(text) and not text.endswith((".000", "%")) for text in texts):
        return True
    if not all(map(_CAST_NUMBER.fullmatch, texts)):
        return False
    if has_gaps:
        # Among few values, 3.1 and 3.10 are two codes.
        distinct = {text.removesuffix(".0") for text in texts}
        return len(distinct) <= _FEW_VALUES and len(set(map(float, distinct))) < len(distinct)
    # Measurements, of which these rows happen to lack none, seldom repeat.
    return len(texts) <= max(_FEW_VALUES, n_rows / 2) or all(float(text).is_integer() for text in texts)


def _date_style(texts: list[str], name: str | int) -> str | None:
    if all(map(_VERSION.fullmatch, texts)) and min(map(len, texts)) < len("01.02.10"):
        return None
    orders = [order for order in DATE_ORDERS if all(parse_moment(text, order) is not None for text in texts)]
    if len(orders) < 2:
        return orders[0] if orders else None
    for text in texts:
        if _moment_in_any_order(text) is None:
            raise ValueError(
                f"Column {name!r} holds dates such as {text!r}, and none shows whether the day or the month "
                "comes first. Convert the column to dates, or name it in categorical_features."
            )
    return "date"


def _moment_in_any_order(text: str) -> float | None:
    readings = {parse_moment(text, order) for order in DATE_ORDERS} - {None}
    return readings.pop() if len(readings) == 1 else None


def read_value(value: Any, spelling: Spelling | None) -> float | None:
    """A cell of a column of numbers or dates as a float. None if it is neither, or reads in two ways."""
    if not isinstance(value, str):
        return as_number(value)
    text = value.strip(PADDING)
    if text in ALL_MARKS or (spelling and text in spelling.words):
        return math.nan
    if spelling is None:
        number = as_number(text)
        return _moment_in_any_order(text) if number is None else number
    if spelling.style in DECIMAL_MARKS:
        return None if "%" in text and spelling.largest_share is None else parse_number(text, spelling.style)
    return parse_moment(text, spelling.style) if spelling.style in DATE_ORDERS else _moment_in_any_order(text)
