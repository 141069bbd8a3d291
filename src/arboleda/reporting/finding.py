"""The top of the report: the result in plain words, and any reason to doubt it."""

from arboleda.messages.wording import Wording
from arboleda.reporting.analysis import Analysis
from arboleda.reporting.claims import (
    Doubt,
    Finding,
    class_doubts,
    hardest_class,
    score_in_words,
    too_few_in_words,
)
from arboleda.reporting.leaks import Mark, time_columns
from arboleda.study.leaderboard import BASELINE, Comparison
from arboleda.study.scores import Figure

_NAMED_COLUMNS = 3


def find(comparison: Comparison, analysis: Analysis, words: Wording) -> Finding:
    target, trend = words.quote(comparison.cv.data.roles.target), analysis.trend
    doubts = _doubts(comparison, analysis, words)
    if not analysis.scored.can_be_judged:
        failure, sentences = "too_few", [too_few_in_words(analysis.scored, words)]
    elif not analysis.has_skill:
        failure, sentences = (
            "trend" if trend else "no_skill",
            [words("lede.no_skill"), comparison.verdict(words)],
        )
    else:
        success = _success(comparison, analysis, words)
        # Where time explains the score away, the score is no headline. Only a leak is graver.
        failure = "forward" if comparison.forward else "trend" if trend and not trend.is_beaten else ""
        if not failure or _marked(comparison, analysis, "suspicious", words):
            return success.doubted(doubts, words)
        opening = [words("lede.shuffled")] if comparison.forward else []
        sentences = [*opening, f"{success.headline}.", *success.sentences]
    return Finding(words(f"headline.{failure}", target=target), sentences, [one.warning for one in doubts])


def _success(comparison: Comparison, analysis: Analysis, words: Wording) -> Finding:
    figures = {
        name: Figure(comparison.mean(comparison.best, name), comparison.mean(BASELINE, name))
        for name in comparison.cv.metrics
    }
    names = {"model": words("headline.best"), "target": words.quote(comparison.cv.data.roles.target)}
    headline, sentences, _ = score_in_words(figures, comparison.metric, analysis.scored, words, **names)
    sentences += [*hardest_class(analysis.scored, words), comparison.verdict(words)]
    return Finding(headline, sentences + _columns_in_words(comparison, analysis, words), [])


def _doubts(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Doubt]:
    """The gravest first."""
    data = comparison.cv.data
    doubts = column_doubts(comparison, analysis, words)
    clause = words("but.copies") if comparison.n_copies else ""
    doubts += [Doubt(warning, clause) for warning in comparison.warnings(words)]
    doubts += class_doubts(analysis.scored, words)
    return doubts + [Doubt(note.text(words)) for note in data.notes if note.topic == "repeated_id"]


def column_doubts(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Doubt]:
    """A leak, a trend or a reliance on time, which the comparison alone does not show."""
    roles, doubts = comparison.cv.data.roles, []
    target = words.quote(roles.target)
    if leaks := _marked(comparison, analysis, "suspicious", words):
        warning = words("leak.warning", count=len(leaks), columns=words.listed(leaks), target=target)
        doubts.append(Doubt(warning, words("but.leak")))
    if trend := analysis.trend:
        task = comparison.cv.data.task
        values = {
            name: comparison.written(error, "mae", words) if task == "regression" else words.percent(error)
            for name, error in (("carried", trend.carried_error), ("error", trend.model_error))
        }
        warning = words(f"trend.{task}", target=target, time=words.quote(roles.time), **values)
        doubts.append(Doubt(warning, words("but.trend")))
    elif not comparison.forward and (times := _marked(comparison, analysis, "time", words)):
        # Nothing in the table tells a row's own date from one that the outcome set, such as a last visit.
        warning = words("leak.time_warning", columns=words.listed(times))
        doubts.append(Doubt(warning, words("but.time")))
    return doubts


def _columns_in_words(comparison: Comparison, analysis: Analysis, words: Wording) -> list[str]:
    data, least = comparison.cv.data, analysis.permutation.max() / 10
    times, dominant = (_marked(comparison, analysis, mark, words) for mark in ("time", "dominant"))
    follows_time = bool(times or analysis.trend)
    told = time_columns(comparison) if follows_time else set()
    leaders = [
        words.quote(data.X.columns[column])
        for column in analysis.order
        if analysis.matters[column]
        and analysis.permutation[column] > least
        and data.X.columns[column] not in told
    ][:_NAMED_COLUMNS]
    named = {
        "time": times,
        "other_columns" if follows_time else "columns": [] if leaders == dominant else leaders,
        "dominant": dominant,
    }
    sentences = [
        words(
            f"lede.{key}",
            count=len(names),
            columns=words.listed(names),
            target=words.quote(data.roles.target),
        )
        for key, names in named.items()
        if names
    ]
    return sentences or [words("lede.only_time" if analysis.trend else "lede.no_columns")]


def _marked(comparison: Comparison, analysis: Analysis, mark: Mark, words: Wording) -> list[str]:
    names = comparison.cv.data.X.columns
    return [words.quote(names[one.column]) for one in analysis.single_columns if one.mark == mark]
