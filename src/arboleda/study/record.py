"""What a command writes in a model about its training, as the plain dict `record_`."""

import datetime
from typing import Any

import numpy as np

import arboleda
from arboleda.files.dataset import Dataset
from arboleda.study.decide.decision import Decision
from arboleda.study.held_out import no_skill
from arboleda.study.scores import Score

Record = dict[str, Any]


def training_record(
    data: Dataset,
    classes: np.ndarray,
    score: Score,
    decision: Decision | None,
    importance: dict[str, float],
    importance_method: str,
) -> Record:
    roles = data.roles
    return {
        "file": data.name,
        "date": datetime.date.today().isoformat(),
        "version": arboleda.__version__,
        "rows": len(data),
        "ignored": data.ignored,
        "weight": roles.weight,
        "group": roles.group,
        "time": roles.time,
        "no_skill": no_skill(data, classes).tolist(),
        **score_fields(score),
        **({} if decision is None else decision_fields(decision, classes)),
        "importance": importance,
        "importance_method": importance_method,
    }


def changed_settings(model: Any) -> dict[str, Any]:
    """The parameters that shaped the model and are not its class's defaults."""
    defaults = type(model)().get_params(deep=False)
    return {
        name: value if isinstance(value, str | int | float | None) else " ".join(repr(value).split())
        for name, value in model.get_params(deep=False).items()
        if repr(value) != repr(defaults[name]) and name not in ("n_jobs", "verbose")
    }


def score_fields(score: Score) -> Record:
    """Under the names that `--json` gives them."""
    return {
        "metric": score.metric,
        "score": score.value,
        "baseline": score.baseline,
        "scoring": score.method,
        "scored_rows": score.rows,
        "scores": {name: figure.value for name, figure in score.figures.items()},
        "baselines": {name: figure.baseline for name, figure in score.figures.items()},
    }


def forward_fields(forward: tuple[str, Score] | None) -> Record:
    """From a date column and the worse score on its latest rows, if there is one."""
    if forward is None:
        return {}
    column, score = forward
    return {"forward_column": column, "forward_metric": score.metric, "forward_score": score.value}


def decision_fields(decision: Decision, classes: np.ndarray) -> Record:
    return {
        "positive": classes.tolist()[decision.positive],
        "threshold": decision.threshold and decision.threshold.probability,
        "goal": decision.goal.given,
        "found": decision.found._asdict(),
    }
