"""Dates and times in their usual spellings, with month names in English or Spanish."""

import re

import polars as pl

from arboleda.files.cells.text import evenly_spaced_sample

_MONTHS = {
    "jan": "january|enero|ene",
    "feb": "february|febrero",
    "mar": "march|marzo",
    "apr": "april|abril|abr",
    "may": "mayo",
    "jun": "june|junio",
    "jul": "july|julio",
    "aug": "august|agosto|ago",
    "sep": "september|septiembre|setiembre|sept",
    "oct": "october|octubre",
    "nov": "november|noviembre",
    "dec": "december|diciembre|dic",
}
_MONTH_NAMES = {name: month for month, names in _MONTHS.items() for name in names.split("|")}
_CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?:(?<half>[ap])\.? ?m\.?)?"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|lun|martes|mi[eé]|jue|vie|s[aá]b|dom)\w*\.?,? )?"
_MOMENT = rf"^{_WEEKDAY}(?<day>.{{6,}}?)(?:(?:t|,? +){_CLOCK}{_ZONE})?$"

_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_SERIAL = r"[1-5][0-9]{4}(?:[.,][0-9]+)?"
_SERIAL_OF_1970 = 25_569
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|fecha)($|[\W_]))|[a-z]Date$")

# Shapes that a day can take once its parts are joined by hyphens, and the format that reads each.
_CERTAIN = {
    r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d",
    r"\d{4}-[a-z]{3}-\d\d?": "%Y-%b-%d",
    r"\d\d?-[a-z]{3}-\d{4}": "%d-%b-%Y",
    r"\d\d?-[a-z]{3}-\d\d": "%d-%b-%y",
    r"[a-z]{3}-\d\d?-\d{4}": "%b-%d-%Y",
}
_BY_ORDER = {
    "dmy": {r"\d\d?-\d\d?-\d{4}": "%d-%m-%Y", r"\d\d?-\d\d?-\d\d": "%d-%m-%y"},
    "mdy": {r"\d\d?-\d\d?-\d{4}": "%m-%d-%Y", r"\d\d?-\d\d?-\d\d": "%m-%d-%y"},
}


def _part(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)


def _hours() -> pl.Expr:
    """The time of day from the groups of `_CLOCK`, null if there is no such time."""
    hour, half = _part("hour"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    valid = (hour <= 24) & (_part("minute") < 60) & (_part("second") < 61)
    return pl.when(valid).then(hour + _part("minute") / 60 + _part("second") / 3600)


def _groups(text: pl.Series, pattern: str) -> pl.LazyFrame:
    return text.str.normalize("NFKC").str.to_lowercase().str.extract_groups(pattern).struct.unnest().lazy()


def _parse_distinct(text: pl.Series, order: str) -> pl.Series:
    day = (
        pl.col("day")
        .str.replace(f"^{_COMPACT}$", "$1-$2-$3")
        .str.replace(r"^((?:19|20)\d\d[-/]\d\d)$", "$1-01")
        .str.replace(r"^(\d\d/(?:19|20)\d\d|[a-z]+\.?[- /]\d{4})$", "01-$1")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace_all(r" del? |[-/., ]+", "-")
        .str.replace_many(_MONTH_NAMES, leftmost=True)
    )
    readings = (
        pl.col("date").str.extract(f"^({shape})$").str.to_date(spelling, strict=False)
        for shape, spelling in (_CERTAIN | _BY_ORDER[order]).items()
    )
    zone = (_part("zone_hour") + _part("zone_minute") / 60) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    time = pl.duration(microseconds=((_hours() - zone) * 3.6e9).round().cast(pl.Int64))
    parts = _groups(text, _MOMENT).collect()
    # Many moments share a day, which is the slow part to read.
    days = parts.select("day").unique().with_columns(date=day)
    days = days.with_columns(date=pl.coalesce(readings).cast(pl.Datetime("us")))
    moments = parts.join(days, "day", "left", maintain_order="left").select(pl.col("date") + time).to_series()
    return moments.fill_null(_serial_dates(text)) if moments.has_nulls() else moments


def _serial_dates(text: pl.Series) -> pl.Series:
    """A spreadsheet's count of days since 1900, as it is saved when a date loses its format."""
    days = text.str.extract(f"^({_SERIAL})$").str.replace(",", ".").cast(pl.Float64)
    return (((days - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))


def are_dates_in_digits(sample: pl.Series) -> bool:
    """Whether these numbers are days: all like 20240131, or all serial numbers under a name that says so."""
    if not sample.len() or not sample.head(5).str.contains(f"^(?:{_COMPACT}|{_SERIAL})$").all():
        return False
    shape = f"{_COMPACT}|{_SERIAL}" if DATE_NAME.search(sample.name) else _COMPACT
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
    """Times of day as hours since midnight, null where a cell is none."""
    hours = pl.when(pl.col("hour").is_not_null()).then(_hours())
    return _groups(text, f"^{_CLOCK}$").select(hours).collect().to_series()
