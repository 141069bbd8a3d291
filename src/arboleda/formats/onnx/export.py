"""A fitted model as an ONNX graph: read the columns, walk the trees, combine them, name the class."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from arboleda.engine.leaves import leaf_values
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.trees import Trees
from arboleda.formats.exported_model import ExportedModel
from arboleda.formats.float32 import check_cuts, cuts_on_numbers, float32_thresholds
from arboleda.formats.onnx.derived_columns import append_derived
from arboleda.formats.onnx.graph import Graph
from arboleda.formats.onnx.tree_operators import Terms, least_bytes, tree_ensemble, tree_ensemble_regressor
from arboleda.methods.calibration import Threshold
from arboleda.methods.derived import DATE_PARTS, Operation
from arboleda.methods.ensemble import Ensemble


def to_onnx(model: Any, *, dtype: DTypeLike = np.float64) -> Any:
    """The model as an `onnx.ModelProto`, which takes numbers of `dtype`, float64 or float32.

    Its input is the matrix "X" or, if a column holds text, one (rows, 1) input for each column, by name.
    Its outputs are "label" and "probabilities", or "prediction". It runs on ONNX Runtime 1.21 or later.
    """
    exported = ExportedModel.of(model, "to_onnx")
    exported.refuse_quantiles("to_onnx")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}.")
    graph, ensemble = Graph(), exported.ensemble
    graph.check_room(least_bytes(ensemble.trees))
    if np.dtype(dtype) == np.float32:
        exported = _for_float32(exported)
    numbers, codes = _read_columns(graph, exported, dtype)
    if ensemble.derived is not None:
        numbers = append_derived(graph, ensemble.derived, numbers, codes)
    X, features = _add_positions(graph, exported, numbers, codes)
    scores = _scores(graph, exported, X, features)
    if ensemble.link != "identity":
        scores = graph.apply("Exp", scores) if ensemble.link == "log" else graph.apply("Max", scores, 0.0)
    if exported.classes:
        _output_classes(graph, exported, scores)
    elif ensemble.trees.width == 1:
        graph.output("prediction", graph.apply("Reshape", scores, [-1]), np.float64, [])
    else:
        graph.output("prediction", scores, np.float64, [ensemble.trees.width])
    metadata = {"feature_names": exported.names, "classes": [_labels(c).tolist() for c in exported.classes]}
    return graph.finish(type(model).__name__, {k: json.dumps(v) for k, v in metadata.items() if v})


def _for_float32(exported: ExportedModel) -> ExportedModel:
    check_cuts(exported, "to_onnx", "Use dtype=float64")
    trees, derived = exported.ensemble.trees, exported.ensemble.derived
    if dates := derived and derived.columns_read_by(*DATE_PARTS):
        raise ValueError(
            f"to_onnx cannot represent column {exported.quoted_name(min(dates))}: float32 rounds a date by "
            "minutes, which would change its weekday or hour. Use dtype=float64."
        )
    nodes, on_numbers = trees.nodes.copy(), cuts_on_numbers(exported.ensemble)
    nodes["threshold"][on_numbers] = float32_thresholds(nodes["threshold"][on_numbers])
    return replace(exported, ensemble=replace(exported.ensemble, trees=replace(trees, nodes=nodes)))


def _read_columns(graph: Graph, exported: ExportedModel, dtype: DTypeLike) -> tuple[str, dict[int, str]]:
    """All columns as doubles, and the codes of those categorical ones that a tree cuts."""
    n_features = exported.ensemble.n_features
    texts = {column for column, levels in exported.levels.items() if any(isinstance(v, str) for v in levels)}
    is_cut, derived = set(exported.ensemble.trees.order_feature.tolist()), exported.ensemble.derived
    is_cut |= derived.columns_read_by(Operation.LOOKUP) if derived else set()

    def as_doubles(value: str) -> str:
        return value if np.dtype(dtype) == np.float64 else graph.cast(value, np.float64)

    if not texts:
        X = as_doubles(graph.input("X", dtype, n_features))
        cells = {column: graph.apply("Gather", X, [column], axis=1) for column in sorted(is_cut)}
        return X, {column: _codes(graph, exported, column, cell, dtype) for column, cell in cells.items()}
    names = exported.names or [f"x{column}" for column in range(n_features)]
    if "" in names:
        raise ValueError("to_onnx cannot represent a column whose name is empty.")
    inputs = [graph.input(name, object if column in texts else dtype, 1) for column, name in enumerate(names)]
    inputs = [value if column in texts else as_doubles(value) for column, value in enumerate(inputs)]
    codes = {
        c: _codes(graph, exported, c, inputs[c], object if c in texts else dtype)
        for c in sorted(is_cut | texts)
    }
    columns = [graph.cast(codes[c], np.float64) if c in texts else value for c, value in enumerate(inputs)]
    return graph.apply("Concat", *columns, axis=1), codes


def _codes(graph: Graph, exported: ExportedModel, column: int, cells: str, dtype: DTypeLike) -> str:
    """Each cell's code; -1 if it is not a level."""
    keys = _keys(exported, column, np.dtype(dtype))
    return graph.apply(
        "LabelEncoder",
        cells,
        keys_tensor=keys,
        values_tensor=np.arange(len(keys), dtype=np.int64),
        default_tensor=np.array([-1], np.int64),
    )


