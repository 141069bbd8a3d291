"""`arboleda report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from arboleda.cli.compare import show_comparison
from arboleda.cli.options import Data, MetricName, Seed, Settings, parse_settings
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.output.destination import is_stream
from arboleda.messages.wording import Language

if TYPE_CHECKING:
    from arboleda.study.leaderboard import Comparison

PageOutput = Annotated[
    Path, Option("--output", "-o", metavar="FILE.html", help="Write the report here; - for standard output.")
]
LanguageName = Annotated[Language, Option(help="The report's language.")]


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
    dataset = load_dataset(data, roles, reading)
    terminal.show_dataset(dataset)
    comparison = compare_dataset(dataset, metric, parsed, seed, curves=True, verbose=terminal.show_progress())
    show_and_write(comparison, output, lang, file_name=data.name)


def show_and_write(comparison: "Comparison", output: Path, lang: str, **about: str) -> None:
    from arboleda.cli.terminal import say, wording
    from arboleda.reporting.analysis import analyse
    from arboleda.reporting.finding import leak_warning
    from arboleda.reporting.page import write_report

    show_comparison(comparison)
    analysis = analyse(comparison)
    if warning := leak_warning(comparison, analysis, wording()):
        say(warning, "yellow")
    write_report(comparison, analysis, output, wording(lang), **about)
    if not is_stream(output):
        say(f"Wrote {output}. Open it in a browser.")
