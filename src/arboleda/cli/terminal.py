"""Printing. Whatever comes from a user's file is shown as text, never as markup or control codes."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from arboleda.files.names import listed
from arboleda.files.notes import Note
from arboleda.messages.option_name import as_flag
from arboleda.messages.quoting import spelled_out
from arboleda.messages.wording import Wording

if TYPE_CHECKING:
    from arboleda.files.dataset import Dataset
    from arboleda.insight.drift import Drift

_LISTED = 10


def wording(lang: str = "en") -> Wording:
    """Sentences that name options as the command's flags."""
    return Wording(lang, as_flag)


def printable(value: object) -> str:
    """The text with control codes, and what the terminal's encoding lacks, spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # A closed stream is None.
    return spelled_out(value).encode(encoding, "backslashreplace").decode(encoding)


def say(message: object = "", style: str = "", *, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(Text(printable(message), style))


def show_rows(rows: Iterable[Iterable[object]], styles: Iterable[str] = ()) -> None:
    """Aligned columns, indented under the line before."""
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for style in styles:
        table.add_column(style=style, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Labels on the left, and figures aligned to the right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show_rows([line[0], *map(str.rjust, line[1:], widths[1:])] for line in lines)


def show_notes(notes: list[Note], *, stderr: bool = False) -> None:
    for note in notes:
        say(f"Note: {note.text(wording())}", "yellow", stderr=stderr)


def show_drift(drift: "Drift", notes: list[Note], tells_if_none: bool = False) -> None:
    """The reader's notes, with those on stray levels in one line, and then the alarms."""
    words, named = wording(), {alarm.column for alarm in drift.alarms if alarm.fault == "unseen"}
    stray = [note for note in notes if note.topic == "unseen" and note.column not in named]
    show_notes([note for note in notes if note.topic != "unseen" or [note] == stray])
    if len(stray) > 1:
        columns, count = listed([note.column for note in stray], 3), sum(note.count for note in stray)
        say(f"Note: {words('drift.stray_levels', count=count, columns=columns)}", "yellow")
    if drift.alarms or tells_if_none or not drift.is_checked:
        opening, style = ("Drift: ", "red") if drift.alarms else ("", "")
        for sentence in drift.sentences(words):
            say(opening + sentence, style)


def show_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(_as_json(fields), indent=2, allow_nan=False, default=str))


def _as_json(value: Any) -> Any:
    """With Python's numbers for NumPy's, and null for NaN."""
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show_progress() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def show_dataset(data: "Dataset") -> None:
    """What was read, what will be predicted, and what was set aside."""
    kinds = list(data.features.values())
    plurals = {"number": "numbers", "category": "categories", "date": "dates"}
    used = ", ".join(counted(kinds.count(kind), kind, plurals[kind]) for kind in plurals if kind in kinds)
    classes = f", {len(set(data.y.tolist()))} classes" if data.task == "classification" else ""
    say(f"Predicting {data.roles.target} ({data.task}{classes})", "bold")
    rows = [("Rows", f"{len(data):,}"), ("Columns", used)]
    if not re.match("(?i)ascii|utf.?8", encoding := data.source.get("encoding", "ascii")):
        rows.append(("Encoding", encoding))
    for reason in dict.fromkeys(data.ignored.values()):
        names = [name for name, why in data.ignored.items() if why == reason]
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        rows.append(("Set aside", f"{', '.join(names[:_LISTED])}{more} ({reason})"))
    show_rows(rows, ["dim", ""])
    show_notes(data.notes)


def dataset_fields(data: "Dataset") -> dict[str, Any]:
    """What `show_dataset` tells, for JSON."""
    return {
        "task": data.task,
        "target": data.roles.target,
        "rows": len(data),
        "rows_left_out": data.rows_left_out,
        "encoding": data.source.get("encoding"),
        "features": data.features,
        "ignored": data.ignored,
        "notes": [note.text(wording()) for note in data.notes],
    }
