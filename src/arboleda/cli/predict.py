"""`arboleda predict`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import arboleda
from arboleda.cli.cluster import Scheduler, predicting_on
from arboleda.cli.options import Data
from arboleda.files.options import ReadOptions
from arboleda.files.output.destination import check_output, output_name


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model.")],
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
    scheduler: Scheduler = None,
) -> None:
    """Predict each row of a table with a saved model."""
    from arboleda.cli.terminal import counted, say, show_notes
    from arboleda.study.predict import map_locally, predict_file

    check_output(output, model)
    fitted = arboleda.load(model)
    with nullcontext(map_locally) if scheduler is None else predicting_on(scheduler) as map_batches:
        result = predict_file(
            fitted,
            data,
            output,
            reading,
            keep=keep,
            probabilities=probabilities,
            interval=interval,
            map_batches=map_batches,
        )
    show_notes(result.notes)
    say(f"Wrote {counted(result.rows, 'prediction')} to {output_name(output)}.")
