"""What every estimator promises: clear errors, safe failures, and life among threads and processes."""

import _thread
import copy
import os
import pickle
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

import arboleda
from arboleda import RandomForestClassifier, RandomForestRegressor
from tests.estimators.cases import ENSEMBLES, NAMES, answers, small, table

X, Y = table("Classifier", 20)


@pytest.mark.parametrize(
    ("X_bad", "y_bad", "cause"),
    [
        (X[:0], Y[:0], "0 sample"),
        (pd.DataFrame(X[:0]), Y[:0], "X is empty"),
        (X[:, 0], Y, "Expected 2D array"),
        (X, Y[1:], "X has 20 rows and y 19"),
        (None, Y, "X is None"),
        (X, None, "y is None"),
        (X, pd.to_datetime(["2020", None] * 10), "y contains NaT"),
        (X, np.where(Y, np.nan, 0), "y contains NaN"),
        (X, np.where(Y, np.inf, 0), "y contains infinity"),
        (X, ["a", "b"] * 9 + ["a", np.nan], "y contains NaN"),
        (X, pd.Series(["a", None] * 10, dtype="string"), "y contains NaN"),
        (X, pd.Series([1, None] * 10, dtype="Int64"), "y contains NaN"),
    ],
)
@pytest.mark.parametrize("name", ["RandomForestClassifier", "GradientBoostingRegressor"])
def test_bad_tables_get_an_error_that_names_the_cause(name, X_bad, y_bad, cause):
    with pytest.raises(ValueError, match=cause):
        small(name).fit(X_bad, y_bad)


def test_the_wrong_kind_of_target_is_named():
    with pytest.raises(ValueError, match=r"continuous.*use a regressor"):
        RandomForestClassifier().fit(X, X[:, 0])
    with pytest.raises(ValueError, match="predicts numbers, but y is not numeric"):
        RandomForestRegressor().fit(X, ["a", "b"] * 10)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([7, -3], np.int8),
        np.array([2**40, 5], np.uint64),
        np.array([2.0, 1.0]),
        np.array([True, False], object),
        np.array(["yes", "no"]),
        pd.Categorical(["yes", "no"]),
        pd.array([3, 1], "Int64"),
        pd.array([True, False], "boolean"),
    ],
)
def test_labels_come_back_as_they_went_in(labels):
    predicted = small("DecisionTreeClassifier").fit(X, labels[Y]).predict(X)
    assert predicted.tolist() == labels[Y].tolist()


@pytest.mark.parametrize("name", NAMES)
def test_an_unfitted_model_says_so_and_has_no_fitted_attributes(name):
    model = small(name)
    assert [a for a in dir(model) if a.endswith("_") and a[0] != "_" and hasattr(model, a)] == []
    for method in {"apply", "decision_path", "decision_function", "staged_predict", "get_depth"} & set(
        dir(model)
    ):
        if hasattr(model, method):
            with pytest.raises(NotFittedError):
                list(getattr(model, method)(*[X][: method != "get_depth"]))


@pytest.mark.parametrize("name", NAMES)
def test_a_failed_fit_leaves_the_earlier_model_as_it_was(name):
    model = small(name).fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="negative"):
        model.fit(pd.DataFrame({"other": X[:, 0]}), Y + 5, sample_weight=-np.ones(20))
    assert pickle.dumps(model) == before


def other_threads_frames():
    tops = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    return [frame for top in tops for frame, _ in traceback.walk_stack(top)]


@pytest.mark.parametrize("name", ["RandomForestRegressor", "AdaBoostClassifier", "GradientBoostingRegressor"])
def test_ctrl_c_stops_a_long_fit_and_keeps_the_earlier_model(name):
    model, long = small(name, n_jobs=2).fit(X, Y), table(name, 20_000)
    before, key = model.predict(X), threading.Timer(0.2, _thread.interrupt_main)
    key.start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=20_000, **{} if "Forest" in name else {"learning_rate": 0.01}).fit(
            *long
        )
    assert_array_equal(model.predict(X), before)
    # Idle threads wait in the pool.
    files = {Path(frame.f_code.co_filename) for frame in other_threads_frames()}
    package = Path(arboleda.__file__).parent
    assert {file.name for file in files if file.is_relative_to(package)} <= {"pool.py"}


