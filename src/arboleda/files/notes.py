"""Notes on what the reader decided alone. Their sentences are under [note] in messages/text/."""

from dataclasses import dataclass, field, replace
from typing import Any

from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.messages.wording import LONGEST_NAME, Wording


@dataclass(frozen=True)
class Note:
    """A decision that the user should hear of. It is data until shown, so a report can translate it."""

    topic: str
    column: str = ""
    value: Any = field(default="", compare=False)
    other: Any = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    count: int = field(default=0, compare=False)
    option: Option | None = field(default=None, compare=False)  # What overrules the decision.

    def text(self, words: Wording) -> str:
        column = quoted(words.translated(self.column), LONGEST_NAME)
        names = {"column": column, "value": quoted(self.value), "other": quoted(self.other)}
        return words(
            f"note.{self.topic}", line=str(self.line), count=str(self.count), option=self.option, **names
        )


def add_up(notes: list[Note], note: Note) -> None:
    """Add the note, or only its count if the list already has one on that topic and column."""
    if note in notes:
        place = notes.index(note)
        notes[place] = replace(notes[place], count=notes[place].count + note.count)
    else:
        notes.append(note)
