"""`arboleda evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import arboleda
from arboleda.cli.options import Data, Json, MetricName, Positive, SavedModel, Threshold
from arboleda.cli.report import LanguageName, show_written
from arboleda.files.options import ReadOptions

if TYPE_CHECKING:
    from arboleda.study.evaluate import Evaluation
    from arboleda.study.saved.reading import Labelled


def evaluate(
    model: SavedModel,
    data: Data,
    reading: ReadOptions,
    target: Annotated[
        str | None,
        Option(
            "--target", "-t", metavar="COLUMN", help="The true values; by default as in the training file."
        ),
    ] = None,
    weight: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The weight of each row; by default as in the training file."),
    ] = None,
    metric: MetricName = None,
    positive: Positive = None,
    threshold: Threshold = None,
    interval: Annotated[
        float, Option(metavar="COVERAGE", help="The coverage at which to try a model's intervals.")
    ] = 0.9,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="Write a page here; - for standard output."),
    ] = None,
    lang: LanguageName = "en",
    as_json: Json = False,
) -> None:
    """Score a saved model on a labelled table, and check the table for drift."""
    from arboleda.cli.terminal import show_json, wording
    from arboleda.reporting import check_page
    from arboleda.reporting.evaluation import write_evaluation
    from arboleda.study.saved.reading import read_labelled

    if output is not None:
        check_page(output, model, data)
    fitted = arboleda.load(model)
    if threshold is not None:
        fitted = arboleda.with_threshold(fitted, threshold, positive=positive)
    rows = read_labelled(fitted, data, reading, target, weight)
    result = arboleda.evaluate(
        fitted,
        rows.X,
        rows.y,
        metric=metric,
        positive=positive,
        sample_weight=rows.weights,
        coverage=interval,
    )
    if output is not None:
        write_evaluation(fitted, result, rows, output, wording(lang), data.name)
    if as_json:
        show_json(_fields(result, rows))
    else:
        _show(result, rows)
        if output is not None:
            show_written(output)


def _fields(result: "Evaluation", rows: "Labelled") -> dict[str, Any]:
    from arboleda.cli.terminal import wording
    from arboleda.study.record import score_fields

    def listed(table: Any) -> list[dict[str, float]] | None:
        return table and [dict(zip(table._fields, row, strict=True)) for row in zip(*table, strict=True)]

    return {
        "target": rows.target,
        "rows": len(rows.y),
        "rows_left_out": rows.rows_left_out,
        **score_fields(result.scores),
        "recorded_score": result.recorded_score,
        "recorded_scoring": result.record.get("scoring"),
        "positive": result.positive,
        "threshold": result.threshold,
        "found": result.found and result.found._asdict(),
        "gains": listed(result.gains),
        "calibration": listed(result.calibration),
        "coverage": result.coverage and result.coverage._asdict(),
        "drift": [alarm._asdict() for alarm in result.drift.alarms] if result.drift.is_checked else None,
        "notes": [note.text(wording()) for note in rows.notes] + result.cautions(wording()),
    }


def _show(result: "Evaluation", rows: "Labelled") -> None:
    from arboleda.cli import fit_summary
    from arboleda.cli.terminal import counted, say, show_drift, wording

    words, figures, record = wording(), result.scores.figures, result.record
    weighted = f", weighted by {rows.weight}" if rows.weight else ""
    say(f"Predicting {rows.target} for {counted(len(rows.y), 'row')}{weighted}", "bold")
    fit_summary.show_scores(
        {
            "These rows": {name: figure.value for name, figure in figures.items()},
            "Recorded": {name: result.recorded(name) for name in figures},
            "No skill": {name: figure.baseline for name, figure in figures.items()},
        }
    )
    say()
    if record:
        say(f"  Recorded on {record['date']} from {record['file']}, scored {fit_summary.how_scored(record)}.")
        if "forward_score" in record:
            say(f"  Its {fit_summary.forward_text(record)}.")
    else:
        say("  The model's score was not recorded, so no skill goes by these rows' own target.")
    if result.threshold is not None:
        say(f"  {fit_summary.threshold_text(result.positive, result.threshold)}.")
    if result.found is not None:
        fit_summary.show_found(result.positive, result.found._asdict(), "Here")
    if result.coverage is not None:
        asked, covered, width = result.coverage
        say(
            f"  Intervals for {words.percent(asked, 0)} hold {words.percent(covered)} of the values, "
            f"and are {words.amount(width)} wide on average."
        )
    _show_ranking(result)
    say()
    if rows.rows_left_out:
        say(f"Note: Rows left out because they have no {rows.target}: {rows.rows_left_out:,}.", "yellow")
    for caution in result.cautions(words):
        say(caution, "yellow")
    show_drift(result.drift, rows.notes, tells_if_none=True)


def _show_ranking(result: "Evaluation") -> None:
    from arboleda.cli.terminal import say, show_table, wording
    from arboleda.messages.quoting import quoted

    words = wording()
    if result.gains is not None:
        say()
        say(f"Gains, taking first the rows likeliest to be {quoted(result.positive)}", "bold")
        steps = [
            [
                f"Top {words.percent(share, 0)}",
                words.percent(found, 0),
                words.percent(right, 0),
                f"{lift:.1f}",
            ]
            for share, found, right, lift in zip(*result.gains, strict=True)
        ]
        show_table(["Rows", "Found", "Right", "Lift"], steps)
    write: Any = words.amount if result.found is None else words.percent
    bins = [
        [words.percent(share, 0), *map(write, means)]
        for share, *means in zip(*result.calibration, strict=True)
    ]
    say()
    say("Calibration, from the lowest predictions to the highest", "bold")
    show_table(["Rows", "Predicted", "Observed"], bins)
