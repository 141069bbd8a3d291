"""Predictions for a Dask frame or array: lazy, and a partition at a time. Only they import Dask."""

import copy
import warnings
from dataclasses import dataclass
from functools import wraps
from typing import Any
from uuid import uuid4

import numpy as np

from arboleda.estimators.common.snapshot import Method, snapshot


def is_lazy(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(type(X), "npartitions")


def row_blocks(collection: Any) -> Any:
    """The collection divided by rows alone."""
    is_cut_across = hasattr(type(collection), "rechunk") and collection.npartitions > collection.numblocks[0]
    return collection.rechunk({1: -1}) if is_cut_across else collection


def by_partition(method: Method) -> Method:
    """Lets a method that answers for each row of X take a Dask collection, and then return one.

    The method runs on a `snapshot`.
    """

    @wraps(method)
    def answer(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not is_lazy(X):
            return method(snapshot(self), X, *arguments, **options)
        return _lazily(_Question(snapshot(self), method.__name__, arguments, options), X)

    return answer  # type: ignore[return-value]


class _Question:
    """A call to a model, less its X."""

    def __init__(self, model: Any, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        # A copy, so that a later fit does not change the answer. Dask has the threads.
        self.model, self.method, self.arguments, self.options = copy.copy(model), method, arguments, options
        if "n_jobs" in vars(model):
            self.model.n_jobs = 1
        schema = model._schema
        with warnings.catch_warnings(action="ignore"):
            self.example = self.ask(schema.decode(np.zeros((1, schema.n_features))))

    def ask(self, X: Any) -> Any:
        return getattr(self.model, self.method)(X, *self.arguments, **self.options)


@dataclass(frozen=True)
class _Form:
    """Which output to take, if a model gives a list of them, and how a frame labels it."""

    output: int | None
    labels: Any = None

    def __call__(self, X: Any, question: _Question) -> Any:
        answers = question.ask(X) if X.shape[0] else question.example
        answers = (answers if self.output is None else answers[self.output])[: X.shape[0]]
        if self.labels is None:
            return answers
        import pandas as pd

        if answers.ndim == 1:
            return pd.Series(answers, X.index, name=self.labels)
        return pd.DataFrame(answers, X.index, self.labels)


def _lazily(question: _Question, X: Any) -> Any:
    from dask.delayed import Delayed
    from dask.task_spec import DataNode

    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns, but has {X.ndim}.")
    # As one item of the graph, the model reaches each worker once, not with every partition.
    key = f"model-{uuid4().hex}"
    shared = Delayed(key, {key: DataNode(key, question)})
    answer = _of_array if hasattr(type(X), "rechunk") else _of_frame
    if not isinstance(question.example, list):
        return answer(X, shared, question, None)
    return [answer(X, shared, question, output) for output in range(len(question.example))]


def _of_array(X: Any, shared: Any, question: _Question, output: int | None) -> Any:
    from dask.array import blockwise

    example = question.example if output is None else question.example[output]
    axes = dict(zip("kl", example.shape[1:], strict=False))
    return blockwise(
        *(_Form(output), "i" + "".join(axes), row_blocks(X), "ij", shared, None),
        new_axes=axes,
        concatenate=True,
        meta=example[:0],
        token=question.method,
    )


def _of_frame(X: Any, shared: Any, question: _Question, output: int | None) -> Any:
    model, example = question.model, question.example if output is None else question.example[output]
    if example.ndim > 2:
        raise ValueError("These answers have three dimensions, which a frame cannot hold. Ask for fewer.")
    labels: Any = "prediction" if example.ndim == 1 else tuple(range(example.shape[1]))
    if question.method.endswith("proba"):
        labels = tuple(model._classes_by_output[output or 0].tolist())
    form = _Form(output, labels)
    return X.map_partitions(form, shared, meta=form(X._meta, question), enforce_metadata=False)
