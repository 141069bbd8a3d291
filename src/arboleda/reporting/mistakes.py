"""Where a model goes wrong, and what acting on it would catch and cost. Both kinds of page show these."""

from typing import Any

import numpy as np

from arboleda.insight.ranked_rows import gains, reliability
from arboleda.messages.wording import Wording
from arboleda.methods.calibration import Threshold
from arboleda.reporting.panel import COLOURS, PERCENT, Panel, figure, guide, line, titled
from arboleda.reporting.scored import Scored
from arboleda.study.decide.decision import Found
from arboleda.study.evaluate import Coverage

Table = dict[str, Any]

_MOST_CLASSES = 10  # In a matrix, and in each list that stands in for one.
_HEADING_LETTERS = 36  # For all the classes' names across a matrix. Past that, they are numbered.
_SCATTERED_ROWS = 1_500
_BINS = 31
_GAINS_STEPS = 100
_THRESHOLDS = (0.9, 0.75, 0.5, 0.25, 0.1, 0.05, 0.02, 0.01)


def mistakes(scored: Scored, words: Wording) -> Table:
    """What mistakes.html needs for these rows."""
    if not len(scored.classes):
        return {
            "residuals": _residual_panels(scored, words),
            "typical_errors": _typical_errors(scored, words),
        }
    is_weighted = bool(np.ptp(scored.rows.weights))
    if len(scored.classes) > _MOST_CLASSES:
        return {"many_classes": _many_classes(scored, words), "is_weighted": is_weighted}
    return {"confusion": _confusion(scored, words), "is_weighted": is_weighted}


def coverage_in_words(coverage: Coverage, words: Wording) -> dict[str, str]:
    return {
        "asked": words.percent(coverage.asked, 0),
        "covered": words.percent(coverage.covered, 0),
        "width": words.amount(coverage.mean_width),
    }


def _counts(scored: Scored) -> np.ndarray:
    """Weighted, as (actual, predicted)."""
    rows, size = scored.rows, len(scored.classes)
    return np.bincount(rows.y * size + scored.predicted, rows.relative_weights, size**2).reshape(size, size)


def _confusion(scored: Scored, words: Wording) -> Table:
    labels = [words.name(label) for label in scored.classes]
    rows = [
        {
            "label": label,
            "cells": [(words.fixed(count), count / (row.sum() or 1)) for count in row],
            "right": words.percent(row[code] / row.sum() if row.any() else np.nan),
        }
        for code, (label, row) in enumerate(zip(labels, _counts(scored), strict=True))
    ]
    return {"rows": rows, "is_numbered": sum(map(len, labels)) > _HEADING_LETTERS}


def _many_classes(scored: Scored, words: Wording) -> Table:
    """The classes least often found, and the commonest confusions."""
    labels, counts = [words.name(label) for label in scored.classes], _counts(scored)
    judged = [(code, found) for code, found in scored.found.items() if found.rows]
    worst, rest = judged[:_MOST_CLASSES], judged[_MOST_CLASSES:]
    wrong = counts - np.diag(counts.diagonal())
    commonest = np.argsort(-wrong, axis=None, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(wrong))]
    return {
        "worst": [
            (labels[code], words.fixed(found.rows), words.fixed(found.found), words.percent(found.recall, 0))
            for code, found in worst
        ],
        "pairs": [
            (labels[actual], labels[predicted], words.fixed(wrong[actual, predicted]))
            for actual, predicted in zip(*np.unravel_index(commonest, wrong.shape), strict=True)
        ],
        "n_other_classes": len(rest),
        "least_of_others": words.percent(rest[0][1].recall, 0) if rest else "",
        "share_of_mistakes": words.percent(wrong.flat[commonest].sum() / (wrong.sum() or 1), 0),
    }


def _typical_errors(scored: Scored, words: Wording) -> dict[str, str]:
    errors = np.abs(scored.rows.y - scored.predicted)
    half, most = np.quantile(errors, [0.5, 0.9], weights=scored.rows.weights, method="inverted_cdf")
    return {"half": words.amount(half, most), "most": words.amount(most)}


def _residual_panels(scored: Scored, words: Wording) -> list[Panel]:
    shown = scored.rows.sample(_SCATTERED_ROWS)
    marker = {"color": COLOURS[0], "size": 5, "opacity": 0.45}
    points = {"x": shown.predictions.tolist(), "y": shown.y.tolist(), "mode": "markers", "marker": marker}
    ends = [float(shown.predictions.min()), float(shown.predictions.max())]
    titles = [titled(words(f"residuals.{key}")) for key in ("predicted", "actual", "error", "rows")]
    scatter = figure([points, guide(ends, ends)], titles[0], titles[1])

    errors = scored.rows.y - scored.predicted
    reach = np.quantile(np.abs(errors), 0.99) or np.abs(errors).max() or 1.0
    counts, edges = np.histogram(
        errors.clip(-reach, reach), _BINS, (-reach, reach), weights=scored.rows.weights
    )
    bars = {
        "type": "bar",
        "x": ((edges[:-1] + edges[1:]) / 2).tolist(),
        "y": (counts / counts.sum()).tolist(),
        "marker": {"color": COLOURS[0]},
    }
    histogram = figure([bars], titles[2], titles[3] | PERCENT)
    return [Panel(words("residuals.scatter"), scatter), Panel(words("residuals.histogram"), histogram)]


def decisions(scored: Scored, words: Wording) -> Table | None:
    """For two classes: the gains, the calibration and some thresholds."""
    if scored.ranking is None:
        return None
    axes = [
        titled(words(f"decisions.{key}")) | PERCENT for key in ("taken", "caught", "predicted", "observed")
    ]
    found, (_, predicted, observed) = gains(*scored.ranking, _GAINS_STEPS), reliability(*scored.ranking)
    caught = line(np.append(0, found.share_of_rows), np.append(0, found.share_found))
    ends = [0, max(predicted.max(), observed.max())]
    calibration = [line(predicted, observed, n_markers=len(predicted)), guide(ends, ends)]
    model = words("table.model")
    return {
        "label": words.quote(scored.classes[scored.positive]),
        "panels": [
            Panel(
                words("decisions.gains"),
                figure([caught, guide([0, 1], [0, 1])], *axes[:2]),
                [model, words("decisions.chance")],
            ),
            Panel(
                words("decisions.calibration"),
                figure(calibration, *axes[2:]),
                [model, words("decisions.calibrated")],
            ),
        ],
        "thresholds": _thresholds(scored, words),
    }


def _thresholds(scored: Scored, words: Wording) -> list[Table]:
    """The model's own, and those round ones that flag different rows."""
    own = scored.threshold.probability_of(scored.positive) if scored.threshold else 0.5
    by_flagged: dict[int, tuple[float, Found]] = {}
    for probability in (own, *_THRESHOLDS):
        threshold = scored.threshold if probability == own else Threshold(scored.positive, probability)
        found = Found.of(scored.rows, scored.positive, threshold)
        if probability == own or 0 < found.flagged < len(scored.rows):
            by_flagged.setdefault(found.flagged, (probability, found))
    return [
        {
            "is_own": probability == own,
            "threshold": words.percent(probability, 0 if probability in _THRESHOLDS else 1),
            "cells": [
                (words.fixed(found.found), f"({words.percent(found.recall, 0)})"),
                (words.fixed(found.rows - found.found), ""),
                (words.fixed(found.flagged - found.found), ""),
                (words.percent(found.precision, 0), ""),
            ],
        }
        for _, (probability, found) in sorted(by_flagged.items())
    ]
