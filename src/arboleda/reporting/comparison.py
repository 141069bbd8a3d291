"""The page of `report`: a comparison, and a study of its best model."""

from os import PathLike

from arboleda.messages.wording import Wording, plain
from arboleda.reporting import charts, tables
from arboleda.reporting.analysis import Analysis
from arboleda.reporting.finding import find
from arboleda.reporting.leaks import single_column_metric
from arboleda.reporting.mistakes import coverage_in_words, decisions, mistakes
from arboleda.reporting.page import write_page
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
    cv, study, target = (
        comparison.cv,
        (comparison, analysis, words),
        words.quote(comparison.cv.data.roles.target),
    )
    sizes = [words("page.rows", count=len(cv.data)), words("page.columns", count=len(cv.data.features))]
    coverage = ""
    if intervals := analysis.intervals:
        key = "intervals.own" if intervals.are_own else "intervals.forest"
        coverage = words(key, **coverage_in_words(intervals.coverage, words))
    write_page(
        "report.html",
        path,
        words,
        title=words("page.title", target=target),
        about=[plain(file_name), *sizes],
        finding=find(*study),
        comparison=comparison,
        data=cv.data,
        target=target,
        best=words(f"the_model.{comparison.best}"),
        scored_rows=words("mistakes.unseen_rows"),
        credit=credit,
        models=tables.models(*study),
        curves=charts.learning_curves(comparison, words),
        importance=tables.importance(*study),
        dependences=charts.dependence_panels(*study),
        shown_classes=[cv.classes[code] for code in charts.shown_classes(comparison)],
        mistakes=mistakes(analysis.scored, words),
        coverage=coverage,
        decisions=decisions(analysis.scored, words),
        suspects=tables.suspects(*study),
        single_columns=tables.single_columns(*study),
        single_column_metric=single_column_metric(comparison),
        reading=tables.reading(comparison, file_name, words),
    )
