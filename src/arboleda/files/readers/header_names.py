"""One name for each column, from a header of several rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from arboleda.files.names import tidy

Cells = Sequence[str]


def fullest(rows: Sequence[Cells]) -> int:
    """The row of the names proper. Group names above it, and units below, repeat or leave gaps."""
    return max(range(len(rows)), key=lambda index: len(set(rows[index]) - {""}))


def merged_names(rows: Sequence[Cells]) -> list[str]:
    """The names of the fullest row, with those of other rows where it has a gap or names a group.

    City | Output |          | Tax        gives City, Farms, Shops, Tax
         | Farms  | Shops    | EUR
    """
    width = max(map(len, rows))
    padded = [[*map(tidy, cells), *[""] * (width - len(cells))] for cells in rows]
    main = fullest(padded)
    if main and any(name and not lower for name, lower in zip(padded[0], padded[main], strict=True)):
        main = 0  # The top row has names of its own, and not just those of groups.
    names = padded[main]
    for below in padded[main + 1 :]:
        names = [_finer_name(names, below, place) for place in range(width)]
    for above in reversed(padded[:main]):
        names = [name or group for name, group in zip(names, above, strict=True)]
    for above in reversed(padded[:-1]):
        groups, counts = accumulate(above, _carried_right), Counter(names)
        names = [
            f"{group} {name}".strip() if name and counts[name] > 1 and group != name else name
            for name, group in zip(names, groups, strict=True)
        ]
    return names


def _carried_right(left: str, cell: str) -> str:
    return cell or left


def _finer_name(names: Cells, below: Cells, place: int) -> str:
    """The cell below, if the column has no name of its own: none, or one that spans it and a neighbour."""
    name, finer, after = names[place], below[place], place + 1
    if not name or not finer:
        return name or finer
    if name in (*names[max(place - 1, 0) : place], *names[after : after + 1]):
        is_unit = len(finer) <= 3 or finer[0] in "(["
        return f"{name} {finer}" if is_unit else finer
    return finer if after < len(names) and not names[after] and below[after] else name
