"""`arboleda compare`."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import arboleda
from arboleda.cli.options import Data, Json, ModelOutput, Seed, Settings, parse_settings
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import check_output, is_stream

if TYPE_CHECKING:
    from arboleda.study.leaderboard import Comparison

MetricName = Annotated[
    Literal["accuracy", "auc", "log_loss", "rmse", "mae", "r2"] | None,
    Option("--metric", help="What ranks the models."),
]


def compare(
    data: Data,
    roles: Roles,
    reading: ReadOptions,
    output: ModelOutput = None,
    metric: MetricName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate five tree models and a baseline, and say which is best."""
    from arboleda.cli import terminal
    from arboleda.files.dataset import load_dataset
    from arboleda.study.compare import compare_dataset

    parsed = parse_settings(settings)
    if output is not None:
        check_output(output, data)
    dataset = load_dataset(data, roles, reading)
    if not as_json:
        terminal.show_dataset(dataset)
    comparison = compare_dataset(dataset, metric, parsed, seed, verbose=terminal.show_progress())
    if not as_json:
        show_comparison(comparison)
    if output is not None:
        arboleda.save(comparison.best_model, output)
    if as_json:
        terminal.show_json(terminal.dataset_fields(dataset) | _fields(comparison))
    elif output is not None and not is_stream(output):
        terminal.say(f"Saved {output}: {type(comparison.best_model).__name__}, fitted to every row.")


def show_comparison(comparison: "Comparison") -> None:
    from arboleda.cli.terminal import say, show_rows, wording

    words = wording()
    scheme, header, rows, verdict = comparison.summary(words)
    say()
    say(scheme)
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show_rows([line[0], *map(str.rjust, line[1:], widths[1:])] for line in lines)
    say()
    say(verdict, "bold")
    for warning in comparison.warnings(words):
        say(warning, "yellow")


def _fields(comparison: "Comparison") -> dict[str, Any]:
    folds = comparison.cv.folds
    fields = {
        "scoring": folds.scheme,
        "folds": len(folds.repeats[0]),
        "repeats": len(folds.repeats),
        "metric": comparison.metric,
        "best": comparison.best,
        "score": comparison.mean(comparison.best),
        "within_noise": comparison.within_noise,
        "beats_baseline": comparison.beats_baseline,
        "copied_rows": comparison.n_copies,
        "models": {
            name: {
                key: None if math.isnan(value) else value for key, value in comparison.figures(name).items()
            }
            for name in comparison.scores
        },
    }
    if comparison.forward:
        fields |= {"forward_column": comparison.forward[0], "forward_score": comparison.forward[1].value}
    return fields
