"""What a file holds for each kind of model: its name for each field, the attribute, the type and the check.

The keys are the format. Changing one needs a new version and a migration; changing an attribute does not.
"""

from collections.abc import Callable
from dataclasses import replace
from types import NoneType
from typing import get_args

import numpy as np

import arboleda
from arboleda.engine.trees import Trees
from arboleda.estimators.common.profile import Profile
from arboleda.estimators.tree import Tree
from arboleda.formats.model_file import checks
from arboleda.formats.model_file.fields import (
    Field,
    Record,
    Type,
    anything,
    array,
    count,
    either,
    exactly,
    flag,
    instance_of,
    integer,
    list_of,
    pair,
    real,
)
from arboleda.methods.auto.fit import HeldOut
from arboleda.methods.auto.intervals import Intervals
from arboleda.methods.bagging import Bag
from arboleda.methods.calibration import Calibration, Threshold
from arboleda.methods.derived import DerivedColumns
from arboleda.methods.ensemble import Ensemble, Link, Rule
from arboleda.methods.sampling import ColumnSampling, Sampling
from arboleda.table.schema import Schema

OTHER_LEARNERS = {"learners_", "start_"}
"""The attributes of a model that is more than its trees, which no file may give it."""

_SIZE = count(1, 2**31 - 1)
_NO_LINK, _NOTHING = exactly("identity"), instance_of(NoneType)
_FLOATS, _INTEGERS, _LABELS = array(np.float64), array(np.integer), array(np.generic)


def _informs(attribute: str) -> Field:
    return Field(attribute, anything, may_be_absent=True)


# The objects inside a model.

TREES = Record(Trees, {})
"""`trees.py` declares, packs and checks these arrays."""

_CALIBRATION = Record(
    Calibration,
    {
        "scale": Field("scale", real, checks.link_is_finite),
        "offsets": Field("offsets", _FLOATS, checks.link_is_finite),
        "floor": Field("floor", real, checks.link_is_finite),
    },
)
_THRESHOLD = Record(
    Threshold,
    {
        "positive": Field("positive", count(0, 1)),
        "probability": Field("probability", real, checks.link_is_finite),
    },
)
_PROFILE = Record(
    Profile,
    {name: Field(name, array(np.float64, ndim=2)) for name in ("usual_range", "bounds", "hits", "trials")}
    | {"has_zeros": Field("has_zeros", array(np.bool_))},
)


def _optional(attribute: str, record: Record, check: Callable[..., None], *against: str) -> Field:
    return Field(attribute, record, check, against, may_be_none=True, may_be_absent=True)


_DERIVED = Record(
    DerivedColumns,
    {
        "operations": Field("operations", array(np.int32)),
        "firsts": Field("firsts", array(np.int32)),
        "seconds": Field("seconds", array(np.int32)),
        "factors": Field("factors", _FLOATS),
        "table_starts": Field("table_starts", array(np.int64)),
        "tables": Field("tables", array(np.uint8)),
    },
)


def _ensemble(
    rule: Rule,
    check: Callable[[Ensemble], None] | None = None,
    link: Type = _NO_LINK,
    derived: Type | Record = _NOTHING,
) -> Field:
    fields = {
        "trees": Field("trees", TREES),
        "tree_weights": Field("tree_weights", _FLOATS, checks.weight_of_each_tree, ("trees",)),
        "rule": Field("rule", exactly(rule)),
        "n_features": Field("n_features", _SIZE, checks.columns_exist, ("trees", "derived")),
        "n_classes": Field("n_classes", count(0)),
        "baseline": Field("baseline", _FLOATS, checks.link_is_finite),
        "link_scale": Field("link_scale", real, checks.link_is_finite),
        "link": Field("link", link, may_be_absent=True),
        "derived": Field("derived", derived, may_be_none=True, may_be_absent=True),
        "calibration": _optional("calibration", _CALIBRATION, checks.offset_of_each_class, "n_classes"),
        "threshold": _optional("threshold", _THRESHOLD, checks.has_two_classes, "n_classes"),
    }
    return Field("ensemble_", Record(Ensemble, fields), check)


