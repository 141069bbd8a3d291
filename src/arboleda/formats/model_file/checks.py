"""Whether the parts of a model fit each other. Kernels check no bounds, so nothing reaches them unchecked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from arboleda.engine.trees import Trees
from arboleda.estimators.tree import Tree
from arboleda.formats.model_file.tensors import require
from arboleda.methods.bagging import Bag
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.sampling import ColumnSampling, Sampling
from arboleda.table.schema import Schema

_MOST_ROWS = 2**31 - 1
_MOST_DRAWS_OF_A_ROW, _FEW_DRAWS = 10, 10**8
"""A kernel repeats the draws and cannot be interrupted, so their number must be of the table's order."""


def check_model(model: Any) -> None:
    require(type(vars(model).get("ensemble_")) is Ensemble, "it holds no fitted trees")
    require(type(model.ensemble_.trees) is Trees, "it holds no fitted trees")
    require(not {"learners_", "start_"} & vars(model).keys(), "it holds more than trees")
    require(type(model.schema_) is Schema, "it has no schema")
    _check_columns(model.ensemble_, model.schema_)
    _check_outputs(model)
    if getattr(model, "bag_", None) is not None:
        _check_bag(model.bag_, model.ensemble_)
    if "templates_" in vars(model):
        _check_templates(model.templates_)
    if hasattr(model, "bootstrap_features"):
        _check_member_columns(model.member_columns_, model.ensemble_)
    if hasattr(model, "predict_interval"):
        _check_leaf_samples(model)


def _check_columns(ensemble: Ensemble, schema: Schema) -> None:
    trees, n_features = ensemble.trees, schema.n_features
    require(_is_count(ensemble.n_features, n_features, n_features), "trees and schema differ in columns")
    require(trees.nodes["feature"].max() < n_features, "a split reads a column that does not exist")
    ordered, fault = trees.order_feature, "a tree's order of levels does not match the schema"
    require((ordered >= 0) & (ordered < n_features), fault)
    require(trees.order_size <= np.array([len(levels or ()) for levels in schema.levels])[ordered], fault)
    if schema.has_categories:
        orders = np.repeat(np.arange(len(trees)), np.diff(trees.order_starts)) * n_features + ordered
        features = trees.nodes["feature"]
        cuts = np.flatnonzero(np.append(schema.categorical, False)[features])
        require(np.diff(orders) > 0, fault)
        require(np.isin(trees.tree_of_node[cuts] * n_features + features[cuts], orders), fault)


def _check_outputs(model: Any) -> None:
    ensemble, fault = model.ensemble_, "the trees' predictions do not match the model's outputs"
    name, is_about_classes = type(model).__name__, is_classifier(model)
    boosted_by_votes = "vote" if is_about_classes else "median"
    rule = "sum" if name.startswith("Gradient") else boosted_by_votes if name.startswith("Ada") else "mean"
    require(type(ensemble.rule) is str and ensemble.rule == rule, "the trees are combined by the wrong rule")
    require(_is_count(model.n_outputs_, 1, _MOST_ROWS if rule == "mean" else 1), fault)
    n_classes, n_columns = 0, model.n_outputs_
    if is_about_classes:
        classes = [model.classes_] if model.n_outputs_ == 1 else model.classes_
        require(type(classes) is list and len(classes) == model.n_outputs_, fault)
        require(
            [type(labels) is np.ndarray and labels.ndim == 1 and labels.size > 0 for labels in classes], fault
        )
        n_classes = len(classes[0]) if len(classes) == 1 else 0
        n_columns = 1 if n_classes == 2 else sum(map(len, classes))
    width, per_round = (1, n_columns) if rule == "sum" else (n_columns, 1)
    require(_is_count(ensemble.n_classes, n_classes, n_classes) and ensemble.trees.width == width, fault)
    require(_is_array(ensemble.baseline, np.float64, per_round) and len(ensemble) % per_round == 0, fault)
    require(_is_array(ensemble.tree_weights, np.float64, len(ensemble)), "the trees' weights are malformed")
    require(np.isfinite([*ensemble.baseline, float(ensemble.link_scale)]), "the baseline is not a number")
    require((ensemble.tree_weights >= 0) & (ensemble.tree_weights < np.inf), "a tree's weight is impossible")
    require(len(ensemble) == 1 or hasattr(model, "n_estimators"), "a single tree holds several")


