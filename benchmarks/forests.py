"""Trees, bagging and forests."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.ensemble
import sklearn.tree

import arboleda
from benchmarks.harness import Benchmark, Suite, fit_benchmark
from benchmarks.tables import Table

_CALLS_FOR_ONE_ROW = 1000


def intelex_forest(table: Table, **settings: Any) -> Any:
    import sklearnex.ensemble

    return table.model(sklearnex.ensemble, "RandomForest", **settings)


def _onnx_runtime(model: Any, n_threads: int, rests: bool = False) -> Callable[[np.ndarray], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    # Unless it rests after a call, an idle thread keeps a core busy during the next library's turn.
    options.add_session_config_entry("session.force_spinning_stop", str(int(rests)))
    session = onnxruntime.InferenceSession(
        arboleda.to_onnx(model, dtype=np.float32).SerializeToString(), options
    )
    return lambda X: session.run(None, {"X": X})


def forest_fit(table: Table, work: str = "forest fit", **changes: Any) -> Iterator[Benchmark]:
    settings = table.forest_settings | changes
    yield fit_benchmark(
        work,
        table,
        table.model(arboleda, "RandomForest", **settings),
        {"intelex": intelex_forest(table, **settings)},
    )


def forest_accuracy(table: Table) -> Iterator[Benchmark]:
    yield _against_sklearn("forest fit, sklearn", table, "RandomForest", table.forest_settings)


def forest_predict(table: Table) -> Iterator[Benchmark]:
    X, settings = table.test[0], table.forest_settings
    ours = table.model(arboleda, "RandomForest", **settings).fit(*table.train)
    intelex, onnx = intelex_forest(table, **settings).fit(*table.train), _onnx_runtime(ours, 2, rests=True)
    yield Benchmark(
        "forest predict",
        lambda: ours.predict(X),
        {"intelex": lambda: intelex.predict(X), "onnx": lambda: onnx(X)},
    )


def one_row(table: Table) -> Iterator[Benchmark]:
    ours = table.model(arboleda, "RandomForest", **table.forest_settings | {"n_estimators": 100}).fit(
        *table.train
    )
    rows = np.resize(table.test[0], (_CALLS_FOR_ONE_ROW, 1, table.X.shape[1]))

    def each_row(predict: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
        return lambda: [predict(row) for row in rows]

    peers = {f"onnx/{n_threads}": each_row(_onnx_runtime(ours, n_threads)) for n_threads in (1, 2)}
    yield Benchmark(f"one row x {_CALLS_FOR_ONE_ROW}", each_row(ours.predict), peers)


def other_families(table: Table) -> Iterator[Benchmark]:
    trees = (table.model(library, "DecisionTree", random_state=0) for library in (arboleda, sklearn.tree))
    yield fit_benchmark("single tree", table, next(trees), {"sklearn": next(trees)})
    yield _against_sklearn(
        "bagged trees", table, "Bagging", {"n_estimators": 10, "n_jobs": 2, "random_state": 0}
    )
    yield _against_sklearn("extra trees", table, "ExtraTrees", table.forest_settings | {"n_estimators": 20})


def options(table: Table) -> Iterator[Benchmark]:
    """What scikit-learn-intelex hands back to scikit-learn."""
    rng = np.random.default_rng(0)
    X = table.X
    y = table.y
    settings = table.forest_settings | {"n_estimators": 20}

    def case(work: str, changes: dict[str, Any], **data: Any) -> Benchmark:
        return _against_sklearn(work, table, "RandomForest", settings | changes, **data)

    if table.is_classification:
        yield case("entropy", {"criterion": "entropy"})
        yield replace(case("several outputs", {}, y=np.c_[y, X[:, 0] > np.median(X[:, 0])]), score=None)
    else:
        yield case("poisson", {"criterion": "poisson"}, y=y - y.min())
        yield case("absolute error", {"criterion": "absolute_error"})
        yield case("several outputs", {}, y=np.c_[y / y.std(), X[:, 0] / X[:, 0].std()])
    yield case("missing values", {}, X=np.where(rng.random(X.shape) < 0.1, np.nan, X))
    yield case("weights", {}, sample_weight=rng.exponential(size=table.n_train))
    yield case("sparse", {}, X=scipy.sparse.csr_array(X * (rng.random(X.shape) < 0.1)))
    yield case("max_leaf_nodes", {"max_leaf_nodes": 64})
    if not table.is_classification or y.max() == 1:
        yield case("monotonic", {"monotonic_cst": np.arange(X.shape[1]) == 0})
        if table.is_categorical.any():
            yield case("categories", {"categorical_features": table.is_categorical})


def _against_sklearn(
    work: str, table: Table, family: str, settings: dict[str, Any], **data: Any
) -> Benchmark:
    ours, theirs = (table.model(library, family, **settings) for library in (arboleda, sklearn.ensemble))
    return fit_benchmark(work, table, ours, {"sklearn": theirs}, **data)


SUITES: dict[str, Suite] = {
    "forest": forest_fit,
    "all-features": lambda table: forest_fit(
        table, "forest, all features", max_features=1.0, n_estimators=20
    ),
    "accuracy": forest_accuracy,
    "predict": forest_predict,
    "one-row": one_row,
    "families": other_families,
    "options": options,
}
