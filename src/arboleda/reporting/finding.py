"""The top of the report: the result in plain words, and any reason to doubt it."""

from typing import NamedTuple

import numpy as np

from arboleda.messages.wording import Wording
from arboleda.reporting.analysis import Analysis
from arboleda.study.leaderboard import BASELINE, Comparison

_NAMED_COLUMNS = 3
_SHORTLISTS = (0.1, 0.2)


class Finding(NamedTuple):
    headline: str
    sentences: list[str]
    warnings: list[str]


def find(comparison: Comparison, analysis: Analysis, words: Wording) -> Finding:
    data, best = comparison.cv.data, comparison.best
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
        kind = "auc" if comparison.metric == "auc" else "accuracy"
        values = {
            "right": words.percent(comparison.mean(best, "accuracy")),
            "plain": words.percent(comparison.mean(BASELINE, "accuracy")),
            "auc": words.fixed(comparison.mean(best, "auc"), 2),
        }
        if kind == "auc" and (shortlist := _shortlist(comparison, analysis, words)):
            kind, values = "shortlist", values | shortlist
    values["target"] = words.quote(data.roles.target)
    sentences = [words(f"lede.{kind}", **values), comparison.verdict(words)]
    if comparison.beats_baseline and (leaders := _leaders(analysis)):
        names = words.listed([words.quote(data.X.columns[column]) for column in leaders])
        sentences.append(words("lede.columns", count=len(leaders), columns=names))
    warnings = [leak_warning(comparison, analysis, words), *comparison.warnings(words)]
    warnings += [note.text(words) for note in data.notes if note.topic == "repeated_id"]
    headline = words(f"headline.{kind}", **values)
    # Many readers stop at the headline, so it carries the gravest doubt.
    doubts = {"leak": warnings[0], "forward": comparison.forward, "copies": comparison.n_copies}
    if comparison.beats_baseline and (doubt := next(filter(doubts.get, doubts), None)):
        headline = words(f"headline.but_{doubt}", headline=headline)
    return Finding(headline, sentences, list(filter(None, warnings)))


def _shortlist(comparison: Comparison, analysis: Analysis, words: Wording) -> dict[str, str]:
    """How much of the rarer of two classes is among the rows ranked highest: an AUC in plain terms."""
    cv, rare = comparison.cv, int(comparison.cv.class_shares.argmin())
    if len(cv.classes) > 2:
        return {}
    top = next((share for share in _SHORTLISTS if share >= cv.class_shares[rare]), 0.5)
    weights, is_rare = cv.weights[analysis.rows], cv.y[analysis.rows] == rare
    if not is_rare.any():
        return {}
    ranks = np.unique(-analysis.predictions[:, rare], return_inverse=True)[1]
    # Interpolating shares a tie out evenly.
    listed, found = (np.append(0, np.bincount(ranks, w).cumsum()) for w in (weights, weights * is_rare))
    return {
        "found": words.percent(np.interp(top * listed[-1], listed, found) / found[-1], 0),
        "top": words.percent(top, 0),
        "label": words.quote(cv.classes[rare]),
    }


def _leaders(analysis: Analysis) -> list[int]:
    least = max(analysis.permutation.max() / 10, 0)
    return [int(column) for column in analysis.order[:_NAMED_COLUMNS] if analysis.permutation[column] > least]


def leak_warning(comparison: Comparison, analysis: Analysis, words: Wording) -> str:
    data = comparison.cv.data
    leaks = [words.quote(data.X.columns[one.column]) for one in analysis.single_columns if one.is_suspicious]
    if not leaks:
        return ""
    target = words.quote(data.roles.target)
    return words("leak.warning", count=len(leaks), columns=words.listed(leaks), target=target)
