"""`arboleda inspect`."""

from typing import Any

import arboleda
from arboleda.cli.options import Json, SavedModel

_TRAINING = ("file", "rows", "date", "version")
_SCORE = ("metric", "score", "baseline", "scoring", "scored_rows")
_NOT_RECORDED = "not recorded"


def inspect(model: SavedModel, as_json: Json = False) -> None:
    """Say what a saved model was trained on, how it scored, and what it needs."""
    from arboleda.cli.terminal import show_json

    fields = _fields(arboleda.load(model))
    (show_json if as_json else _show)(fields)


def _fields(model: Any) -> dict[str, Any]:
    """The model's record, with None for what it lacks, and what the model itself tells."""
    import numpy as np

    from arboleda.estimators.interface.fitted_model import FittedModel
    from arboleda.estimators.interface.unfitted_model import calibrates_itself
    from arboleda.study.record import changed_settings

    fitted, record = FittedModel(model, "inspect"), dict(getattr(model, "record_", {}))
    classes, source = getattr(model, "classes_", None), getattr(model, "source_", {})
    kinds = np.where(fitted.schema.categorical, "category", "number")
    kinds[list(fitted.date_columns)] = "date"
    fields = {
        "estimator": fitted.name,
        "trees": len(fitted.ensemble),
        "task": "regression" if classes is None else "classification",
        "target": source.get("target"),
        "features": dict(zip(fitted.column_names, kinds.tolist(), strict=True)),
        "settings": changed_settings(model),
    }
    if classes is not None and model.n_outputs_ == 1:
        if record.get("threshold") != model.threshold_ or record.get("positive") != model.positive_class_:
            # The threshold was changed in Python, so what the old one found no longer holds.
            record = {key: value for key, value in record.items() if key not in ("goal", "found")}
        is_calibrated = bool(record) or calibrates_itself(model) or fitted.ensemble.calibration is not None
        record |= {"positive": model.positive_class_, "threshold": model.threshold_}
        fields |= {"classes": classes.tolist(), "calibrated": is_calibrated or None}
    if "importance" not in record:
        pairs = sorted(
            zip(fitted.column_names, fitted.importances.tolist(), strict=True), key=lambda p: -p[1]
        )
        record |= {"importance": dict(pairs), "importance_method": "impurity"}
    lacking = [key for key in (*_TRAINING, *_SCORE) if key not in record]
    lacking += [] if hasattr(model, "profile_") else ["column_summaries"]
    return fields | dict.fromkeys((*_TRAINING, *_SCORE)) | record | {"not_recorded": lacking}


def _show(fields: dict[str, Any]) -> None:
    from arboleda.cli import fit_summary
    from arboleda.cli.terminal import counted, say, show_rows
    from arboleda.files.names import listed
    from arboleda.messages.quoting import quoted

    target = "a target whose name was not recorded" if fields["target"] is None else fields["target"]
    say(f"{fields['estimator']} of {counted(fields['trees'], 'tree')}, predicting {target}", "bold")
    rows = [
        ("Training file", fields["file"] or _NOT_RECORDED),
        ("Rows", f"{fields['rows']:,}" if fields["rows"] else _NOT_RECORDED),
        (
            "Fitted on",
            f"{fields['date']}, by Arboleda {fields['version']}" if fields["date"] else _NOT_RECORDED,
        ),
        (
            "Settings",
            ", ".join(f"{name}={value}" for name, value in fields["settings"].items()) or "the defaults",
        ),
    ]
    if "classes" in fields:
        rows.append(("Classes", listed(fields["classes"])))
        rows.append(("Calibration", "on rows that it did not see" if fields["calibrated"] else _NOT_RECORDED))
        if fields["threshold"] is None:
            rows.append(("Threshold", "none: it takes the likeliest class"))
        elif "found" not in fields:
            rows.append(("Threshold", f"{fields['threshold']:.3g}, for {quoted(fields['positive'])}"))
    for kind, heading in {"number": "Numbers", "category": "Categories", "date": "Dates"}.items():
        if names := [name for name, own in fields["features"].items() if own == kind]:
            rows.append((heading, ", ".join(names)))
    if fields.get("ignored"):
        rows.append(("Set aside", ", ".join(fields["ignored"])))
    if "column_summaries" in fields["not_recorded"]:
        rows.append(("Column summaries", f"{_NOT_RECORDED}, so drift cannot be checked"))
    if fields["metric"] is None:
        rows.append(("Score", _NOT_RECORDED))
    show_rows(rows, ["dim", ""])
    if fields["metric"] is not None:
        fit_summary.show_recorded_scores("When trained", fields)
        fit_summary.show_decision(fields, fields["scoring"])
    fit_summary.show_importance(fields["importance"], fields["importance_method"])
