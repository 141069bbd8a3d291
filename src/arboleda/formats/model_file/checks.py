"""Whether the fields of a model fit each other. Kernels check no bounds, so nothing reaches them unchecked.

`records.py` says which check each field has. By then every value is known to be of its field's type.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.trees import Trees
from arboleda.estimators.common.profile import FAULTS, Profile
from arboleda.formats.model_file.faults import require
from arboleda.methods.bagging import Bag
from arboleda.methods.calibration import Calibration, Threshold
from arboleda.methods.derived import DerivedColumns, Operation
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.sampling import Sampling
from arboleda.table.schema import Schema

_MOST_DRAWS_OF_A_ROW, _FEW_DRAWS = 10, 10**8
"""A kernel repeats the draws and cannot be interrupted, so their number must be of the table's order."""

_RECORDED = {
    *("file", "date", "version", "rows", "ignored", "weight", "group", "time", "no_skill", "importance"),
    *("importance_method", "metric", "score", "baseline", "scoring", "scored_rows", "scores", "baselines"),
}

_BAD_OUTPUTS = "the trees' predictions do not match the model's outputs"
_BAD_DRAWS = "the record of the rows that each tree drew is malformed"
_BAD_LEAF_SAMPLES = "the training targets that the leaves keep are malformed"

# The ensemble


def weight_of_each_tree(weights: Floats, trees: Trees) -> None:
    require(len(weights) == len(trees), "the trees' weights are malformed")
    require(np.isfinite(weights) & (weights >= 0), "a tree's weight is impossible")


def columns_exist(n_features: int, trees: Trees, derived: DerivedColumns | None) -> None:
    n_inputs = n_features + len(derived or ())
    require(trees.nodes["feature"].max() < n_inputs, "a split reads a column that does not exist")
    require(_is_index(trees.order_feature, n_features), "a tree's order of levels does not match the schema")
    if derived is None:
        return
    fault, starts = "a derived column is malformed", derived.table_starts
    lengths = len(derived.firsts), len(derived.seconds), len(derived.factors), len(starts) - 1
    require(set(lengths) == {len(derived)} and _rises(starts, len(derived.tables)), fault)
    require(_is_index(np.append(derived.firsts, derived.seconds), n_features), fault)
    require(_is_index(derived.operations, len(Operation)), fault)
    require(np.diff(starts)[derived.operations == Operation.LOOKUP] > 0, fault)


def link_is_finite(numbers: Floats | float) -> None:
    require(np.isfinite(np.asarray(numbers, np.float64)), "a part of the link is not a number")


def offset_of_each_class(calibration: Calibration, n_classes: int) -> None:
    is_sound = len(calibration.offsets) == n_classes > 0 and calibration.scale > 0 <= calibration.floor
    require(is_sound, "the calibration is malformed")


def has_two_classes(threshold: Threshold, n_classes: int) -> None:
    require(n_classes == 2, "a threshold needs two classes")


def is_one_tree(ensemble: Ensemble) -> None:
    require(len(ensemble) == 1, "a single tree holds several")


# Columns and outputs


def schema_fits_trees(schema: Schema, ensemble: Ensemble) -> None:
    trees, n_features = ensemble.trees, schema.n_features
    require(ensemble.n_features == n_features, "trees and schema differ in columns")
    ordered, fault = trees.order_feature, "a tree's order of levels does not match the schema"
    require(trees.order_size <= np.array([len(levels or ()) for levels in schema.levels])[ordered], fault)
    if schema.has_categories:
        # Each tree has one order for each categorical column that it cuts. A pair of the two is one number.
        orders = np.repeat(np.arange(len(trees)), np.diff(trees.order_starts)) * n_features + ordered
        features = trees.nodes["feature"]
        cuts = np.flatnonzero(np.append(schema.categorical, False)[features.clip(max=n_features)])
        require(np.diff(orders) > 0, fault)
        require(np.isin(trees.tree_of_node[cuts] * n_features + features[cuts], orders), fault)


def record_is_whole(record: dict[str, Any]) -> None:
    require(record.keys() >= _RECORDED, "the record of its training lacks a field")


def profile_fits_schema(profile: Profile, schema: Schema) -> None:
    n_columns = schema.n_features
    require(
        profile.usual_range.shape == profile.bounds.shape == (2, n_columns)
        and profile.hits.shape == profile.trials.shape == (len(FAULTS), n_columns)
        and len(profile.has_zeros) == n_columns,
        "the summary of the columns is malformed",
    )


def outputs_fit_trees(n_outputs: int, ensemble: Ensemble) -> None:
    _outputs(ensemble, n_outputs, n_classes=0, n_scores=n_outputs)


def classes_fit_trees(classes: Any, n_outputs: int, ensemble: Ensemble) -> None:
    """`classes` is one array, or a list of them if there are several outputs."""
    require((type(classes) is list) == (n_outputs > 1), _BAD_OUTPUTS)
    counts = [len(classes)] if n_outputs == 1 else list(map(len, classes))
    require(len(counts) == n_outputs and min(counts) > 0, _BAD_OUTPUTS)
    n_classes = counts[0] if n_outputs == 1 else 0
    _outputs(ensemble, n_outputs, n_classes, n_scores=1 if n_classes == 2 else sum(counts))


