"""How people write numbers: either decimal mark, thousands marks, currency signs and percentages.

Python applies these patterns to a frame's cells here, and Polars to a file's in `files/cells/numbers.py`.
A pandas frame must not go through Polars, whose threads do not survive a fork.
"""

import re
import unicodedata
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

_CURRENCY = r"(?:R\$|US\$|S/\.?|[$\u00a2-\u00a5\u0e3f\u20a0-\u20c0])"
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
IP_ADDRESS = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"

# Made once each and in order, these leave of a number only a sign, digits, marks and an exponent.
REWRITES = (
    (r"[\u2212\u2013]", "-"),
    (r"([eE])[\u2212\u2013]", r"\1-"),
    (rf"\s*{_CURRENCY}\s*", ""),
    (r"^\s+", ""),
    (r"\s+$", ""),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
    (r"\s*%$", "e-2"),
)
GROUP_SPACE = r"[ '\u2019]"
SPACED_NUMBER = rf"^[-+]?[1-9]\d{{0,2}}(?:{GROUP_SPACE}\d{{3}})+(?:[.,]\d+)?$"


def _pattern(mark: str, thousands: str) -> str:
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+|{lakhs}"
    return rf"^[-+]?(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


NUMBER_BY_DECIMAL_MARK = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}


def parse_number(text: str, decimal: str) -> float | None:
    """None if the text is no number with this decimal mark."""
    if "_" not in text and (decimal == "." or "." not in text):
        with suppress(ValueError):
            return float(text)
    bare = unicodedata.normalize("NFKC", text)
    for pattern, replacement in REWRITES:
        bare = re.sub(pattern, replacement, bare, count=1)
    if re.match(SPACED_NUMBER, bare):
        bare = re.sub(GROUP_SPACE, "", bare)
    if not re.match(NUMBER_BY_DECIMAL_MARK[decimal], bare):
        return None
    return float(bare.replace(",", "") if decimal == "." else bare.replace(".", "").replace(",", "."))


def first_too_large_for_a_share(numbers: NDArray[np.float64], largest: float) -> int | None:
    """Where numbers with no % sign seem to mean 12.5 for 12.5%, in a column of shares up to `largest`.

    A spreadsheet stores 12.5% as 0.125, so smaller numbers are taken as they are.
    """
    sizes = np.abs(numbers)
    is_large = sizes > 2 * largest
    if 2 * is_large.sum() <= np.count_nonzero(sizes > 0):
        is_large &= sizes > 1
    return int(is_large.argmax()) if is_large.any() else None
