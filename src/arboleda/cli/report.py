"""`arboleda report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from arboleda.cli.compare import show_comparison
from arboleda.cli.options import Data, MetricName, Seed, Settings, parse_settings
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import is_stream
from arboleda.messages.wording import Wording

if TYPE_CHECKING:
    from arboleda.study.leaderboard import Comparison

PageOutput = Annotated[
    Path, Option("--output", "-o", metavar="FILE.html", help="Write the report here; - for standard output.")
]
LanguageName = Annotated[
    str,
    Option(
        metavar="LANGUAGE",
        callback=lambda tag: Wording(tag).lang,
        help="The page's language: en or es. A region, as in es-MX, sets the decimal mark.",
    ),
]


def report(
    data: Data,
    roles: Roles,
    reading: ReadOptions,
    output: PageOutput,
    lang: LanguageName = "en",
    metric: MetricName = None,
    settings: Settings = None,
    seed: Seed = 0,
) -> None:
    """Compare the models, study the best, and write one HTML file that opens offline."""
    from arboleda.cli import terminal
    from arboleda.files.dataset import load_dataset
    from arboleda.reporting import check_page
    from arboleda.study.compare import compare_dataset

    parsed = parse_settings(settings)
    check_page(output, data)
    dataset = load_dataset(data, roles, reading, keep_written=True)
    terminal.show_dataset(dataset)
    comparison = compare_dataset(dataset, metric, parsed, seed, curves=True, verbose=terminal.show_progress())
    show_and_write(comparison, output, lang, file_name=data.name)


def show_and_write(comparison: "Comparison", output: Path, lang: str, **about: str) -> None:
    from arboleda.cli.terminal import say, wording
    from arboleda.reporting.analysis import analyse
    from arboleda.reporting.claims import class_doubts
    from arboleda.reporting.comparison import write_report
    from arboleda.reporting.finding import column_doubts

    show_comparison(comparison)
    analysis = analyse(comparison)
    for doubt in column_doubts(comparison, analysis, wording()) + class_doubts(analysis.scored, wording()):
        say(doubt.warning, "yellow")
    write_report(comparison, analysis, output, wording(lang), **about)
    show_written(output)


def show_written(output: Path) -> None:
    from arboleda.cli.terminal import say

    if not is_stream(output):
        say(f"Wrote {output}. Open it in a browser.")
