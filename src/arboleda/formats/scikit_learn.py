"""A fitted model as the scikit-learn estimator of the same name, for tools that demand one."""

from copy import deepcopy
from itertools import cycle, islice
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import _tree

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.common.constraints import monotonic_by_position
from arboleda.estimators.histogram_boosting import HistGradientBoosting
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.formats.exported_model import ExportedModel
from arboleda.formats.float32 import check_cuts, float32_thresholds
from arboleda.formats.sklearn_decision import with_decision
from arboleda.table.schema import Schema

_FAMILIES = (
    *("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"),
    *("Bagging", "AdaBoost", "GradientBoosting"),
)
SHARED_NAMES = tuple(family + task for family in _FAMILIES for task in ("Classifier", "Regressor"))
"""The estimators that scikit-learn has too."""

_MOST_LEVELS = 255

_COPIED = (
    *("n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_", "max_features_"),
    *("oob_score_", "oob_prediction_", "oob_decision_function_", "oob_scores_", "oob_improvement_"),
    *("estimator_errors_", "n_estimators_", "n_trees_per_iteration_", "train_score_"),
)


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn estimator that predicts as `model` does, on values that float32 tells apart."""
    exported = ExportedModel.of(model, "to_sklearn")
    exported.refuse_quantiles("to_sklearn")
    if isinstance(exported.estimator, HistGradientBoosting):
        raise ValueError(
            f"to_sklearn cannot convert a {type(model).__name__}: scikit-learn has no public way to give "
            "its histogram boosters their trees. Use to_onnx, or save."
        )
    if is_auto(exported.estimator):
        raise ValueError(
            f"to_sklearn cannot convert an {type(model).__name__}: scikit-learn has no such model. "
            "Use to_onnx, or save."
        )
    check_cuts(exported, "to_sklearn", "scikit-learn's trees read float32, so use to_onnx")
    return with_decision(_fitted_twin(exported), exported.ensemble)


def _fitted_twin(exported: ExportedModel) -> Any:
    model = exported.estimator
    twin = _twin_without_trees(model)
    _set_categories(twin, exported)
    if hasattr(model, "tree_"):
        twin.tree_ = _structure(model.tree_, twin)
        return twin
    members = [_member(member, twin) for member in np.ravel(model.estimators_)]
    if exported.ensemble.rule == "sum":
        _set_stages(twin, members, exported)
        return twin
    twin.estimators_, twin.estimator_ = members, clone(members[0]).set_params(random_state=None)
    if exported.ensemble.rule != "mean":
        twin.estimator_weights_ = _votes(exported)
    elif hasattr(model, "estimators_features_"):
        twin.estimators_features_ = list(model.estimators_features_)
    return twin


def _twin_without_trees(model: Any) -> Any:
    """The scikit-learn estimator with the same parameters and plain fitted attributes, but no trees."""
    twin = _unfitted_twin(model, model.schema_)
    for name in _COPIED:
        if hasattr(model, name):
            setattr(twin, name, deepcopy(getattr(model, name)))
    return twin


def _unfitted_twin(model: Any, schema: Schema) -> Any:
    name = next(kind.__name__ for kind in type(model).__mro__ if kind.__name__ in SHARED_NAMES)
    twin = (getattr(sklearn.tree, name, None) or getattr(sklearn.ensemble, name))()
    ours = model.get_params(deep=False)
    shared = {key: ours[key] for key in twin.get_params(deep=False) if key in ours}
    if isinstance(shared.get("estimator"), Estimator):
        shared["estimator"] = _unfitted_twin(shared["estimator"], schema)
    if "monotonic_cst" in shared:
        shared["monotonic_cst"] = monotonic_by_position(shared["monotonic_cst"], schema)
    return clone(twin.set_params(**shared))


def _member(tree: Any, owner: Any) -> Any:
    member = _twin_without_trees(tree)
    # An ensemble checks the names of the columns and encodes them, then hands its trees a bare matrix.
    vars(member).pop("feature_names_in_", None)
    _clear_categories(member)
    if getattr(owner, "is_categorical_", None) is not None:
        member.is_categorical_, member._categorical_counts = owner.is_categorical_, owner._categorical_counts
    member.tree_ = _structure(tree.tree_, member)
    return member


def _clear_categories(twin: Any) -> None:
    if "categorical_features" in twin.get_params(deep=False):
        twin.is_categorical_ = twin._categorical_counts = None
        twin._categorical_encoder = twin._preprocessor = None


def _set_categories(twin: Any, exported: ExportedModel) -> None:
    """Have scikit-learn's own encoder learn the levels, which it sorts as the schema does."""
    _clear_categories(twin)
    if not exported.levels:
        return
    names = {column: exported.quoted_name(column) for column in exported.levels}
    if not hasattr(twin, "is_categorical_"):
        raise ValueError(
            f"to_sklearn cannot represent the categorical columns {', '.join(names.values())}: "
            f"scikit-learn {sklearn.__version__}'s {type(twin).__name__} has none. "
            "Its trees and forests have them from 1.10; to_onnx takes them in every model."
        )
    for column, levels in exported.levels.items():
        if len(levels) > _MOST_LEVELS or len({isinstance(level, str) for level in levels}) > 1:
            raise ValueError(
                f"to_sklearn cannot represent column {names[column]}, with its {len(levels)} levels: "
                f"scikit-learn takes at most {_MOST_LEVELS}, all of them text or all numbers."
            )
    twin.is_categorical_ = np.isin(np.arange(exported.ensemble.n_features), list(exported.levels))
    twin.categorical_features = twin.is_categorical_.copy()
    twin._preprocess_X(_table_of_levels(exported), reset=True)
    # Beside a column of text it keeps numbers as objects, which it then cannot match with a numeric column.
    learned = twin._categorical_encoder.categories_
    learned[:] = [found if isinstance(found[0], str) else np.array(found.tolist()) for found in learned]


