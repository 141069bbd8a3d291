"""A scikit-learn `Pipeline`, taken apart into the steps that prepare X and the model at its end."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.pipeline import Pipeline


class Steps:
    """Any other model is a pipeline with no steps."""

    def __init__(self, model: Any) -> None:
        self.transformers: list[Any] = []
        while isinstance(model, Pipeline):
            # A step that resamples acts only in a fit, and "passthrough" never does.
            self.transformers += [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
            model = model.steps[-1][1]
        self.model = model

    def transform(self, X: Any) -> Any:
        for step in self.transformers:
            X = step.transform(X)
        return X

    def output_names(self, X: Any) -> list[str] | None:
        """Of the columns that reach the model, if every step can name its own."""
        names = input_names(X)
        for step in self.transformers:
            try:
                # A step that was fitted on a bare matrix takes the names of the one before.
                names = step.get_feature_names_out(None if hasattr(step, "feature_names_in_") else names)
            except AttributeError:
                return None
        return list(map(str, names))


def input_names(X: Any) -> list[str]:
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return list(map(str, frame.columns))
    return [f"x{index}" for index in range(np.shape(X)[1])]