def _keys(exported: ExportedModel, column: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A column's levels as they arrive through an input of this type: text, or doubles rounded to it."""
    levels = exported.levels[column]
    refusal = f"to_onnx cannot represent column {exported.quoted_name(column)}"
    if dtype.kind == "O":
        keys = np.array([str(level) for level in levels], object)
    else:
        with np.errstate(over="ignore"):
            keys = np.array(levels, np.float64).astype(dtype).astype(np.float64)
        # A whole number that is rounded becomes another code, which may well be in use.
        for level, key in zip(levels, keys.tolist(), strict=True):
            if dtype == np.float32 and level % 1 == 0 and level != key:
                raise ValueError(f"{refusal}: float32 cannot hold its level {level}. Use dtype=float64.")
    if len(set(keys)) < len(keys):
        raise ValueError(
            f"{refusal}: two of its levels are the same as {'text' if dtype.kind == 'O' else dtype}."
        )
    return keys


def _add_positions(
    graph: Graph, exported: ExportedModel, numbers: str, codes: dict[int, str]
) -> tuple[str, Longs]:
    """Append a column for each order that the trees give to levels, and say which column each node reads.

    Every split is then a comparison, and the graph grows with the levels, not with the splits on them.
    """
    trees = exported.ensemble.trees
    features, blocks, width = np.maximum(trees.nodes["feature"], 0).astype(np.int64), [numbers], 0
    if not len(trees.order_feature):
        return numbers, features
    orders, tree_of_node = [trees.orders(tree) for tree in range(len(trees))], trees.tree_of_node
    for column in np.unique(trees.order_feature).tolist():
        n_codes, cuts = len(exported.levels[column]) + 1, trees.nodes["feature"] == column
        distinct, which = _distinct_orders([by_column.get(column) for by_column in orders])
        features[cuts] = exported.ensemble.n_inputs + width + which[tree_of_node[cuts]]
        graph.check_room(n_codes * len(distinct) * np.float64().itemsize)
        table = np.full((n_codes, len(distinct)), np.nan)
        for positions, order in zip(table.T, distinct, strict=True):
            positions[: len(order)] = np.where(order > 0, order, np.nan)
        blocks.append(graph.apply("Gather", table, graph.apply("Reshape", codes[column], [-1])))
        width += len(distinct)
    return graph.apply("Concat", *blocks, axis=1), features


def _distinct_orders(orders: list[Ints | None]) -> tuple[list[Ints], Longs]:
    """The different orders, and the place of each tree's among them. A tree with none gets any place."""
    distinct: list[Ints] = []
    places: dict[bytes, int] = {}
    which = np.zeros(len(orders), np.int64)
    for tree, order in enumerate(orders):
        if order is not None:
            which[tree] = places.setdefault(order.tobytes(), len(distinct))
            if which[tree] == len(distinct):
                distinct.append(order)
    return distinct, which


def _scores(graph: Graph, exported: ExportedModel, X: str, features: Longs) -> str:
    """As `Ensemble.scores`."""
    ensemble = exported.ensemble
    trees, weights = ensemble.scoring_trees, ensemble.tree_weights
    leaves, values = np.flatnonzero(trees.is_leaf), leaf_values(trees)
    tree = trees.tree_of_node[leaves]

    def walk(terms: Terms) -> str:
        if np.array_equal(terms.leaves, leaves):
            return graph.apply("TreeEnsemble", X, **tree_ensemble(trees, features, terms))
        attributes = tree_ensemble_regressor(trees, features, terms)
        return graph.cast(graph.apply("TreeEnsembleRegressor", X, **attributes), np.float64)

    if ensemble.rule == "median":
        return _weighted_median(graph, walk(Terms(leaves, tree, values[:, 0], len(trees))), weights)
    amounts = values * weights[tree, None]
    if trees.width > 1 and not exported.classes:
        # Several numbers for a leaf would be rounded to float32, so the trees only say which leaf it is.
        reached = walk(Terms(leaves, tree, np.arange(len(leaves), dtype=np.float64), len(trees)))
        looked_up = graph.apply("Gather", amounts, graph.cast(reached, np.int64))
        sums = graph.apply("ReduceSum", looked_up, [1], keepdims=0)
    else:
        sums = walk(_terms(ensemble, trees, leaves, tree, amounts))
    if ensemble.rule == "mean":
        return graph.apply("Div", sums, weights.sum())
    return graph.apply("Add", sums, ensemble.baseline) if ensemble.rule == "sum" else sums


def _terms(ensemble: Ensemble, trees: Trees, leaves: Longs, tree: Longs, amounts: Floats) -> Terms:
    leaf, column = np.nonzero((amounts != 0) | (trees.width == 1))
    n_columns = trees.width * ensemble.trees_per_round
    return Terms(leaves[leaf], column + ensemble.tree_columns[tree[leaf]], amounts[leaf, column], n_columns)


def _weighted_median(graph: Graph, predictions: str, weights: Floats) -> str:
    ordered, order = graph.sort_rows(predictions, len(weights))
    reached = graph.apply("CumSum", graph.apply("Gather", weights, order), np.int64(1))
    half = graph.apply("Div", graph.apply("Gather", reached, [-1], axis=1), 2.0)
    n_below = graph.apply("ReduceSum", graph.cast(graph.apply("Less", reached, half), np.int64), [1])
    return graph.apply("GatherElements", ordered, n_below, axis=1)


def _output_classes(graph: Graph, exported: ExportedModel, scores: str) -> None:
    """As `Ensemble.probabilities` and `Ensemble.decide`. Several outputs are numbered from 0."""
    ensemble, is_mean = exported.ensemble, exported.ensemble.rule == "mean"
    if ensemble.n_classes == 2:
        first = graph.apply("Sub", 1.0, scores) if is_mean else graph.apply("Mul", scores, 0.0)
        scores = graph.apply("Concat", first, scores, axis=1)
    for output, (classes, span) in enumerate(zip(exported.classes, exported.class_spans(), strict=True)):
        suffix, own, labels = "", scores, _labels(classes)
        if len(exported.classes) > 1:
            suffix, own = f"_{output}", graph.apply("Slice", scores, [span.start], [span.stop], [1])
        shares = own if is_mean else graph.apply("Mul", own, ensemble.link_scale)
        if (calibration := ensemble.calibration) is not None:
            logs = shares
            if is_mean:
                logs = graph.apply("Log", graph.apply("Add", shares, np.float64(calibration.floor)))
            own = graph.apply(
                "Add", graph.apply("Mul", logs, np.float64(calibration.scale)), calibration.offsets
            )
            shares = graph.apply("Softmax", own)
        elif not is_mean:
            shares = graph.apply("Softmax", shares)
        codes = _chosen_classes(graph, own, shares, ensemble.threshold)
        graph.output(f"label{suffix}", graph.apply("Gather", labels, codes), labels.dtype, [])
        graph.output(f"probabilities{suffix}", shares, np.float64, [len(classes)])


def _chosen_classes(graph: Graph, scores: str, probabilities: str, threshold: Threshold | None) -> str:
    if threshold is None:
        return graph.apply("ArgMax", scores, axis=1, keepdims=0)
    own = graph.apply("Gather", probabilities, np.int64(threshold.positive), axis=1)
    compare = "GreaterOrEqual" if threshold.positive == 1 else "Less"
    return graph.cast(graph.apply(compare, own, np.float64(threshold.probability)), np.int64)


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind not in "biufUO":
        raise ValueError(f"to_onnx cannot represent classes of type {classes.dtype}.")
    labels = np.array(classes.tolist())
    return np.array(classes.tolist(), object) if labels.dtype.kind == "U" else labels