def _table_of_levels(exported: ExportedModel) -> Any:
    """A table of the model's columns, in which every level occurs."""
    import polars as pl

    n_rows = max(1, *map(len, exported.levels.values()))
    levels = [exported.levels.get(column) or [np.nan] for column in range(exported.ensemble.n_features)]
    columns = [list(islice(cycle(found), n_rows)) for found in levels]
    if exported.names:
        return pl.DataFrame(dict(zip(exported.names, columns, strict=True)), strict=False)
    return np.array(columns, object if any(isinstance(cells[0], str) for cells in columns) else float).T


def _structure(ours: Any, owner: Any) -> Any:
    nodes = np.zeros(ours.node_count, _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = ours.children_left, ours.children_right
    for name in nodes.dtype.names or ():
        if hasattr(ours, name):
            nodes[name] = getattr(ours, name)
    nodes["threshold"] = float32_thresholds(ours.threshold)
    for node in np.flatnonzero(ours.split_kind == 1):
        is_left = np.zeros(_MOST_LEVELS + 1, np.bool_) | bool(ours.missing_go_to_left[node])
        levels = ours.left_levels(node)
        is_left[: len(levels)] = levels
        nodes["left_cat_bitset"][node] = np.packbits(is_left, bitorder="little").view("<u4")
    arguments = [ours.n_features, ours.n_classes.astype(np.intp), ours.n_outputs]
    if hasattr(owner, "is_categorical_"):
        counts = owner._categorical_counts
        arguments.append(np.full(ours.n_features, -1, np.intp) if counts is None else counts)
    tree = _tree.Tree(*arguments)
    values = np.ascontiguousarray(ours.value)
    tree.__setstate__(
        {"max_depth": ours.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree


def _votes(exported: ExportedModel) -> Any:
    """scikit-learn divides the votes by their total before its softmax, which flattens the probabilities.

    One more weight, which has no tree, brings that total to the divisor that gives ours.
    """
    votes, n_classes = exported.ensemble.tree_weights, exported.ensemble.n_classes
    if n_classes < 2:
        return votes.copy()
    return np.append(votes, n_classes / (n_classes - 1) ** 2 - votes.sum())


def _set_stages(twin: Any, members: list[Any], exported: ExportedModel) -> None:
    ensemble, baseline = exported.ensemble, exported.ensemble.baseline
    # A warm start can give rounds different rates, where scikit-learn has one.
    twin.learning_rate = float(ensemble.tree_weights.max())
    for member, rate in zip(members, ensemble.tree_weights, strict=True):
        if rate != twin.learning_rate:
            member.tree_.value[:] *= rate / twin.learning_rate
    twin.estimators_ = np.array(members, object).reshape(-1, len(baseline))
    twin._loss = twin._get_loss(sample_weight=None)
    if twin.init == "zero" and not baseline.any():
        twin.init_ = "zero"
    elif is_classifier(twin):
        prior, codes = ensemble.probabilities(baseline[None])[0], np.arange(ensemble.n_classes)
        twin.init_ = DummyClassifier().fit(codes[:, None], codes, sample_weight=prior)
    else:
        twin.init_ = DummyRegressor().fit([[0.0]], baseline)
