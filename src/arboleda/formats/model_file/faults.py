"""The two reasons why a model and a file may not go together."""

from typing import Any

import numpy as np


class Unstorable(ValueError):
    """A value that only pickle could keep."""


class Inconsistent(ValueError):
    """What a model holds is not something that fitting could have made."""


def require(holds: Any, fault: str) -> None:
    """`holds` is a truth, or an array of them that must all be true."""
    if not np.all(holds):
        raise Inconsistent(fault)
