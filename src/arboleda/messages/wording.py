"""Sentences and numbers in the reader's language. The sentences are in text/<language>.toml."""

import math
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option, OptionStyle, as_argument
from arboleda.messages.quoting import quoted, spelled_out

LANGUAGES = ("en", "es")
LONGEST_NAME = 300

_POINT_REGIONS = {"419", "BR", "BZ", "CU", "DO", "GT", "HN", "MX", "NI", "PA", "PE", "PR", "SV", "US"}
"""Where Spanish takes a decimal point, according to Unicode's CLDR, which the labs follow in a browser."""


class Wording:
    def __init__(self, lang: str = "en", option_style: OptionStyle = as_argument) -> None:
        """`lang` may have a region, as es-MX does, which sets the decimal mark."""
        tag = re.fullmatch(rf"(?i)({'|'.join(LANGUAGES)})(?:[-_]([a-z]{{2}}|\d{{3}}))?", str(lang))
        if tag is None:
            choices = " or ".join(LANGUAGES)
            raise InputError(f"The language is {choices}, with any region as in es-MX, not {quoted(lang)}.")
        language, region = tag[1].lower(), (tag[2] or "").upper()
        self.lang = f"{language}-{region}" if region else language
        self._texts, self._option_style = _texts(language), option_style
        self.point = "." if region in _POINT_REGIONS else self._texts["style"]["point"]
        self._marks = str.maketrans({".": self.point, ",": self._texts["style"]["thousands"]})

    def __call__(self, key: str, /, **values: Any) -> str:
        """The text at "section.name", filled in. If `count` is 1, that at "section.name_one" comes first."""
        section, name = key.split(".", 1)
        texts = self._texts[section]
        text = texts.get(f"{name}_one", texts[name]) if values.get("count") == 1 else texts[name]
        return text.format(
            point=self.point, **{field: self._written(value) for field, value in values.items()}
        )

    def _written(self, value: Any) -> Any:
        if isinstance(value, Option):
            return self._option_style(value)
        return self.fixed(value) if isinstance(value, int) else value

    def fixed(self, value: float, decimals: int = 0) -> str:
        if math.isnan(value):
            return self("style.undefined")
        return f"{value:z,.{decimals}f}".translate(self._marks)

    def amount(self, value: float, scale: float | None = None) -> str:
        """With the decimals that give `scale`, or else the value itself, three digits."""
        size = abs(value if scale is None else scale)
        if size == 0 or math.isnan(size) or math.isnan(value):
            return self.fixed(value)
        if not 1e-5 <= size < 1e15:
            return f"{value:.3g}".translate(self._marks)
        return self.fixed(value, max(0, 2 - math.floor(math.log10(size))))

    def number(self, value: float) -> str:
        """A cell. Years and codes read badly with a thousands mark, so it has none."""
        return f"{value:.{12 if abs(value) >= 1000 else 6}g}".translate(self._marks)

    def percent(self, share: float, decimals: int = 1) -> str:
        """A share is rounded to none or to all only if it is that."""
        if math.isnan(share):
            return self.fixed(share)
        step = 10.0 ** -(decimals + 2)
        share = min(max(share, step), 1 - step) if 1e-12 < share < 1 - 1e-12 else share
        return self("style.percent", number=self.fixed(100 * share, decimals))

    def translated(self, value: object) -> str:
        """A name or a level as it is, unless it is a truth value or our name for a nameless column."""
        if position := re.fullmatch(r"column_(\d+)", text := str(value)):
            return self("style.unnamed", position=position[1])
        return self._texts["truth"].get(text, text)

    def name(self, value: object) -> str:
        return plain(self.translated(value))

    def quote(self, name: object) -> str:
        return self("style.quoted", text=self.name(name))

    def listed(self, items: Sequence[str]) -> str:
        return self("style.pair", first=", ".join(items[:-1]), last=items[-1]) if items[1:] else items[0]


def plain(value: object) -> str:
    """A user's text with control characters spelled out. Long names often differ last, so the end is kept."""
    text, half = spelled_out(value), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


@cache
def _texts(lang: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "text" / f"{lang}.toml").read_text("utf-8"))
