"""Filling the template. Everything that the page needs is inside the one file."""

from datetime import date
from os import PathLike
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

import arboleda
from arboleda.files.output.destination import write_output
from arboleda.messages.wording import Wording, plain
from arboleda.reporting import charts, tables
from arboleda.reporting.analysis import Analysis, single_column_metric
from arboleda.reporting.finding import find
from arboleda.study.leaderboard import Comparison


def write_report(
    comparison: Comparison,
    analysis: Analysis,
    path: str | PathLike[str],
    words: Wording,
    file_name: str = "",
    credit: str = "",
) -> None:
    """The comparison must have its curves."""
    cv, about = comparison.cv, (comparison, analysis, words)
    mistakes = (
        {"confusion": tables.confusion(*about)}
        if len(cv.classes)
        else {"residuals": charts.residual_panels(*about), "typical_errors": tables.typical_errors(*about)}
    )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        say=words,
        comparison=comparison,
        data=cv.data,
        target=words.quote(cv.data.roles.target),
        best=words(f"the_model.{comparison.best}"),
        file_name=plain(file_name, 200),
        credit=credit,
        finding=find(*about),
        models=tables.models(comparison, words),
        curves=charts.learning_curves(comparison, words),
        importance=tables.importance(*about),
        dependences=charts.dependence_panels(*about),
        shown_classes=[plain(cv.classes[code], 40) for code in charts.shown_classes(comparison)],
        suspects=tables.suspects(*about),
        single_columns=tables.single_columns(*about),
        single_column_metric=single_column_metric(comparison),
        reading=tables.reading(comparison, file_name, words),
        colours=charts.COLOURS,
        version=arboleda.__version__,
        today=date.today().isoformat(),
        plotly=get_plotlyjs(),
        **mistakes,
    )
    write_output([page.encode()], path)
