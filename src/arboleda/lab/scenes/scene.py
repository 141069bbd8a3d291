"""A scene is a function and the bounds of its settings. The page builds its controls from those bounds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Frame = dict[str, Any]


class SettingError(ValueError):
    """A setting is unknown or out of bounds."""


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]
    default: str

    def parse(self, name: str, text: str) -> str:
        if text not in self.options:
            raise SettingError(f"{name} must be one of {', '.join(self.options)}.")
        return text


@dataclass(frozen=True)
class Subset:
    """Any of the members, in their order and joined by hyphens."""

    members: tuple[str, ...]
    default: str = ""

    def parse(self, name: str, text: str) -> str:
        if text != "-".join(member for member in self.members if member in text.split("-")):
            raise SettingError(f"{name} must be some of {'-'.join(self.members)}, in that order.")
        return text


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    default: float
    step: float = 1

    def parse(self, name: str, text: str) -> float:
        n_steps = round((self.high - self.low) / self.step)
        allowed = {f"{value:g}": value for value in (self.low + i * self.step for i in range(n_steps + 1))}
        if text not in allowed:
            raise SettingError(f"{name} must be from {self.low} to {self.high}, in steps of {self.step}.")
        return allowed[text]


Setting = Choice | Subset | Range


@dataclass(frozen=True)
class Scene:
    function: Callable[..., Frame]
    settings: dict[str, Setting]

    def frame(self, given: Mapping[str, str]) -> Frame:
        if not given.keys() <= self.settings.keys():
            raise SettingError(f"This scene's settings are {', '.join(self.settings)}.")
        values = {
            name: setting.parse(name, given[name]) if name in given else setting.default
            for name, setting in self.settings.items()
        }
        return self.function(**values)


def scene(**settings: Setting) -> Callable[[Callable[..., Frame]], Scene]:
    return lambda function: Scene(function, settings)
