"""Runs a lesson's editable cell. Only the visitor's own browser does this, never the server."""

import ast
import linecache
import traceback
from typing import NamedTuple

_NAME = "<cell>"
_LONGEST_PART = 2000
"""Of a traceback. An error's message may hold a whole table."""


class Failure(NamedTuple):
    traceback: str
    needs_estimators: bool
    """Whether the code asked for a part of Arboleda or scikit-learn that a browser lacks."""


def run(code: str) -> Failure | None:
    """Run the code and print its last expression."""
    linecache.cache[_NAME] = (len(code), None, code.splitlines(keepends=True), _NAME)
    try:
        statements = ast.parse(code, _NAME).body
        names = {"__name__": "__main__"}
        last = [statements.pop()] if statements and isinstance(statements[-1], ast.Expr) else []
        exec(compile(ast.Module(statements, []), _NAME, "exec"), names)
        exec(compile(ast.Interactive(last), _NAME, "single"), names)
    except BaseException as error:
        package = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else None
        return Failure(_describe(error), package in ("arboleda", "sklearn"))
    return None


def _describe(error: BaseException) -> str:
    """The traceback from the cell's own line on."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_code.co_filename != _NAME:
        frames = frames.tb_next
    parts = traceback.format_exception(type(error), error, frames)
    return "".join(part if len(part) <= _LONGEST_PART else f"{part[:_LONGEST_PART]}…\n" for part in parts)
