"""Sentences and numbers in the reader's language. The sentences are in text/<language>.toml."""

import math
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option, OptionStyle, as_argument
from arboleda.messages.quoting import quoted, spelled_out

Language = Literal["en", "es"]
LANGUAGES = get_args(Language)

_UNDEFINED = "n/a"
_LONGEST_NAME = 80


class Wording:
    def __init__(self, lang: str = "en", option_style: OptionStyle = as_argument) -> None:
        if lang not in LANGUAGES:
            raise InputError(f"The language is {' or '.join(LANGUAGES)}, not {quoted(lang)}.")
        self.lang, self._texts, self._option_style = lang, _texts(lang), option_style

    def __call__(self, key: str, /, **values: Any) -> str:
        """The text at "section.name", filled in. If `count` is 1, that at "section.name_one" comes first."""
        section, name = key.split(".", 1)
        texts = self._texts[section]
        text = texts.get(f"{name}_one", texts[name]) if values.get("count") == 1 else texts[name]
        return text.format_map({field: self._written(value) for field, value in values.items()})

    def _written(self, value: Any) -> Any:
        if isinstance(value, Option):
            return self._option_style(value)
        return self.fixed(value) if isinstance(value, int) else value

    def fixed(self, value: float, decimals: int = 0) -> str:
        if math.isnan(value):
            return _UNDEFINED
        return f"{value:z,.{decimals}f}".replace(",", self("style.thousands"))

    def amount(self, value: float, scale: float | None = None) -> str:
        """With the decimals that give `scale`, or else the value itself, three digits."""
        size = abs(value if scale is None else scale)
        if size == 0 or math.isnan(size) or math.isnan(value):
            return self.fixed(value)
        if not 1e-5 <= size < 1e15:
            return f"{value:.3g}"
        return self.fixed(value, max(0, 2 - math.floor(math.log10(size))))

    def percent(self, share: float, decimals: int = 1) -> str:
        """A share is rounded to none or to all only if it is that."""
        step = 10.0 ** -(decimals + 2)
        share = min(max(share, step), 1 - step) if 1e-12 < share < 1 - 1e-12 else share
        return self("style.percent", number=self.fixed(100 * share, decimals))

    def quote(self, name: object) -> str:
        return self("style.quoted", text=plain(name))

    def listed(self, items: Sequence[str]) -> str:
        return self("style.pair", first=", ".join(items[:-1]), last=items[-1]) if items[1:] else items[0]


def plain(value: object, longest: int = _LONGEST_NAME) -> str:
    """A user's name or value, kept short, with control characters spelled out."""
    text = spelled_out(value)
    return text if len(text) <= longest else text[: longest - 1] + "…"


@cache
def _texts(lang: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "text" / f"{lang}.toml").read_text("utf-8"))
