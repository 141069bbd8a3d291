"""A column of text as dates or times of day, by the patterns of `table/date_text.py`."""

import re

import polars as pl

from arboleda.files.cells.text import evenly_spaced_sample
from arboleda.table.date_text import CLOCK, COMPACT_DAY, MOMENT, parse_day

_SERIAL = r"[1-5][0-9]{4}(?:[.,][0-9]+)?"
# As a spreadsheet or pandas writes it: 59:14:00, or 2 days 11:14:00.
_DURATION = (
    r"^(?:(?P<days>-?[0-9]+) days?,? \+?|(?P<minus>-))?"
    r"(?P<hour>[0-9]+):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))?$"
)
_SERIAL_OF_1970 = 25_569
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|fecha)($|[\W_]))|[a-z]Date$")


def _part(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)


def _hours() -> pl.Expr:
    """The time of day from the groups of `CLOCK`, null if there is no such time."""
    hour, half = _part("hour"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    valid = (hour <= 24) & (_part("minute") < 60) & (_part("second") < 61)
    return pl.when(valid).then(hour + _part("minute") / 60 + _part("second") / 3600)


def _groups(text: pl.Series, pattern: str) -> pl.LazyFrame:
    return text.str.normalize("NFKC").str.to_lowercase().str.extract_groups(pattern).struct.unnest().lazy()


def _parse_distinct(text: pl.Series, order: str) -> pl.Series:
    zone = (_part("zone_hour") + _part("zone_minute") / 60) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    time = pl.duration(microseconds=((_hours() - zone) * 3.6e9).round().cast(pl.Int64))
    parts = _groups(text, MOMENT).collect()
    # Many moments share a day, which is the slow part to read.
    days = parts.select("day").drop_nulls().unique()
    days = days.with_columns(
        date=pl.Series([parse_day(day, order) for day in days["day"]], dtype=pl.Datetime("us"))
    )
    moments = parts.join(days, "day", "left", maintain_order="left").select(pl.col("date") + time).to_series()
    return moments.fill_null(_serial_dates(text)) if moments.has_nulls() else moments


def _serial_dates(text: pl.Series) -> pl.Series:
    """A spreadsheet's count of days since 1900, as it is saved when a date loses its format."""
    days = text.str.extract(f"^({_SERIAL})$").str.replace(",", ".").cast(pl.Float64)
    return (((days - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))


def are_dates_in_digits(sample: pl.Series) -> bool:
    """Whether these numbers are days: all like 20240131, or all serial numbers under a name that says so."""
    if not sample.len() or not sample.head(5).str.contains(f"^(?:{COMPACT_DAY}|{_SERIAL})$").all():
        return False
    shape = f"{COMPACT_DAY}|{_SERIAL}" if DATE_NAME.search(sample.name) else COMPACT_DAY
    return sample.str.contains(f"^(?:{shape})$").all()


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Moments, in UTC where a zone is given, and null where a cell is no date in this day and month order."""
    distinct = text.drop_nulls().unique()
    moments = _parse_distinct(distinct, order)
    return text.replace_strict(distinct, moments, default=None, return_dtype=pl.Datetime("us"))


def order_evidence(text: pl.Series) -> tuple[str | None, int | None]:
    """The order of day and month that the column proves, or else the first row that reads both ways."""
    for cells in (evenly_spaced_sample(text), text):
        ambiguous = cells.str.contains(r"^\D*\d\d?[-/. ]\d\d?[-/. ]\d").arg_true()
        if ambiguous.is_empty():
            continue
        day_first, month_first = (parse_dates(cells.gather(ambiguous), order) for order in ("dmy", "mdy"))
        if day_first.null_count() != month_first.null_count():
            return ("dmy" if day_first.null_count() < month_first.null_count() else "mdy"), None
        if cells is text and (differ := day_first != month_first).any():
            return None, ambiguous.filter(differ)[0]
    return None, None


def parse_clock(text: pl.Series) -> pl.Series:
    """Times of day as hours since midnight, and durations as hours. Null where a cell is neither."""
    is_read = pl.col("hour").is_not_null()
    hours = _groups(text, f"^{CLOCK}$").select(pl.when(is_read).then(_hours())).collect().to_series()
    if hours.null_count() == text.null_count():
        return hours
    length = 24 * _part("days") + _part("hour") + _part("minute") / 60 + _part("second") / 3600
    length = pl.when(pl.col("minus").is_null()).then(length).otherwise(-length)
    return hours.fill_null(
        _groups(text, _DURATION).select(pl.when(is_read).then(length)).collect().to_series()
    )


def has_long_durations(sample: pl.Series) -> bool:
    """Whether some cell is plainly no time of day. A score such as 25:21 is not one."""
    return sample.str.contains(r"^-?\d+ days?\b|^(?:2[5-9]|[3-9]\d|\d{3,}):\d\d:\d\d").any()
