import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import arboleda
from arboleda.formats.onnx import graph
from tests.formats.cases import (
    SEVERAL_OUTPUTS,
    TASKS,
    answers,
    assert_same_answers,
    beside_thresholds,
    fitted,
    new_rows,
    table,
)
from tests.formats.onnx.runtime import run


def operators(model):
    return {node.op_type: node for node in arboleda.to_onnx(model).graph.node}


@pytest.mark.parametrize("kind", ["missing", "mixed"])
@pytest.mark.parametrize(("name", "target"), TASKS + SEVERAL_OUTPUTS)
def test_onnx_runtime_predicts_as_the_model_does(name, target, kind):
    model, X = fitted(name, target, kind), new_rows(kind)
    rtol = 1e-7 if "TreeEnsembleRegressor" in operators(model) else 1e-12
    assert_same_answers(run(model, X), answers(model, X), rtol)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("name", "target", "leaf"), [("RandomForestRegressor", "number", 1), ("ExtraTreesClassifier", "three", 9)]
)
def test_values_beside_thresholds_and_infinities_go_the_same_way(name, target, leaf, dtype):
    model = fitted(name, target, "plain", min_samples_leaf=leaf)
    X = np.concatenate([beside_thresholds(model, dtype), np.full((2, 4), [[np.inf], [-np.inf]], dtype)])
    assert_same_answers(run(model, X, dtype), answers(model, X), 1e-7)


def test_a_forest_that_learned_to_send_nan_left():
    X, y = np.repeat([[0], [np.nan], [1], [2], [3]], 8, axis=0), np.repeat([1, 1, 0, 0, 0], 8)
    model = arboleda.RandomForestClassifier(5, random_state=0).fit(X, y)
    assert run(model, X)[0].tolist() == y.tolist()


def test_precision_beyond_float32_survives():
    X = 1.7e9 + np.arange(60.0)[:, None]
    y = np.column_stack([X[:, 0], X[:, 0] >= 1.7e9 + 30])
    assert run(arboleda.DecisionTreeRegressor().fit(X, y), X)[0].tolist() == y.tolist()


@pytest.mark.parametrize("y", [[2.5, 2.5, 2.5], ["a", "a", "a"], ["a", "b", "b"], ["a", "b", "c"]])
def test_trees_that_are_one_leaf(y):
    X = np.zeros((3, 1))
    kind = arboleda.RandomForestRegressor if y[0] == 2.5 else arboleda.RandomForestClassifier
    model = kind(3, bootstrap=False).fit(X, y)
    assert_same_answers(run(model, X), answers(model, X), 1e-7)


def test_numbered_categories_stay_in_one_matrix():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(300, size=3000) * 1.5, rng.normal(size=3000)])
    model = arboleda.RandomForestRegressor(4, categorical_features=[0]).fit(X, X[:, 0] % 2 + X[:, 1])
    X[::5, 0], X[::7, 0] = np.nan, 0.25
    assert_same_answers(run(model, X), answers(model, X))


def test_a_column_may_have_the_name_of_an_output():
    X = pd.DataFrame({"label": ["a", "b"], "constant": [0.0, 0.0]})
    assert run(arboleda.DecisionTreeClassifier().fit(X, ["no", "yes"]), X)[0].tolist() == ["no", "yes"]


@pytest.mark.parametrize("leaf", [1, 9])
def test_each_tree_appears_once_with_double_thresholds(leaf):
    model = fitted("RandomForestClassifier", "three", "plain", min_samples_leaf=leaf)
    [walker] = [node for name, node in operators(model).items() if name.startswith("TreeEnsemble")]
    [thresholds] = [a.t for a in walker.attribute if a.name in ("nodes_splits", "nodes_values_as_tensor")]
    assert thresholds.data_type == onnx.TensorProto.DOUBLE
    assert thresholds.dims[0] <= len(model.ensemble_.trees.nodes)


def test_what_onnx_cannot_represent_is_refused_by_name():
    X, targets = table("plain")
    with pytest.raises(ValueError, match="KNeighborsRegressor"):
        arboleda.to_onnx(arboleda.BaggingRegressor(KNeighborsRegressor(), 2).fit(X, targets["number"]))
    ids = pd.DataFrame({"id": pd.Categorical([2**60, 2**60 + 1])})
    with pytest.raises(ValueError, match="column 'id'"):
        arboleda.to_onnx(arboleda.DecisionTreeRegressor().fit(ids, [0, 1]))


@pytest.mark.parametrize(
    ("target", "leaf", "n_levels"),
    [("number", 1, 3), ("three", 4, 3), ("numbers", 1, 3), ("number", 300, 1500)],
)
def test_a_model_is_refused_just_where_it_passes_the_size_limit(target, leaf, n_levels, monkeypatch):
    X, targets = table("mixed", 3000)
    X["town"] = [f"town {row % n_levels}" for row in range(3000)]
    kind = arboleda.RandomForestClassifier if target == "three" else arboleda.RandomForestRegressor
    model = kind(20, min_samples_leaf=leaf, random_state=0).fit(X, targets[target])
    size = arboleda.to_onnx(model).ByteSize()
    monkeypatch.setattr(graph, "MOST_BYTES", size + 20_000)
    assert arboleda.to_onnx(model).ByteSize() == size
    monkeypatch.setattr(graph, "MOST_BYTES", size - 1)
    with pytest.raises(ValueError, match="limit of 2 GB"):
        arboleda.to_onnx(model)
