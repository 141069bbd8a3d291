"""What a user can say about a file and its columns. Most fields are options of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

Task = Literal["classification", "regression"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. Whatever is left at None is worked out from the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: int | None = None  # The line of the column names, or 0 if there is none.
    decimal: str | None = None
    date_order: DateOrder | None = None
    missing: Sequence[str] = ()
    keep_extremes: bool = False  # Whether a number such as -9999 is a value, however far from the others.
    code_page: str = "cp1252"  # What text is taken for if it is not Unicode: that of a model's training file.
    keep_blank_rows: bool = False  # For predictions, which must line up with the rows of the file.

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(Option("decimal"), f" is '.' or ',', not {quoted(self.decimal)}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(Option("date_order"), f" is dmy or mdy, not {quoted(self.date_order)}.")
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                Option("delimiter"), f" is one character, such as ';', not {quoted(self.delimiter)}."
            )
        if self.header is not None and self.header < 0:
            raise InputError(Option("header"), " is a line number, or 0 for a file with no header.")


@dataclass(frozen=True)
class Roles:
    """What the columns are for. A column is given by its name, in any letter case, or its position from 1."""

    target: str
    task: Task | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