def _outputs(ensemble: Ensemble, n_outputs: int, n_classes: int, n_scores: int) -> None:
    """Every leaf gives all the scores, but in a sum each score may have trees of its own."""
    is_sum = ensemble.rule == "sum"
    width, per_round = (1, n_scores) if is_sum and ensemble.trees.width == 1 else (n_scores, 1)
    require(n_outputs == 1 or ensemble.rule == "mean", _BAD_OUTPUTS)
    require(ensemble.n_classes == n_classes and ensemble.trees.width == width, _BAD_OUTPUTS)
    require(
        len(ensemble.baseline) == (n_scores if is_sum else 1) and len(ensemble) % per_round == 0, _BAD_OUTPUTS
    )


def gives_one_number(ensemble: Ensemble) -> None:
    outputs_fit_trees(1, ensemble)


# The default model's held-out rows and intervals


def rows_have_scores(rows: NDArray[Any], n_rows: int, scores: Floats) -> None:
    require(len(rows) == len(scores) and _is_index(rows, n_rows), "the held-out scores are malformed")


def quantiles_of_each_band(quantiles: Floats, band_edges: Floats) -> None:
    require(len(quantiles) == len(band_edges) + 1 and quantiles.size > 0, "the intervals are malformed")


# The draws of a bag


def draws_are_few(n_draws: int, n_units: int, with_replacement: bool) -> None:
    most = max(_MOST_DRAWS_OF_A_ROW * int(n_units), _FEW_DRAWS) if with_replacement else n_units
    require(n_draws <= most, f"a tree draws more than {most} rows")


def weight_of_each_row(weights: Floats, n_rows: int) -> None:
    require(len(weights) == n_rows, _BAD_DRAWS)
    require(np.isfinite(weights) & (weights >= 0), _BAD_DRAWS)


def alias_of_each_unit(alias: Longs, keep: Floats, n_units: int) -> None:
    require(len(alias) == len(keep) and len(keep) in (0, n_units), _BAD_DRAWS)
    require(_is_index(alias, n_units), _BAD_DRAWS)


def unit_of_each_row(rows: Sampling) -> None:
    if rows.unit_of_row is None:
        require(rows.n_units == rows.n_rows, _BAD_DRAWS)
    else:
        require(rows.n_units <= rows.n_rows == len(rows.unit_of_row), _BAD_DRAWS)
        require(_is_index(rows.unit_of_row, int(rows.n_units) + 1), _BAD_DRAWS)


def bag_fits_trees(bag: Bag, ensemble: Ensemble) -> None:
    trees, n_rows = ensemble.trees, bag.rows.n_rows
    require(len(bag.seeds) == len(ensemble), _BAD_DRAWS)
    require(trees.n_rows[trees.node_starts[:-1]] <= n_rows, _BAD_DRAWS)
    if (codes := bag.rows.balanced_classes) is not None:
        require(codes.shape[1] == n_rows and codes.max() <= trees.width, _BAD_DRAWS)
    if bag.columns is not None:
        require(bag.columns.n_draws <= bag.columns.n_columns == ensemble.n_features, _BAD_DRAWS)


def members_read_own_columns(member_columns: list[Ints | None], ensemble: Ensemble) -> None:
    """A member of a bag is given only the columns that it drew, so it must read no other."""
    fault = "the record of the columns that each tree drew is malformed"
    require(len(member_columns) == len(ensemble), fault)
    for index, columns in enumerate(member_columns):
        if columns is not None:
            tree = ensemble.trees[index]
            read = np.append(tree.nodes["feature"][~tree.is_leaf], tree.order_feature)
            require(len(columns) > 0 and _rises(columns, ensemble.n_features - 1), fault)
            require(np.isin(read, columns), fault)


# The training targets in a quantile forest's leaves


def target_of_each_row(targets: Floats, bag: Bag, ensemble: Ensemble) -> None:
    require(targets.shape == (bag.rows.n_rows, ensemble.trees.width), _BAD_LEAF_SAMPLES)


def start_of_each_node(starts: NDArray[Any], rows: NDArray[Any], ensemble: Ensemble) -> None:
    require(len(starts) == len(ensemble.trees.nodes) + 1 and _rises(starts, len(rows)), _BAD_LEAF_SAMPLES)


def rows_exist(rows: NDArray[Any], bag: Bag) -> None:
    require(_is_index(rows, bag.rows.n_rows), _BAD_LEAF_SAMPLES)


def leaves_exist(leaves: NDArray[Any], rows: NDArray[Any], ensemble: Ensemble) -> None:
    """Each row's leaf in each tree, or -1."""
    require(leaves.shape == (len(rows), len(ensemble)), _BAD_LEAF_SAMPLES)
    require((leaves >= -1) & (leaves < np.diff(ensemble.trees.node_starts)), _BAD_LEAF_SAMPLES)


def _is_index(numbers: NDArray[Any], size: int) -> bool:
    return bool(((numbers >= 0) & (numbers < size)).all())


def _rises(numbers: NDArray[Any], most: int) -> bool:
    """Whether they are in order, and from 0 to `most`."""
    return bool(numbers[0] >= 0 and numbers[-1] <= most and (numbers[:-1] <= numbers[1:]).all())
