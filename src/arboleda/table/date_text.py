"""How people write dates and times, with month names in English or Spanish.

A file's cells are split by the same patterns in `files/cells/dates.py`.
"""

import datetime
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

_MONTH_NAMES = (
    "jan january enero ene",
    "feb february febrero",
    "mar march marzo",
    "apr april abril abr",
    "may mayo",
    "jun june junio",
    "jul july julio",
    "aug august agosto ago",
    "sep september septiembre setiembre sept",
    "oct october octubre",
    "nov november noviembre",
    "dec december diciembre dic",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

CLOCK = (
    r"(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})(?:[:.](?P<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|lun|martes|mi[eé]|jue|vie|s[aá]b|dom)\w*\.?,? )?"
MOMENT = rf"^{_WEEKDAY}(?P<day>.{{6,40}}?)(?:(?:t|,? +){CLOCK}{_ZONE})?$"
COMPACT_DAY = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"

# These leave a day as three parts joined by hyphens.
_REWRITES = (
    (f"^{COMPACT_DAY}$", r"\1-\2-\3"),
    (r"^((?:19|20)\d\d[-/]\d\d)$", r"\1-01"),
    (r"^(\d\d/(?:19|20)\d\d|[a-z]+\.?[- /]\d{4})$", r"01-\1"),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r" del? |[-/., ]+", "-"),
)
# The shapes that those parts can take, and the order of each. None stands for the column's order.
_SHAPES = {
    r"\d{4}-(?:\d\d?|[a-z]+)-\d\d?": "ymd",
    r"\d\d?-[a-z]+-(?:\d\d){1,2}": "dmy",
    r"[a-z]+-\d\d?-\d{4}": "mdy",
    r"\d\d?-\d\d?-(?:\d\d){1,2}": None,
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?")


@lru_cache(1 << 12)
def parse_day(text: str, order: str) -> datetime.datetime | None:
    """The start of the day that lowercase text spells. `order`, dmy or mdy, is for days such as 1/2/2024."""
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    orders = [own or order for shape, own in _SHAPES.items() if re.fullmatch(shape, text)]
    if not orders:
        return None
    parts = dict(zip(orders[0], text.split("-"), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 70 else 1900
    try:
        return datetime.datetime(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def parse_iso_moment(text: str) -> float | None:
    """Seconds since 1970, if the text is like 2024-01-31 or 2024-01-31T10:30:00Z."""
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return seconds_since_1970(datetime.datetime.fromisoformat(text))
    return None


def parse_moment(text: str, order: str) -> float | None:
    """Seconds since 1970, or None if the text is no date in this order of day and month."""
    if (seconds := parse_iso_moment(text)) is not None:
        return seconds
    found = re.match(MOMENT, unicodedata.normalize("NFKC", text).lower())
    if not found or not (day := parse_day(found["day"], order)):
        return None
    names = ("hour", "minute", "second", "zone_hour", "zone_minute")
    hour, minute, second, zone_hour, zone_minute = (float(found[name] or 0) for name in names)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    if hour > 24 or minute >= 60 or second >= 61:
        return None
    zone = (60 * zone_hour + zone_minute) * (-1 if found["sign"] == "-" else 1)
    return seconds_since_1970(day) + 60 * (60 * hour + minute - zone) + second


def seconds_since_1970(moment: datetime.datetime) -> float:
    """A moment with no zone counts as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp()
