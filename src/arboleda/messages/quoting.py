"""How a user's names and cells are shown in messages."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def spelled_out(value: object) -> str:
    """The text with control codes, which a terminal would obey, written as escapes."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def quoted(value: object, limit: int = 60) -> str:
    """A name or a cell as it appears in a message: short, with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")
