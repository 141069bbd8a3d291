"""The steps that bring an estimator's description from each version of the format to the next.

A step works on what is stored, and knows nothing of today's classes and records, so it never has to change.
What it gives is checked like any other file. An estimator inside another is migrated when it is reached.
"""

from collections.abc import Callable
from typing import Any

Description = dict[str, Any]
"""One estimator's JSON."""


def migrate(description: Description, version: int) -> Description:
    """The description in today's version."""
    for step in _STEPS[version - 1 :]:
        description = step(description)
    return description


# Version 1 listed an estimator's attributes by their Python names, with the user's among them.

_MODEL = {"ensemble_": "ensemble", "schema_": "schema", "n_outputs_": "n_outputs", "source_": "source"}
_TREE = _MODEL | {"is_member_": "is_member", "labels_": "owner_classes"}
_FOREST = _MODEL | {
    "fingerprint_": "fingerprint",
    "bag_": "bag",
    "oob_score_": "oob_score",
    "oob_prediction_": "oob_predictions",
    "oob_decision_function_": "oob_probabilities",
    "trials_": "trials",
}
_BOOSTING = _MODEL | {
    "fingerprint_": "fingerprint",
    "n_estimators_": "n_rounds",
    "is_held_out_": "is_held_out",
    "validation_loss_": "validation_loss",
}
_FIELDS_OF_VERSION_1 = {
    "arboleda.DecisionTree": _TREE,
    "arboleda.ExtraTree": _TREE,
    "arboleda.RandomForest": _FOREST,
    "arboleda.ExtraTrees": _FOREST,
    "arboleda.RandomForestQuantile": {
        **_FOREST,
        "y_train_": "targets",
        "leaf_starts_": "leaf_starts",
        "leaf_rows_": "leaf_rows",
        "calibration_rows_": "calibration_rows",
        "calibration_leaves_": "calibration_leaves",
    },
    "arboleda.Bagging": {**_FOREST, "member_columns_": "member_columns"},
    "arboleda.AdaBoost": {**_BOOSTING, "estimator_weights_": "votes", "estimator_errors_": "errors"},
    "arboleda.GradientBoosting": {
        **_BOOSTING,
        "train_score_": "training_loss",
        "oob_scores_": "oob_loss",
        "oob_improvement_": "oob_improvement",
    },
}


def _name_the_fields(old: Description) -> Description:
    """From 1 to 2: the attributes part into `fitted` fields and `extras`."""
    family = old["class"].removesuffix("Classifier").removesuffix("Regressor")
    names = _FIELDS_OF_VERSION_1.get(family, {})
    if old["class"].endswith("Classifier"):
        names = names | {"classes_": "classes"}
    attributes = old["attributes"].items()
    return {
        "class": old["class"],
        "parameters": old["parameters"],
        "fitted": {names[name]: _untagged(value) for name, value in attributes if name in names},
        "extras": {name: value for name, value in attributes if name not in names},
    }


def _untagged(stored: Any) -> Any:
    """Version 1 wrapped each record in the name of its class."""
    for tag in ("Ensemble", "trees", "Bag", "Sampling", "ColumnSampling"):
        if isinstance(stored, dict) and stored.keys() == {tag}:
            return {name: _untagged(value) for name, value in stored[tag].items()}
    return stored


_STEPS: list[Callable[[Description], Description]] = [_name_the_fields]
"""The first goes from version 1 to 2, and so on."""

VERSION = len(_STEPS) + 1
"""The version that `save` writes."""
