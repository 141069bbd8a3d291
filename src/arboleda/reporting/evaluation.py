"""The page of `evaluate`: a saved model on new rows, beside its record, with their drift."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.drift import Drift
from arboleda.messages.wording import Wording, plain
from arboleda.reporting.claims import (
    Doubt,
    Finding,
    class_doubts,
    hardest_class,
    score_in_words,
    too_few_in_words,
)
from arboleda.reporting.mistakes import Table, coverage_in_words, decisions, mistakes
from arboleda.reporting.page import write_page
from arboleda.reporting.scored import Scored
from arboleda.study.evaluate import Evaluation
from arboleda.study.metrics import METRICS
from arboleda.study.saved.reading import Labelled

_DRIFT_COLUMNS = 12
_NAMED_ALARMS = 3
_COVERAGE_SLACK = 0.05
_BIAS_SHARE = 0.5  # Of the average error.
_BIAS_STANDARD_ERRORS = 3


def write_evaluation(
    model: Any, result: Evaluation, rows: Labelled, path: str | PathLike[str], words: Wording, file_name: str
) -> None:
    scored, target, record = _scored(model, result), words.quote(rows.target), result.record
    left_out = [words("evaluation.left_out", count=rows.rows_left_out)] if rows.rows_left_out else []
    write_page(
        "evaluation.html",
        path,
        words,
        title=words("evaluation.title", target=target),
        about=[plain(file_name), words("page.rows", count=len(rows.y))],
        finding=_find(result, scored, target, words),
        best=words("the_model.saved"),
        scored_rows=words("mistakes.these_rows"),
        scores={name: _written_scores(result, name, words) for name in result.scores.figures},
        record=record and {"file": words.quote(record["file"]), "date": record["date"]},
        weight=rows.weight and words.quote(rows.weight),
        drift=_drift(result.drift, words),
        mistakes=mistakes(scored, words),
        coverage=result.coverage and words("intervals.own", **coverage_in_words(result.coverage, words)),
        decisions=decisions(scored, words),
        notes=left_out + [note.text(words) for note in rows.notes],
    )


def _scored(model: Any, result: Evaluation) -> Scored:
    if result.found is None:
        return Scored(result.held_out, np.zeros(0), np.zeros(0))
    classes, threshold = model.classes_, FittedModel(model, "evaluate").threshold
    counts = np.bincount(result.held_out.y, minlength=len(classes))
    return Scored(result.held_out, classes, counts, classes.tolist().index(result.positive), threshold)


def _find(result: Evaluation, scored: Scored, target: str, words: Wording) -> Finding:
    if result.is_training_table:
        return Finding(words("evaluation.seen", target=target), [], result.cautions(words))
    score, recorded = result.scores, result.recorded_score
    no_skill = replace(score, value=score.baseline, standard_error=0)
    has_skill = scored.can_be_judged and score.clearly_above(no_skill)
    headline, sentences, _ = score_in_words(
        score.figures, score.metric, scored, words, model=words("headline.saved"), target=target
    )
    if not scored.can_be_judged:
        headline, sentences = words("evaluation.too_few", target=target), [too_few_in_words(scored, words)]
    elif not has_skill:
        headline, sentences = words("evaluation.no_skill", target=target), [f"{headline}.", *sentences]
    sentences += hardest_class(scored, words)
    doubts = [Doubt(caution) for caution in result.cautions(words)]
    if recorded is not None and scored.can_be_judged:
        now, then, _ = _written_scores(result, score.metric, words)
        values = {"metric": words(f"the_metric.{score.metric}"), "now": now, "then": then}
        if replace(score, value=recorded, standard_error=0).clearly_above(score):
            doubts.append(Doubt(words("evaluation.worse", **values), words("but.worse")))
        else:
            sentences.append(words("evaluation.recorded", **values))
    doubts += _bias(scored, words)
    drift = result.drift.sentences(words, _NAMED_ALARMS)
    if result.drift.alarms:
        doubts.append(Doubt(" ".join(drift), words("but.drift")))
    else:
        sentences += drift
    if (coverage := result.coverage) and coverage.covered < coverage.asked - _COVERAGE_SLACK:
        doubts.append(Doubt(words("intervals.own", **coverage_in_words(coverage, words))))
    doubts += class_doubts(scored, words)
    finding = Finding(headline, sentences, [doubt.warning for doubt in doubts])
    return finding.doubted(doubts, words) if has_skill else finding


def _bias(scored: Scored, words: Wording) -> list[Doubt]:
    """A numeric target can move to another level while no column drifts."""
    if len(scored.classes) or not scored.can_be_judged:
        return []
    errors, shares = scored.predicted - scored.rows.y, scored.rows.weights / scored.rows.weights.sum()
    bias = float(shares @ errors)
    noise = _BIAS_STANDARD_ERRORS * np.linalg.norm(shares * (errors - bias))
    if abs(bias) <= max(noise, _BIAS_SHARE * (shares @ np.abs(errors))):
        return []
    side = "too_high" if bias > 0 else "too_low"
    return [Doubt(words(f"evaluation.{side}", bias=words.amount(abs(bias))), words(f"but.{side}"))]


def _written_scores(result: Evaluation, metric: str, words: Wording) -> list[str]:
    """On these rows, as recorded, and with no skill."""
    value, baseline = result.scores.figures[metric]
    values = np.array([value, result.recorded(metric), baseline], np.float64)
    has_units = METRICS[metric].has_units
    return [words.amount(one, value or baseline) if has_units else words.fixed(one, 3) for one in values]


def _drift(drift: Drift, words: Wording) -> Table | None:
    """The columns that raise an alarm, and then the most important."""
    if not drift.is_checked:
        return None
    raised = {alarm.column for alarm in drift.alarms}
    shown = sorted(range(len(drift.names)), key=lambda at: drift.names[at] not in raised)[:_DRIFT_COLUMNS]
    rows = [
        {
            "name": words.name(drift.names[at]),
            "has_drifted": drift.names[at] in raised,
            "cells": [
                (words.percent(now, 0), f"({words.percent(usual, 0)})") if now > 0 or usual > 0 else ("—", "")
                for now, usual in zip(drift.shares[:, at], drift.usual_shares[:, at], strict=True)
            ],
        }
        for at in shown
    ]
    return {"rows": rows, "n_columns": len(drift.names)}