_ROW_SAMPLING = Record(
    Sampling,
    {
        "n_rows": Field("n_rows", _SIZE),
        "n_units": Field("n_units", _SIZE),
        "n_draws": Field("n_draws", count(1), checks.draws_are_few, ("n_units", "with_replacement")),
        "with_replacement": Field("with_replacement", flag),
        "unit_of_row": Field("unit_of_row", _INTEGERS, may_be_none=True),
        "draw_weights": Field(
            "draw_weights", _FLOATS, checks.weight_of_each_row, ("n_rows",), may_be_none=True
        ),
        "keep": Field("keep", _FLOATS),
        "alias": Field("alias", array(np.int64), checks.alias_of_each_unit, ("keep", "n_units")),
        "balanced_classes": Field("balanced_classes", array(np.int32, ndim=2), may_be_none=True),
    },
)
_COLUMN_SAMPLING = Record(
    ColumnSampling,
    {
        "n_columns": Field("n_columns", _SIZE),
        "n_draws": Field("n_draws", _SIZE),
        "with_replacement": Field("with_replacement", flag),
    },
)
_BAG = Record(
    Bag,
    {
        "rows": Field("rows", _ROW_SAMPLING, checks.unit_of_each_row),
        "seeds": Field("seeds", array(np.int64)),
        "columns": Field("columns", _COLUMN_SAMPLING, may_be_none=True),
    },
)

# What the families of estimators are made of. In a union, the later field of a name replaces the earlier.

_MODEL = {
    "schema": Field("schema_", instance_of(Schema), checks.schema_fits_trees, ("ensemble",)),
    "source": _informs("source_"),
    "profile": Field("profile_", _PROFILE, checks.profile_fits_schema, ("schema",), may_be_absent=True),
    "record": Field("record_", instance_of(dict), checks.record_is_whole, may_be_absent=True),
}
_NUMBERS = {"n_outputs": Field("n_outputs_", _SIZE, checks.outputs_fit_trees, ("ensemble",))}
_CLASSES = {
    "n_outputs": Field("n_outputs_", _SIZE),
    "classes": Field(
        "classes_", either(_LABELS, list_of(_LABELS)), checks.classes_fit_trees, ("n_outputs", "ensemble")
    ),
}
_TREE = _MODEL | {
    "ensemble": _ensemble("mean", checks.is_one_tree),
    "is_member": _informs("is_member_"),
    "owner_classes": _informs("labels_"),
}
_MANY_TREES = _MODEL | {
    "fingerprint": Field("fingerprint_", integer, may_be_none=True, may_be_absent=True),
    "templates": Field("templates_", list_of(pair(count(0), instance_of(Tree))), may_be_absent=True),
}
_FOREST = _MANY_TREES | {
    "ensemble": _ensemble("mean"),
    "bag": Field("bag_", _BAG, checks.bag_fits_trees, ("ensemble",), may_be_none=True, may_be_absent=True),
    "oob_score": _informs("oob_score_"),
    "oob_predictions": _informs("oob_prediction_"),
    "oob_probabilities": _informs("oob_decision_function_"),
    "trials": _informs("trials_"),
}
_QUANTILE_FOREST = _FOREST | {
    "bag": replace(_FOREST["bag"], may_be_none=False, may_be_absent=False),
    "targets": Field("y_train_", array(np.float64, ndim=2), checks.target_of_each_row, ("bag", "ensemble")),
    "leaf_starts": Field("leaf_starts_", _INTEGERS, checks.start_of_each_node, ("leaf_rows", "ensemble")),
    "leaf_rows": Field("leaf_rows_", _INTEGERS, checks.rows_exist, ("bag",)),
    "calibration_rows": Field("calibration_rows_", _INTEGERS, checks.rows_exist, ("bag",)),
    "calibration_leaves": Field(
        "calibration_leaves_",
        array(np.integer, ndim=2),
        checks.leaves_exist,
        ("calibration_rows", "ensemble"),
    ),
}
_BAGGING = _FOREST | {
    "member_columns": Field(
        "member_columns_",
        list_of(either(array(np.int32), instance_of(NoneType))),
        checks.members_read_own_columns,
        ("ensemble",),
    ),
}
_BOOSTING = _MANY_TREES | {
    "n_rounds": Field("n_estimators_", _SIZE),
    "is_held_out": Field("is_held_out_", array(np.bool_), may_be_absent=True),
    "validation_loss": _informs("validation_loss_"),
}
_ADABOOST = _BOOSTING | {"votes": _informs("estimator_weights_"), "errors": _informs("estimator_errors_")}
_GRADIENT_BOOSTING = _BOOSTING | {
    "ensemble": _ensemble("sum"),
    "training_loss": _informs("train_score_"),
    "oob_loss": _informs("oob_scores_"),
    "oob_improvement": _informs("oob_improvement_"),
}
_HISTOGRAM_BOOSTING = _MODEL | {
    "ensemble": _ensemble("sum"),
    "fingerprint": Field("fingerprint_", integer),
    "seed": Field("seed_", count(0)),
    "stops_early": Field("do_early_stopping_", flag),
    "training_score": Field("train_score_", _FLOATS),
    "validation_score": Field("validation_score_", _FLOATS),
    "validation_loss": _informs("validation_loss_"),
}
_MAY_HAVE_LOG_LINK = {"ensemble": _ensemble("sum", link=either(_NO_LINK, exactly("log")))}

