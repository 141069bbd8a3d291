"""The result of `arboleda fit`, for a terminal or as JSON."""

from typing import Any

from arboleda.cli.terminal import counted, printable, say, show_rows
from arboleda.files.dataset import Dataset
from arboleda.study.fit import Fit

_SHOWN_COLUMNS = 10
_BAR_WIDTH = 24


def fit_fields(result: Fit) -> dict[str, Any]:
    score = result.score
    fields = {
        "metric": score.metric,
        "scoring": score.method,
        "score": score.value,
        "baseline": score.baseline,
        "scored_rows": score.rows,
        "importance": result.importance,
    }
    if score.rmse is not None:
        fields["rmse"] = score.rmse
    if result.forward:
        fields |= {"forward_column": result.forward[0], "forward_score": result.forward[1].value}
    return fields


def show_score(title: str, data: Dataset, result: Fit) -> None:
    score, roles = result.score, data.roles
    where = {
        "out of bag": "out of bag",
        "held out": f"on {counted(score.rows, 'held-out row')}",
        "forward": f"on the {counted(score.rows, 'latest row')} by {roles.time}",
    }[score.method]
    where += f", with each {roles.group} kept whole" if roles.group else ""
    plain = "the commonest class" if data.task == "classification" else "the mean"
    rows = [
        ("Accuracy" if score.metric == "accuracy" else "R2", f"{score.value:.3f}", where),
        ("No skill", f"{score.baseline:z.3f}", f"always answering {plain}"),
    ]
    if score.rmse is not None:
        rmse = f"{score.rmse:,.0f}" if 1000 <= score.rmse < 1e15 else f"{score.rmse:.4g}"
        rows.append(("RMSE", rmse, f"in the units of {roles.target}"))
    if result.forward:
        column, forward = result.forward
        advice = f"on the latest rows by {column}: expect this on future rows"
        rows.append(("Forward", f"{forward.value:.3f}", advice))
    say()
    say(title, "bold")
    show_rows(rows, ["dim", "bold", ""])


def show_importance(result: Fit) -> None:
    useful = {name: value for name, value in result.importance.items() if value > 0}
    total, largest = sum(useful.values()), max(useful.values(), default=0)
    block = "█" if printable("█") == "█" else "#"
    say()
    if not useful:
        say("No column helps on rows that the model did not see.")
        return
    say(f"Columns that matter (share of {result.importance_method} importance)", "bold")
    rows = [
        (name, f"{value / total:6.1%}", block * round(_BAR_WIDTH * value / largest))
        for name, value in list(useful.items())[:_SHOWN_COLUMNS]
        if value >= largest / 500
    ]
    show_rows(rows, ["", "", "green"])
