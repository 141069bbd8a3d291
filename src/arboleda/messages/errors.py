"""The error that stops a job."""

from arboleda.messages.option_name import Option, OptionStyle, as_argument


class InputError(ValueError):
    """A fault in a file or an option, worded for the person who gave it.

    The message is given in parts, so that an `Option` among them can be shown as an argument in Python and
    as a flag by the command. A message that only a command can cause may simply spell out its flags.
    """

    def __init__(self, *parts: str | Option) -> None:
        super().__init__(*parts)

    def __str__(self) -> str:
        return self.text(as_argument)

    def text(self, style: OptionStyle) -> str:
        return "".join(style(part) if isinstance(part, Option) else part for part in self.args)