_HELD_OUT = Record(
    HeldOut,
    {
        "n_rows": Field("n_rows", _SIZE),
        "rows": Field("rows", _INTEGERS, checks.rows_have_scores, ("n_rows", "scores")),
        "scores": Field("scores", array(np.float64, ndim=2)),
    },
)
_AUTO = _MODEL | {
    "ensemble": _ensemble("sum", derived=_DERIVED),
    "oob_score": _informs("oob_score_"),
    "held_out": Field("held_out_", _HELD_OUT),
}
_INTERVALS = Record(
    Intervals,
    {
        "noise": replace(
            _ensemble("sum", checks.gives_one_number, exactly("log"), _DERIVED), attribute="noise"
        ),
        "band_edges": Field("band_edges", _FLOATS),
        "quantiles": Field(
            "quantiles", array(np.float64, ndim=2), checks.quantiles_of_each_band, ("band_edges",)
        ),
    },
)
_AUTO_NUMBERS = {
    "ensemble": _ensemble("sum", link=either(*map(exactly, get_args(Link))), derived=_DERIVED),
    "loss": _informs("loss_"),
    "intervals": Field("intervals_", _INTERVALS),
}

MODELS = {
    "AutoClassifier": Record(arboleda.AutoClassifier, _AUTO | _CLASSES),
    "AutoRegressor": Record(arboleda.AutoRegressor, _AUTO | _NUMBERS | _AUTO_NUMBERS),
    "DecisionTreeClassifier": Record(arboleda.DecisionTreeClassifier, _TREE | _CLASSES),
    "DecisionTreeRegressor": Record(arboleda.DecisionTreeRegressor, _TREE | _NUMBERS),
    "ExtraTreeClassifier": Record(arboleda.ExtraTreeClassifier, _TREE | _CLASSES),
    "ExtraTreeRegressor": Record(arboleda.ExtraTreeRegressor, _TREE | _NUMBERS),
    "RandomForestClassifier": Record(arboleda.RandomForestClassifier, _FOREST | _CLASSES),
    "RandomForestRegressor": Record(arboleda.RandomForestRegressor, _FOREST | _NUMBERS),
    "ExtraTreesClassifier": Record(arboleda.ExtraTreesClassifier, _FOREST | _CLASSES),
    "ExtraTreesRegressor": Record(arboleda.ExtraTreesRegressor, _FOREST | _NUMBERS),
    "RandomForestQuantileRegressor": Record(
        arboleda.RandomForestQuantileRegressor, _QUANTILE_FOREST | _NUMBERS
    ),
    "BaggingClassifier": Record(arboleda.BaggingClassifier, _BAGGING | _CLASSES),
    "BaggingRegressor": Record(arboleda.BaggingRegressor, _BAGGING | _NUMBERS),
    "AdaBoostClassifier": Record(
        arboleda.AdaBoostClassifier, _ADABOOST | _CLASSES | {"ensemble": _ensemble("vote")}
    ),
    "AdaBoostRegressor": Record(
        arboleda.AdaBoostRegressor, _ADABOOST | _NUMBERS | {"ensemble": _ensemble("median")}
    ),
    "GradientBoostingClassifier": Record(arboleda.GradientBoostingClassifier, _GRADIENT_BOOSTING | _CLASSES),
    "GradientBoostingRegressor": Record(arboleda.GradientBoostingRegressor, _GRADIENT_BOOSTING | _NUMBERS),
    "HistGradientBoostingClassifier": Record(
        arboleda.HistGradientBoostingClassifier, _HISTOGRAM_BOOSTING | _CLASSES
    ),
    "HistGradientBoostingRegressor": Record(
        arboleda.HistGradientBoostingRegressor, _HISTOGRAM_BOOSTING | _NUMBERS | _MAY_HAVE_LOG_LINK
    ),
}
"""Every estimator that a file can hold, and the only ones of ours that `load` builds."""
