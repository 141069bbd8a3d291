"""`arboleda fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import arboleda
from arboleda.cli.options import Data, Json, ModelOutput, Seed, Settings, parse_settings
from arboleda.table.options import ReadOptions, Roles

if TYPE_CHECKING:
    from arboleda.study.fitting import Fit
    from arboleda.table.dataset import Dataset

ModelName = Annotated[
    Literal["tree", "bagging", "forest", "adaboost", "gradient", "quantile"],
    Option("--model", help="quantile is a forest that can also predict intervals."),
]

_SHOWN_COLUMNS = 10
_BAR_WIDTH = 24


def fit(
    data: Data,
    roles: Roles,
    reading: ReadOptions,
    output: ModelOutput = None,
    model: ModelName = "forest",
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fit a model to a table and score it on rows it did not see."""
    from arboleda.table.dataset import load_dataset
    from arboleda.table.writing import check_output

    parsed = parse_settings(settings)
    if output is not None:
        check_output(output, data)
    fit_dataset(load_dataset(data, roles, reading), model, parsed, seed, output, as_json)


def fit_dataset(
    data: "Dataset", name: str, settings: dict[str, Any], seed: int, output: Path | None, as_json: bool
) -> None:
    from arboleda.cli import terminal
    from arboleda.study.fitting import fit_and_score
    from arboleda.study.models import make_model

    model = make_model(name, data.task, settings, seed)
    if "verbose" in model.get_params():
        model.set_params(verbose=int(terminal.show_progress()))
    if not as_json:
        terminal.show_dataset(data)
    result = fit_and_score(model, data, seed=seed, keep_model=output is not None)
    if output is not None:
        arboleda.save(result.model, output)
    if as_json:
        terminal.show_json(terminal.dataset_fields(data) | {"model": name} | _fields(result))
        return
    _show_score(type(model).__name__, data, result)
    _show_importance(result)
    if output is not None:
        terminal.say()
        terminal.say(f"Saved {output}, fitted to all {len(data):,} rows.")


def _fields(result: "Fit") -> dict[str, Any]:
    score = result.score
    fields = {
        "metric": score.metric,
        "scoring": score.method,
        "score": score.value,
        "baseline": score.baseline,
        "scored_rows": score.rows,
        "importance": result.importance,
    }
    if score.rmse is not None:
        fields["rmse"] = score.rmse
    if result.forward:
        fields |= {"forward_column": result.forward[0], "forward_score": result.forward[1].value}
    return fields


def _show_score(title: str, data: "Dataset", result: "Fit") -> None:
    from arboleda.cli.terminal import counted, say, show_rows

    score, roles = result.score, data.roles
    where = {
        "out of bag": "out of bag",
        "held out": f"on {counted(score.rows, 'held-out row')}",
        "forward": f"on the {counted(score.rows, 'latest row')} by {roles.time}",
    }[score.method]
    where += f", with each {roles.group} kept whole" if roles.group else ""
    plain = "the commonest class" if data.task == "classification" else "the mean"
    rows = [
        ("Accuracy" if score.metric == "accuracy" else "R2", f"{score.value:.3f}", where),
        ("No skill", f"{score.baseline:.3f}", f"always answering {plain}"),
    ]
    if score.rmse is not None:
        rmse = f"{score.rmse:,.0f}" if 1000 <= score.rmse < 1e15 else f"{score.rmse:.4g}"
        rows.append(("RMSE", rmse, f"in the units of {roles.target}"))
    if result.forward:
        column, forward = result.forward
        advice = f"on the latest rows by {column}: expect this on future rows"
        rows.append(("Forward", f"{forward.value:.3f}", advice))
    say()
    say(title, "bold")
    show_rows(rows, ["dim", "bold", ""])


def _show_importance(result: "Fit") -> None:
    from arboleda.cli.terminal import printable, say, show_rows

    useful = {name: value for name, value in result.importance.items() if value > 0}
    total, largest = sum(useful.values()), max(useful.values(), default=0)
    block = "█" if printable("█") == "█" else "#"
    say()
    if not useful:
        say("No column helps on rows that the model did not see.")
        return
    say(f"Columns that matter (share of {result.importance_method} importance)", "bold")
    rows = [
        (name, f"{value / total:6.1%}", block * round(_BAR_WIDTH * value / largest))
        for name, value in list(useful.items())[:_SHOWN_COLUMNS]
        if value >= largest / 500
    ]
    show_rows(rows, ["", "", "green"])
