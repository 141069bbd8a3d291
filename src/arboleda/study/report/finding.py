"""The top of the report: the result in plain words, and any reason to doubt it."""

from typing import NamedTuple

from arboleda.study.comparison import BASELINE, Comparison
from arboleda.study.report.analysis import Analysis
from arboleda.study.wording import Wording

_NAMED_COLUMNS = 3


class Finding(NamedTuple):
    headline: str
    sentences: list[str]
    warnings: list[str]


def find(comparison: Comparison, analysis: Analysis, words: Wording) -> Finding:
    data, best = comparison.trials.data, comparison.best
    if not comparison.beats_baseline:
        kind, values = "no_skill", {}
    elif data.task == "regression":
        kind = "error" if comparison.mean(best, "r2") > 0 else "error_only"
        values = {
            "error": comparison.written(comparison.mean(best, "mae"), "mae", words),
            "plain": comparison.written(comparison.mean(BASELINE, "mae"), "mae", words),
            "explained": words.percent(comparison.mean(best, "r2"), 0),
        }
    else:
        is_ranked = comparison.metric != "accuracy" and comparison.mean(best, "auc") > 0.5
        kind = "auc" if is_ranked else "accuracy"
        values = {
            "right": words.percent(comparison.mean(best, "accuracy")),
            "plain": words.percent(comparison.mean(BASELINE, "accuracy")),
            "ranked": words.percent(comparison.mean(best, "auc")),
        }
    values["target"] = words.quote(data.roles.target)
    sentences = [words(f"lede.{kind}", **values), comparison.verdict(words)]
    if comparison.beats_baseline and (leaders := _leaders(analysis)):
        names = words.listed([words.quote(data.X.columns[column]) for column in leaders])
        sentences.append(words("lede.columns", count=len(leaders), columns=names))
    warnings = [leak_warning(comparison, analysis, words), *comparison.warnings(words)]
    warnings += [note.text(words.lang) for note in data.notes if note.topic == "repeated_id"]
    headline = words(f"headline.{kind}", **values)
    # Many readers stop at the headline, so it carries the gravest doubt.
    doubts = {"leak": warnings[0], "forward": comparison.forward, "copies": comparison.n_copies}
    if comparison.beats_baseline and (doubt := next(filter(doubts.get, doubts), None)):
        headline = words(f"headline.but_{doubt}", headline=headline)
    return Finding(headline, sentences, list(filter(None, warnings)))


def _leaders(analysis: Analysis) -> list[int]:
    least = max(analysis.permutation.max() / 10, 0)
    return [int(column) for column in analysis.order[:_NAMED_COLUMNS] if analysis.permutation[column] > least]


def leak_warning(comparison: Comparison, analysis: Analysis, words: Wording) -> str:
    data = comparison.trials.data
    leaks = [words.quote(data.X.columns[one.column]) for one in analysis.alone if one.is_suspicious]
    if not leaks:
        return ""
    target = words.quote(data.roles.target)
    return words("leak.warning", count=len(leaks), columns=words.listed(leaks), target=target)
