"""Files that were altered and then given a matching checksum."""

import copy
import json
from functools import reduce

import numpy as np
import pytest
import safetensors.numpy

import arboleda
from arboleda.formats.model_file.container import checksum
from arboleda.formats.model_file.description import Writer
from arboleda.formats.model_file.migrations import VERSION
from arboleda.formats.model_file.saving import DESCRIPTION
from arboleda.formats.model_file.tensors import Tensors
from tests.formats.cases import answers, fitted, new_rows, table

TREES = "fitted.ensemble.trees."
ENSEMBLE = "fitted.ensemble."
ROWS = "fitted.bag.rows."


@pytest.fixture(scope="module")
def stored():
    X, targets = table("mixed")
    model = arboleda.RandomForestClassifier(3, min_samples_leaf=5, random_state=0)
    model.fit(X, targets["three"], sample_weight=np.arange(len(X)) % 5)
    tensors = Tensors()
    return json.loads(json.dumps(Writer(tensors).put_estimator(model))), tensors.by_name


def load_altered(stored, where, change, path):
    """Give the value at `where` to `change`, or replace it by `change`, and load the result."""
    description, tensors = copy.deepcopy(stored[0]), Tensors(dict(stored[1]))
    *parents, key = where.split(".")
    holder = reduce(dict.__getitem__, parents, description)
    if callable(change):
        form = holder[key].get("numbers", holder[key])
        altered = tensors.put(change(Tensors(dict(stored[1])).take(form).copy()))
        form.clear()
        form.update(altered)
    else:
        holder[key] = change
    tensors.by_name[DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    header = {"format": "arboleda", "version": str(VERSION)}
    safetensors.numpy.save_file(tensors.by_name, path, header | {"sha256": checksum(header, tensors.by_name)})
    return arboleda.load(path)


def put(value, place=0):
    def change(array):
        array.flat[place] = value
        return array

    return change


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        (TREES + "jump", put(0), "outside its tree"),
        (TREES + "jump", put(-1, 1), "outside its tree"),
        (TREES + "jump", put(10**6), "outside its tree"),
        (TREES + "jump", put(2), "do not form trees"),
        (TREES + "jump", lambda jumps: jumps[1:], "number of splits"),
        (TREES + "feature", put(6), "column that does not exist"),
        (TREES + "feature", put(-1), "column that does not exist"),
        (TREES + "feature", lambda features: features + 0.5, "feature is malformed"),
        (TREES + "threshold", put(np.nan), "threshold is not a number"),
        (TREES + "leaf_value", put(-4), "prediction that does not exist"),
        (TREES + "leaf_value", put(1e4), "prediction that does not exist"),
        (TREES + "leaf_value", put(np.nan), "not a number"),
        (TREES + "leaf_weight", put(np.nan), "impossible weight"),
        (TREES + "vectors", lambda vectors: np.tile(vectors, 2), "outputs"),
        (TREES + "node_counts", lambda counts: counts + np.array([-1, 1, 0]), "do not form trees"),
        (TREES + "vector_counts", put(2**62), "do not add up"),
        (TREES + "order_feature", put(6), "order of levels"),
        (TREES + "order_feature", put(0), "order of levels"),
        (TREES + "order_size", put(1000), "do not add up"),
        (TREES + "positions", put(99), "impossible position"),
        (ENSEMBLE + "n_features", 2, "column that does not exist"),
        (ENSEMBLE + "n_features", 7, "differ in columns"),
        (ENSEMBLE + "n_classes", 2, "outputs"),
        (ENSEMBLE + "rule", "median", "ensemble.rule is malformed"),
        (ENSEMBLE + "tree_weights", lambda weights: weights[1:], "weights are malformed"),
        (ENSEMBLE + "baseline", lambda baseline: np.zeros(3), "outputs"),
        (ROWS + "alias", put(10**6), "each tree drew"),
        (ROWS + "keep", lambda keep: keep[1:], "each tree drew"),
        (ROWS + "unit_of_row", put(-1), "each tree drew"),
        (ROWS + "n_draws", 10**15, "draws more than"),
        (ROWS + "n_rows", 7, "each tree drew"),
        ("fitted.bag.seeds", lambda seeds: seeds[1:], "each tree drew"),
        ("fitted.bag.seeds", lambda seeds: seeds / 2, "bag.seeds is malformed"),
        ("fitted.ensemble", None, "ensemble is malformed"),
        ("fitted.templates", [[0, "tree"]], "templates is malformed"),
        ("fitted.leaf_rows", 1, "unknown field"),
        ("fitted", {"n_outputs": 1}, "schema is missing"),
        ("fitted", {}, "no fitted trees"),
        ("extras.predict", 1, "replace part of the estimator"),
        ("extras.n_jobs", 1, "replace part of the estimator"),
        ("extras.bag_", 1, "replace part of the estimator"),
        ("extras.trials_", 1, "replace part of the estimator"),
        ("extras._views", {"dict": []}, "replace part of the estimator"),
        ("extras.learners_", [], "more than trees"),
        ("fitted.classes", {"pickle": "..."}, "unknown kind of value"),
        ("class", "sklearn.DecisionTreeClassifier", "no fitted trees"),
        ("class", "arboleda.DecisionTreeClassifier", "unknown field"),
        ("class", "arboleda.load", "unknown estimator"),
        ("class", "sklearn.Pipeline", "unknown estimator"),
    ],
)
def test_an_impossible_model_is_refused(stored, where, change, message, tmp_path):
    with pytest.raises(ValueError, match=f"not a valid model: .*{message}"):
        load_altered(stored, where, change, tmp_path / "model")


