"""Runs a lesson's editable cell. Only the visitor's own browser does this, never the server."""

import ast
import linecache
import sys
import traceback

_NAME = "<cell>"


def run(code: str) -> bool:
    """Run the code afresh and print its last expression, or its error. Tells whether it succeeded."""
    linecache.cache[_NAME] = (len(code), None, code.splitlines(keepends=True), _NAME)
    try:
        statements = ast.parse(code, _NAME).body
        names = {"__name__": "__main__"}
        last = [statements.pop()] if statements and isinstance(statements[-1], ast.Expr) else []
        exec(compile(ast.Module(statements, []), _NAME, "exec"), names)
        exec(compile(ast.Interactive(last), _NAME, "single"), names)
    except BaseException as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != _NAME:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.stdout)
        return False
    finally:
        sys.stdout.flush()
    return True
