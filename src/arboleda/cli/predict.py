"""`arboleda predict`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

import arboleda
from arboleda.cli.cluster import Scheduler, predicting_on
from arboleda.cli.options import Data, Positive, SavedModel, Threshold
from arboleda.files.options import ReadOptions
from arboleda.files.output.destination import check_output, output_name


def predict(
    model: SavedModel,
    data: Data,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx or .parquet file; - for standard output.",
        ),
    ],
    reading: ReadOptions,
    keep: Annotated[
        list[str] | None,
        Option(
            "--keep",
            "--id",
            metavar="COLUMN",
            help="Copy it to the output, in place of the row ids. Repeatable.",
        ),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", "--proba", help="Add the probability of each class.")
    ] = False,
    interval: Annotated[
        float | None,
        Option(metavar="COVERAGE", help="Add bounds that hold this share of values, such as 0.9."),
    ] = None,
    threshold: Threshold = None,
    positive: Positive = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Write only the N likeliest or highest rows, ranked.")
    ] = None,
    explain: Annotated[
        int | None, Option(min=1, metavar="N", help="Add the N columns that moved each prediction most.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict each row of a table with a saved model."""
    from arboleda.cli.terminal import counted, say, show_drift
    from arboleda.messages.quoting import quoted
    from arboleda.study.saved.predict import Output, map_locally, predict_file

    check_output(output, model)
    fitted = arboleda.load(model)
    if threshold is not None:
        fitted = arboleda.with_threshold(fitted, threshold, positive=positive)
    wanted = Output(probabilities, interval, explain or 0, top, positive).settled_for(fitted)
    with nullcontext(map_locally) if scheduler is None else predicting_on(scheduler) as map_batches:
        result = predict_file(fitted, data, output, reading, wanted, keep, map_batches)
    show_drift(result.drift, result.notes)
    if explain and hasattr(fitted, "classes_"):
        about = "the predicted class" if wanted.positive is None else quoted(wanted.positive)
        say(f"Each effect is a change in the probability of {about}.")
    which = f"the top {min(top, result.rows):,} of " if top else ""
    say(f"Wrote {which}{counted(result.rows, 'prediction')} to {output_name(output)}.")
