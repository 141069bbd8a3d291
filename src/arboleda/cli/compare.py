"""`arboleda compare`."""

from typing import TYPE_CHECKING, Any

import arboleda
from arboleda.cli.options import Data, Json, MetricName, ModelOutput, Seed, Settings, parse_settings
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import check_output, is_stream
from arboleda.study.decide.goal import Goal

if TYPE_CHECKING:
    from arboleda.study.leaderboard import Comparison


def compare(
    data: Data,
    roles: Roles,
    reading: ReadOptions,
    goal: Goal,
    output: ModelOutput = None,
    metric: MetricName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate six tree models and a baseline, and say which is best."""
    from arboleda.cli import terminal
    from arboleda.cli.fit_summary import show_decision
    from arboleda.files.dataset import load_dataset
    from arboleda.study.compare import compare_dataset
    from arboleda.study.record import decision_fields

    parsed = parse_settings(settings)
    if output is not None:
        check_output(output, data)
    dataset = load_dataset(data, roles, reading)
    if not as_json:
        terminal.show_dataset(dataset)
    comparison = compare_dataset(dataset, metric, parsed, seed, goal=goal, verbose=terminal.show_progress())
    if not as_json:
        show_comparison(comparison)
    decided = decision_fields(comparison.decision, comparison.cv.classes) if comparison.decision else {}
    if not as_json and (output is not None or goal.given):
        show_decision(decided, comparison.method)
    if output is not None:
        arboleda.save(comparison.best_model, output)
    if as_json:
        terminal.show_json(terminal.dataset_fields(dataset) | _fields(comparison) | decided)
    elif output is not None and not is_stream(output):
        terminal.say(f"Saved {output}: {type(comparison.best_model).__name__}, fitted to every row.")


def show_comparison(comparison: "Comparison") -> None:
    from arboleda.cli.terminal import say, show_table, wording

    words = wording()
    scheme, header, rows, verdict = comparison.summary(words)
    say()
    say(scheme)
    show_table(header, list(rows))
    say()
    say(verdict, "bold")
    for warning in comparison.warnings(words):
        say(warning, "yellow")


def _fields(comparison: "Comparison") -> dict[str, Any]:
    from arboleda.study.record import forward_fields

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
        "models": {name: comparison.figures(name) for name in comparison.scores},
    }
    return fields | forward_fields(comparison.forward)