def test_trees_are_refused_where_nothing_would_check_them(stored, tmp_path):
    trees = {"trees": stored[0]["fitted"]["ensemble"]["trees"]}
    with pytest.raises(ValueError, match="unknown kind of value"):
        load_altered(stored, "extras.corrections_", trees, tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "parameters", "attribute", "change", "message"),
    [
        ("BaggingRegressor", {"max_features": 3}, "member_columns_", lambda c: [c[0][:1]] * 6, "columns"),
        ("RandomForestQuantileRegressor", {}, "leaf_starts_", lambda starts: starts[::-1], "targets"),
        ("RandomForestQuantileRegressor", {}, "y_train_", lambda targets: targets[1:], "targets"),
        ("RandomForestQuantileRegressor", {}, "leaf_rows_", lambda rows: rows + 200, "targets"),
        ("RandomForestQuantileRegressor", {}, "calibration_rows_", lambda rows: rows - 1, "targets"),
        ("RandomForestQuantileRegressor", {}, "calibration_leaves_", lambda leaves: leaves + 999, "targets"),
        ("RandomForestQuantileRegressor", {}, "bag_", lambda bag: None, "bag is malformed"),
        ("GradientBoostingRegressor", {}, "n_outputs_", lambda n_outputs: 2, "outputs"),
    ],
)
def test_parts_that_do_not_fit_are_not_even_saved(name, parameters, attribute, change, message, tmp_path):
    model = copy.copy(fitted(name, "number", "plain", **parameters))
    setattr(model, attribute, change(getattr(model, attribute)))
    with pytest.raises(ValueError, match=f"could not be loaded again, as .*{message}"):
        arboleda.save(model, tmp_path / "model")


def places(description, above=""):
    for key, value in description.items():
        yield above + key
        if isinstance(value, dict):
            yield from places(value, f"{above}{key}.")


def test_whatever_is_put_anywhere_the_model_is_refused_or_predicts(stored, tmp_path):
    X, outcomes = new_rows("mixed")[:20], set()
    for where in places({"fitted": stored[0]["fitted"]}):
        for junk in (None, -1, 2**70, "0", [3], {}):
            try:
                model = load_altered(stored, where, junk, tmp_path / "model")
            except ValueError as error:
                outcomes.add(str(error).partition(":")[0])
            else:
                outcomes.add(answers(model, X)[1].shape)
    assert outcomes == {f"{tmp_path / 'model'} is not a valid model", (20, 3)}
