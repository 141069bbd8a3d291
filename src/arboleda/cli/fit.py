"""`arboleda fit`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import arboleda
from arboleda.cli.cluster import Parts, Scheduler, growing_on, reach
from arboleda.cli.options import Data, Json, MetricName, ModelOutput, Seed, Settings, parse_settings
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import check_output, is_stream
from arboleda.messages.errors import InputError
from arboleda.study.decide.goal import Goal

if TYPE_CHECKING:
    from arboleda.files.dataset import Dataset
    from arboleda.study.fit import Fit

ModelName = Annotated[
    Literal["auto", "tree", "bagging", "forest", "adaboost", "gradient", "hist", "quantile"] | None,
    Option(
        "--model",
        help="By default auto, the most accurate, or forest with --scheduler. hist is gradient boosting for "
        "large tables. quantile is a forest that also predicts intervals.",
    ),
]
Effort = Annotated[
    float | None,
    Option(
        min=0.01,
        max=100,
        metavar="FACTOR",
        help="How long auto works: 0.25 for a quicker fit, or 4 for a little more accuracy.",
    ),
]


def fit(
    data: Data,
    roles: Roles,
    reading: ReadOptions,
    goal: Goal,
    output: ModelOutput = None,
    model: ModelName = None,
    effort: Effort = None,
    metric: MetricName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
    scheduler: Scheduler = None,
    parts: Parts = None,
) -> None:
    """Fit a model to a table and score it on rows it did not see."""
    from arboleda.files.dataset import load_dataset

    model = model or ("auto" if scheduler is None else "forest")
    parsed = parse_settings(settings)
    if effort is not None:
        if model != "auto":
            raise InputError(f"--effort is for --model auto, not {model}.")
        parsed["effort"] = effort
    if output is not None:
        check_output(output, data)
    if scheduler is not None and data.is_dir():
        with reach(scheduler, model) as cluster:
            from arboleda.distributed.folder_fit import fit_folder, open_folder

            sample, pieces = open_folder(cluster, data, roles, reading)
            estimator = _make_model(model, sample, parsed, seed)
            read, result, parts = fit_folder(cluster, estimator, sample, pieces, parts, seed, metric, goal)
        _show_dataset(read, as_json)
        _finish(
            f"{type(estimator).__name__}, in {parts} part{'s' * (parts > 1)}",
            read,
            result,
            output,
            as_json,
            {"model": model, "parts": parts},
        )
        return
    if parts is not None:
        raise InputError("--parts is for a folder of Parquet files, with --scheduler.")
    with nullcontext() if scheduler is None else growing_on(scheduler, model) as grower:
        read = load_dataset(data, roles, reading)
        estimator = _make_model(model, read, parsed, seed)
        _show_dataset(read, as_json)
        from arboleda.study.fit import fit_and_score

        result = fit_and_score(
            estimator, read, metric=metric, goal=goal, seed=seed, keep_model=output is not None, grower=grower
        )
    _finish(type(estimator).__name__, read, result, output, as_json, {"model": model})


def _make_model(name: str, data: "Dataset", settings: dict[str, Any], seed: int) -> Any:
    from arboleda.cli import terminal
    from arboleda.study.models import make_model, setting_names

    for key in settings if name == "auto" else ():
        # The forest comes first, as commands that were written for it name no model.
        takers = [
            one for one in ("auto", "forest", "gradient", "hist") if key in setting_names(one, data.task)
        ]
        if takers and takers[0] != "auto":
            raise InputError(
                f"--set: the default model, auto, has no {key}. To set it, add --model {takers[0]}."
            )
    model = make_model(name, data.task, settings, seed)
    if "verbose" in model.get_params():
        model.set_params(verbose=int(terminal.show_progress()))
    return model


def _show_dataset(data: "Dataset", as_json: bool) -> None:
    from arboleda.cli import terminal

    if not as_json:
        terminal.show_dataset(data)


def _finish(
    title: str, data: "Dataset", result: "Fit", output: Path | None, as_json: bool, fields: dict[str, Any]
) -> None:
    from arboleda.cli import fit_summary, terminal

    record = result.record
    if output is not None:
        arboleda.save(result.model, output)
    if as_json:
        terminal.show_json(terminal.dataset_fields(data) | fields | _fields(result))
        return
    fit_summary.show_recorded_scores(title, record)
    fit_summary.show_decision(record, record["scoring"])
    if (
        "found" in record
        and len(record["no_skill"]) == 2
        and not record["goal"]
        and record["found"]["recall"] < 0.5
    ):
        terminal.say("  To find more, set a threshold with --recall, --precision or --miss-cost.")
    fit_summary.show_importance(record["importance"], record["importance_method"])
    if output is not None and not is_stream(output):
        terminal.say()
        terminal.say(f"Saved {output}, fitted to all {len(data):,} rows.")


def _fields(result: "Fit") -> dict[str, Any]:
    from arboleda.study.record import forward_fields, score_fields

    decided = ("positive", "threshold", "goal", "found")
    fields = score_fields(result.score) | {
        key: result.record[key] for key in ("importance", *decided) if key in result.record
    }
    if "rmse" in result.score.figures:
        fields["rmse"] = result.score.figures["rmse"].value
    return fields | forward_fields(result.forward)
