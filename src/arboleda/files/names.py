"""Finding a column or a sheet by what the user typed."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted


def tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    # Polars would take these for patterns that select other columns.
    return f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def unnamed(position: int) -> str:
    return f"column_{position}"


def distinct_names(header: Sequence[str], width: int) -> list[str]:
    """A name for each of `width` columns: by position if it has none, and numbered if it is a repeat."""
    names: dict[str, None] = {}
    written_names = set(header)
    for place, written in enumerate([*header, *[""] * (width - len(header))][:width], 1):
        name, copy = written or unnamed(place), 1
        while name in names or (name != written and name in written_names):
            copy += 1
            name = f"{written or unnamed(place)}_{copy}"
        names[name] = None
    return list(names)


def folded(name: str) -> str:
    return tidy(name).casefold()


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The exact name if it is there, or else those that differ only in letter case and spacing."""
    if wanted in names:
        return [wanted]
    key = folded(wanted)
    return [name for name in names if folded(name) == key]


def listed(names: Sequence[str], limit: int = 12) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(quoted, names[:limit])) + more


def suggestion(wanted: str, names: Sequence[str], noun: str = "column") -> str:
    by_key = {folded(name): name for name in names}
    close = difflib.get_close_matches(folded(wanted), by_key, n=1)
    return f"Did you mean {quoted(by_key[close[0]])}?" if close else f"The {noun}s are {listed(names)}."


def find(wanted: str | int, names: Sequence[str], option: Option, noun: str = "column") -> str:
    """The one name that `wanted` stands for: a name in any letter case, or else a position from 1."""
    wanted = str(wanted)
    found = matches(wanted, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(option, f": {quoted(wanted)} could be {listed(found)}. Give the exact name.")
    if not wanted.isdecimal():
        raise InputError(option, f": there is no {noun} {quoted(wanted)}. {suggestion(wanted, names, noun)}")
    if not 1 <= int(wanted) <= len(names):
        raise InputError(option, f": there is no {noun} {wanted}; positions go from 1 to {len(names)}.")
    return names[int(wanted) - 1]


def find_all(wanted: Iterable[str], names: Sequence[str], option: Option) -> list[str]:
    """As `find`, where an item that is not itself a name may be a list with commas."""
    items = (part for item in wanted for part in ([item] if matches(item, names) else item.split(",")))
    return list(dict.fromkeys(find(item.strip(), names, option) for item in items))
