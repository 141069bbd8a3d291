"""The `arboleda` command. Each subcommand is a module here that imports its job only when it runs."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import arboleda
from arboleda.cli.compare import compare
from arboleda.cli.demo import demo
from arboleda.cli.evaluate import evaluate
from arboleda.cli.fit import fit
from arboleda.cli.inspect import inspect
from arboleda.cli.lab import lab
from arboleda.cli.options import with_option_groups, with_output_apart
from arboleda.cli.predict import predict
from arboleda.cli.report import report
from arboleda.cli.warmup import warmup
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import as_flag

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (demo, fit, predict, evaluate, inspect, compare, report, lab, warmup):
    app.command()(with_option_groups(with_output_apart(command)))


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Exact tree ensembles on tables, from a file to a model and its predictions."""
    if version or context.invoked_subcommand is None:
        print(f"arboleda {arboleda.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one line on standard error."""
    if arguments is None:
        # Importing SciPy and Numba makes a great many objects that live to the end of the process.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("Warning", str(message))
            return app(arguments, prog_name="arboleda", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except InputError as error:
        return _fail(error.text(as_flag))
    except ValueError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory for this job.")


def _fail(message: str, status: int = 1) -> int:
    _report("Error", message)
    return status


def _report(level: str, message: str) -> None:
    from arboleda.cli.terminal import printable

    print(f"{level}:", printable(" ".join(message.splitlines())), file=sys.stderr)
