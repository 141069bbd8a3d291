"""A model's scores, decision and importances for a terminal, from the fields of its record."""

from collections.abc import Mapping
from typing import Any

from arboleda.cli.terminal import counted, printable, say, show_rows, show_table, wording
from arboleda.messages.option_name import Option, as_flag
from arboleda.messages.quoting import quoted
from arboleda.study.metrics import METRICS
from arboleda.study.record import Record

_SHOWN_COLUMNS = 10
_BAR_WIDTH = 24


def written(value: float | None, metric: str) -> str:
    if value is None:
        return "-"
    return wording().amount(value) if METRICS[metric].has_units else wording().fixed(value, 3)


def how_scored(record: Record) -> str:
    rows = record["scored_rows"]
    where = {
        "held out": f"on {counted(rows, 'held-out row')}",
        "forward": f"on the {counted(rows, 'latest row')} by {record['time']}",
    }.get(record["scoring"], str(record["scoring"]))
    where += f", with each {record['group']} kept whole" if record["group"] else ""
    return where + (f", weighted by {record['weight']}" if record["weight"] else "")


def show_scores(columns: Mapping[str, Mapping[str, float | None]]) -> None:
    """Each column has a heading and a value by metric. The first says which metrics there are."""
    rows = [
        [wording()(f"metric.{metric}"), *(written(values.get(metric), metric) for values in columns.values())]
        for metric in next(iter(columns.values()))
    ]
    show_table(["", *columns], rows)


def show_recorded_scores(title: str, record: Record) -> None:
    say()
    say(f"{title}, scored {how_scored(record)}", "bold")
    show_scores({"Model": record["scores"], "No skill": record["baselines"]})
    if "forward_score" in record:
        say()
        say(f"  Forward: {forward_text(record)}. Expect this on future rows.", "yellow")


def forward_text(record: Record) -> str:
    metric = record["forward_metric"]
    name, value = wording()(f"the_metric.{metric}"), written(record["forward_score"], metric)
    return f"{name} was {value} on the latest rows by {record['forward_column']}"


def show_found(positive: Any, found: Mapping[str, Any], where: str) -> None:
    percent, rows = wording().percent, counted(found["rows"], "row")
    recall = f" ({percent(found['recall'], 0)})" if found["rows"] else ""
    precision = f", and {percent(found['precision'], 0)} of those are right" if found["flagged"] else ""
    say(f"  {where} it finds {found['found']:,} of the {rows} of {quoted(positive)}{recall}.")
    say(f"  It flags {counted(found['flagged'], 'row')}{precision}.")


def show_decision(record: Record, scoring: str) -> None:
    """Nothing for a model of numbers."""
    if "found" not in record:
        return
    say()
    if record["threshold"] is not None:
        goal = " ".join(f"{as_flag(Option(name))} {value:.4g}" for name, value in record["goal"].items())
        say(f"  {threshold_text(record['positive'], record['threshold'])}, chosen for {goal}.")
    where = {"out of bag": "Out of bag", "forward": "On later rows"}.get(scoring, "Out of fold")
    show_found(record["positive"], record["found"], where)


def threshold_text(positive: Any, threshold: float) -> str:
    return f"Threshold: {quoted(positive)} from a probability of {threshold:.3g}"


def show_importance(importance: Mapping[str, float], method: str) -> None:
    useful = {name: value for name, value in importance.items() if value > 0}
    total, largest = sum(useful.values()), max(useful.values(), default=0)
    block = "█" if printable("█") == "█" else "#"
    say()
    if not useful:
        say("No column helps on rows that the model did not see.")
        return
    say(f"Columns that matter (share of {method} importance)", "bold")
    rows = [
        (name, f"{value / total:6.1%}", block * round(_BAR_WIDTH * value / largest))
        for name, value in list(useful.items())[:_SHOWN_COLUMNS]
        if value >= largest / 500
    ]
    show_rows(rows, ["", "", "green"])
