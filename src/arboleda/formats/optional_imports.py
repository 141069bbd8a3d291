"""Libraries that only some exports need, and that an extra installs."""

from importlib import import_module
from types import ModuleType


def from_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'This needs {error.name}. In a clone of Arboleda, run: pip install ".[{extra}]"'
        ) from error