@pytest.mark.parametrize("name", NAMES)
def test_copies_predict_the_same_and_carry_no_views(name, tmp_path):
    frame = pd.DataFrame(X).rename(columns=str).assign(kind=list("abcd") * 5)
    model = small(name).fit(frame, Y)
    size = len(pickle.dumps(model))
    assert all(tree.tree_.node_count for tree in np.ravel(getattr(model, "estimators_", [model])))
    assert len(pickle.dumps(model)) == size
    joblib.dump(model, tmp_path / "model")
    for twin in (copy.deepcopy(model), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(answers(twin, frame), answers(model, frame))


@pytest.mark.parametrize("name", NAMES)
def test_sparse_input_is_the_dense_table(name):
    dense, y = table(name)
    dense[dense < 0.3] = 0
    model = small(name).fit(sparse.coo_array(dense), y)
    assert_allclose(answers(model, sparse.csc_matrix(dense)), answers(model, dense))
    assert model.score(dense, y) > small(name).fit(dense, y).score(dense, y) - 0.1


def test_a_table_too_wide_to_be_made_dense_fits():
    rows = np.arange(20_000)
    wide = sparse.csr_array((np.ones(20_000), (rows, rows % 2 * 999_999)), shape=(20_000, 1_000_000))
    forest = RandomForestClassifier(2, max_features=None, random_state=0).fit(wide, rows % 2)
    assert forest.score(wide[:50], rows[:50] % 2) == 1


def test_many_threads_predict_from_one_model():
    rows, y = table()
    forest = RandomForestRegressor(random_state=0).fit(rows, y)
    parts = [rows[start : start + size] for start in range(100) for size in (1, 7, 100)]
    with ThreadPoolExecutor(8) as pool:
        at_once = list(pool.map(forest.predict, parts))
    assert_array_equal(np.concatenate(at_once), np.concatenate([forest.predict(part) for part in parts]))


def run_python(code):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=200)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_new_process_imports_little_and_its_forked_child_can_fit():
    done = run_python("""
import os, signal, sys
import numpy as np
from arboleda import RandomForestRegressor
X = np.random.default_rng(0).normal(size=(2000, 5))
forest = RandomForestRegressor(8, n_jobs=4, random_state=0)
expected = forest.fit(X, X[:, 0]).predict(X)
if os.fork() == 0:
    signal.alarm(100)
    os._exit(int((forest.fit(X, X[:, 0]).predict(X) != expected).any()))
print(os.wait()[1], {"sklearn.tree", "sklearn.ensemble", "polars"} & set(sys.modules))
""")
    assert done.stdout.strip() == "0 set()", done.stderr


def test_joblib_sets_the_threads_when_n_jobs_is_none():
    forest = RandomForestRegressor()
    with joblib.parallel_config(n_jobs=3):
        assert (forest._n_threads(), RandomForestRegressor(n_jobs=2)._n_threads()) == (3, 2)
    assert forest._n_threads() == 1


@pytest.mark.parametrize("name", ENSEMBLES[::2])
def test_verbose_shows_progress_on_standard_error(name, capsys):
    small(name, verbose=1).fit(*table(name))
    shown = capsys.readouterr()
    assert "10/10" in shown.err
    assert shown.out == ""


def test_an_array_for_a_model_with_named_columns_is_warned_about():
    frame = pd.DataFrame(X, columns=list("abcde"))
    forest = small("RandomForestClassifier").fit(frame, Y)
    with pytest.warns(UserWarning, match="does not have valid feature names") as caught:
        forest.predict(X)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:Some inputs")
@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_second_fit_forgets_the_first(name):
    wanted = {"oob_score": True, "bootstrap": True, "subsample": 0.5, "n_iter_no_change": 2}
    wanted |= {"estimator": small(name), "init": small(name), "validation_fraction": 0.3}
    model, fresh = small(name), small(name).fit(X, Y)
    model.set_params(**{key: value for key, value in wanted.items() if key in model.get_params()}).fit(X, Y)
    model.set_params(**fresh.get_params()).fit(X, Y)
    assert vars(model).keys() == vars(fresh).keys()
    assert_array_equal(answers(model, X), answers(fresh, X))


def test_a_subclass_keeps_its_own_parameters_and_attributes():
    class Centred(RandomForestRegressor):
        def __init__(self, shift=0.0, max_depth=2):
            super().__init__(5, max_depth=max_depth)
            self.shift = shift

        def fit(self, X, y):
            X, y = validate_data(self, X, y)
            self.mean_ = y.mean()
            return super().fit(X, y - self.mean_ + self.shift)

    model = clone(Centred(shift=100.0)).fit(X, Y)
    assert (model.mean_, len(model), model[0].max_depth) == (0.5, 5, 2)
    assert model.predict(X).min() > 99


@pytest.mark.parametrize("name", NAMES[::3])
def test_a_notebook_can_show_a_model(name):
    assert name in small(name)._repr_html_()
    assert name in small(name).fit(X, Y)._repr_html_()


@pytest.mark.parametrize("name", NAMES[::3])
def test_a_sparse_y_and_weights_of_no_dimension_raise_what_scikit_learn_does(name):
    for kind in (TypeError, ValueError):
        with pytest.raises(kind, match="toarray"):
            small(name).fit(X, sparse.csr_array(Y[:, None]))
    with pytest.raises(TypeError, match="at least 1 dimension"):
        small(name).fit(X, Y, sample_weight=np.array(2))
    assert_allclose(answers(small(name).fit(X, Y, 2), X), answers(small(name).fit(X, Y), X))
