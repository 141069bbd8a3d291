"""Arguments and options that commands share.

A command that takes a `ReadOptions`, a `Roles` or a `Goal` gets that whole group of options.
"""

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import is_standard_output
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted
from arboleda.study.decide.goal import Goal

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="CSV, TSV, a workbook, Parquet or a folder of Parquet files."),
]
ModelOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="MODEL", help="Save the model here; - for standard output.")
]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
MetricName = Annotated[
    str | None,
    Option(
        "--metric",
        metavar="NAME",
        help="accuracy, balanced_accuracy, f1, auc, average_precision, log_loss or brier; "
        "rmse, mse, mae or r2. scikit-learn's names work too.",
    ),
]
Positive = Annotated[
    str | None,
    Option(metavar="CLASS", help="The class to look for; by default the rarest, or the model's own."),
]
Threshold = Annotated[
    float | None,
    Option(
        metavar="PROBABILITY",
        help="Predict that class from this probability, overruling the model's threshold.",
    ),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the summary.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A parameter of the model, such as max_depth=8. Repeatable."),
]


def _column(help: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=help)


def _roles(
    target: Annotated[str, _column("What to predict: a name, or a position from 1.", "--target", "-t")],
    task: Annotated[
        Literal["classification", "regression"] | None, Option(help="Overrule the inferred task.")
    ] = None,
    ignore: Annotated[list[str] | None, _column("Do not learn from it. Repeatable.")] = None,
    use: Annotated[list[str] | None, _column("Learn from it though it looks like an id. Repeatable.")] = None,
    categorical: Annotated[list[str] | None, _column("Read it as categories. Repeatable.")] = None,
    weight: Annotated[str | None, _column("The weight of each row.")] = None,
    group: Annotated[str | None, _column("Score only on groups that were not trained on.")] = None,
    time: Annotated[str | None, _column("Score only on rows later than those trained on.")] = None,
) -> Roles:
    return Roles(target, task, ignore or (), use or (), categorical or (), weight, group, time)


def _reading(
    missing: Annotated[
        list[str] | None, Option(metavar="MARK", help="A mark for no value, such as -200. Repeatable.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, by name or position.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1251.")
    ] = None,
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="What separates fields; tab for a tab.")
    ] = None,
    header: Annotated[
        int | None, Option(metavar="LINE", help="The line of column names, or 0 for none.")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read 01/02/2024.")] = None,
    keep_extremes: Annotated[
        bool,
        Option("--keep-extremes", help="Take a far-off number such as -9999 as a value, not as missing."),
    ] = False,
) -> ReadOptions:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    return ReadOptions(sheet, encoding, delimiter, header, decimal, date_order, missing or (), keep_extremes)


def _number(help: str, metavar: str) -> Any:
    return Option(metavar=metavar, help=f"Choose the threshold {help}.")


def _goal(
    positive: Positive = None,
    miss_cost: Annotated[float | None, _number("by this cost of missing a row of that class", "COST")] = None,
    false_alarm_cost: Annotated[float | None, _number("by this cost of flagging another row", "COST")] = None,
    precision: Annotated[
        float | None, _number("so that this share of flagged rows is right", "SHARE")
    ] = None,
    recall: Annotated[float | None, _number("to find this share of that class", "SHARE")] = None,
) -> Goal:
    return Goal(positive, miss_cost, false_alarm_cost, precision, recall)


_GROUPS: dict[Any, Callable[..., Any]] = {Roles: _roles, ReadOptions: _reading, Goal: _goal}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with each group of options spelled out in its signature."""
    own = inspect.signature(command).parameters
    groups = {
        name: _GROUPS[p.annotation] for name, p in own.items() if p.annotation in (Roles, ReadOptions, Goal)
    }
    members = {name: inspect.signature(build).parameters for name, build in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: build(**{key: values.pop(key) for key in members[name]}) for name, build in groups.items()
        }
        command(**values, **built)

    spelled = [p for name, p in own.items() if name not in groups]
    spelled += [p for parameters in members.values() for p in parameters.values()]
    spelled.sort(key=lambda p: p.default is not p.empty)
    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spelled])
    run.__annotations__ = {p.name: p.annotation for p in spelled}
    return run


def with_output_apart(command: Callable[..., None]) -> Callable[..., None]:
    """The command, printing on standard error whenever `-o` takes standard output."""

    @wraps(command)
    def run(**values: Any) -> None:
        is_taken = values.get("output") is not None and is_standard_output(values["output"])
        if is_taken and values.get("as_json"):
            raise InputError("--json and -o cannot both write to standard output. Give -o a file.")
        with redirect_stdout(sys.stderr) if is_taken else nullcontext():
            command(**values)

    return run


def parse_settings(items: list[str] | None) -> dict[str, Any]:
    """The values of `--set`: numbers, true, false, none, Python literals, and otherwise text."""
    settings = {}
    for item in items or ():
        name, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"--set takes name=value, such as max_depth=8, not {quoted(item)}.")
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        settings[name.replace("-", "_")] = value
    return settings
