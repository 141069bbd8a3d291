"""What a user wants of a decision between two classes."""

import math
from dataclasses import dataclass
from typing import Any

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option

_COSTS, _SHARES = ("miss_cost", "false_alarm_cost"), ("precision", "recall")


@dataclass(frozen=True)
class Goal:
    """Costs, a precision or a recall, about the class `positive`. A cost that is left out is 1."""

    positive: Any = None
    miss_cost: float | None = None
    false_alarm_cost: float | None = None
    precision: float | None = None
    recall: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if name in _COSTS and not 0 < value < math.inf:
                raise InputError(Option(name), f" is a number above 0, not {value:g}.")
            if name in _SHARES and not 0 < value <= 1:
                raise InputError(
                    Option(name), f" is a share above 0 and up to 1, such as 0.8, not {value:g}."
                )
        if len(self.given) > 1 and self.given.keys() & _SHARES:
            first, *_, last = self.given
            raise InputError(
                "Give either ", Option(first), " or ", Option(last), ": each sets the threshold."
            )

    @property
    def given(self) -> dict[str, float]:
        """What sets the threshold; empty if the likeliest class will do."""
        return {name: value for name in (*_COSTS, *_SHARES) if (value := getattr(self, name)) is not None}