def _check_bag(bag: Bag, ensemble: Ensemble) -> None:
    fault = "the record of the rows that each tree drew is malformed"
    require(type(bag) is Bag and type(bag.rows) is Sampling, fault)
    require(_is_array(bag.seeds, np.int64, len(ensemble)), fault)
    rows, columns = bag.rows, bag.columns
    require(_is_count(rows.n_rows, 1, _MOST_ROWS) and _is_count(rows.n_units, 1, rows.n_rows), fault)
    require(ensemble.trees.n_rows[ensemble.trees.node_starts[:-1]] <= rows.n_rows, fault)
    most_draws = (
        max(_MOST_DRAWS_OF_A_ROW * rows.n_units, _FEW_DRAWS) if rows.with_replacement else rows.n_units
    )
    require(_is_count(rows.n_draws, 1, most_draws), f"a tree draws more than {most_draws} rows")
    n_aliases = rows.n_units if len(rows.keep) else 0
    require(_is_array(rows.keep, np.float64, n_aliases) and _is_array(rows.alias, np.int64, n_aliases), fault)
    require((rows.alias >= 0) & (rows.alias < rows.n_units), fault)
    if rows.unit_of_row is None:
        require(rows.n_units == rows.n_rows, fault)
    else:
        require(_is_array(rows.unit_of_row, np.integer, rows.n_rows), fault)
        require((rows.unit_of_row >= 0) & (rows.unit_of_row <= rows.n_units), fault)
    if rows.draw_weights is not None:
        require(_is_array(rows.draw_weights, np.float64, rows.n_rows), fault)
        require(np.isfinite(rows.draw_weights) & (rows.draw_weights >= 0), fault)
    if (classes := rows.balanced_classes) is not None:
        require(type(classes) is np.ndarray and classes.dtype == np.int32, fault)
        require(classes.shape[1:] == (rows.n_rows,) and classes.max() <= max(ensemble.trees.width, 1), fault)
    if columns is not None:
        n_features = ensemble.n_features
        require(
            type(columns) is ColumnSampling and _is_count(columns.n_columns, n_features, n_features), fault
        )
        require(_is_count(columns.n_draws, 1, n_features), fault)


def _check_templates(templates: list[Any]) -> None:
    is_sound = [type(first) is int and isinstance(tree, Tree) for first, tree in templates]
    require(is_sound, "the record of the trees' parameters is malformed")


def _check_member_columns(member_columns: list[Any], ensemble: Ensemble) -> None:
    """A member of a bag is given only the columns that it drew, so it must read no other."""
    fault = "the record of the columns that each tree drew is malformed"
    require(type(member_columns) is list and len(member_columns) == len(ensemble), fault)
    for index, columns in enumerate(member_columns):
        if columns is not None:
            tree = ensemble.trees[index]
            require(_is_array(columns, np.int32, len(columns)) and len(columns) > 0, fault)
            require(_rises(columns, 0, ensemble.n_features - 1), fault)
            require(
                np.isin(np.append(tree.nodes["feature"][~tree.is_leaf], tree.order_feature), columns), fault
            )


def _check_leaf_samples(model: Any) -> None:
    trees, fault = model.ensemble_.trees, "the training targets that the leaves keep are malformed"
    n_rows, starts, kept = model.bag_.rows.n_rows, model.leaf_starts_, model.leaf_rows_
    require(_is_array(model.y_train_, np.float64, n_rows, trees.width), fault)
    require(_is_array(starts, np.integer, len(trees.nodes) + 1) and _rises(starts, 0, len(kept)), fault)
    for rows in (kept, model.calibration_rows_):
        require(_is_array(rows, np.integer, len(rows)) and ((rows >= 0) & (rows < n_rows)).all(), fault)
    leaves = model.calibration_leaves_
    require(_is_array(leaves, np.integer, len(model.calibration_rows_), len(trees)), fault)
    require((leaves >= -1) & (leaves < np.diff(trees.node_starts)), fault)


def _rises(numbers: NDArray[Any], least: int, most: int) -> bool:
    return bool(least <= numbers[0] and numbers[-1] <= most and (numbers[:-1] <= numbers[1:]).all())


def _is_count(value: Any, least: int, most: int) -> bool:
    return (
        isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(least <= value <= most)
    )


def _is_array(value: Any, kind: Any, *shape: int) -> bool:
    return type(value) is np.ndarray and np.issubdtype(value.dtype, kind) and value.shape == shape
