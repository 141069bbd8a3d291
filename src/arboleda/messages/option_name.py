"""An option that a message mentions. Python knows it as an argument, and the command as a flag."""

from collections.abc import Callable
from dataclasses import dataclass

from arboleda.messages.quoting import quoted

_RENAMED_FLAGS = {"groups": "--group", "settings": "--set", "times": "--time"}


@dataclass(frozen=True)
class Option:
    """An option by its name in Python, and any value that the message suggests for it."""

    name: str
    choice: str | int | None = None  # One of the option's own values, such as "dmy", or a number.
    text: str | None = None  # Or a name or a cell from the user's file.


OptionStyle = Callable[[Option], str]


def as_argument(option: Option) -> str:
    """As in date_order='dmy'."""
    if option.text is not None:
        return f"{option.name}={quoted(option.text)}"
    return f"`{option.name}`" if option.choice is None else f"{option.name}={option.choice!r}"


def as_flag(option: Option) -> str:
    """As in --date-order dmy."""
    flag = _RENAMED_FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
    if option.text is not None:
        return f"{flag} {quoted(option.text)}"
    return flag if option.choice is None else f"{flag} {option.choice}"
