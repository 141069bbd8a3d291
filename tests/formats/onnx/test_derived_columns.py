import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import arboleda
from arboleda.methods.derived import Operation
from tests.formats.cases import answers, new_rows, table
from tests.formats.onnx.runtime import run


@pytest.mark.parametrize("kind", ["numbers", "mixed"])
@pytest.mark.parametrize("target", ["number", "two", "three"])
def test_the_default_model_predicts_the_same(kind, target):
    X, targets = table(kind)
    name = "AutoRegressor" if target == "number" else "AutoClassifier"
    model = getattr(arboleda, name)(effort=0.1, random_state=0).fit(X, targets[target])
    assert_allclose(run(model, new_rows(kind))[-1], answers(model, new_rows(kind))[-1], atol=1e-5)


def test_parts_of_dates_pairs_and_the_floor_are_computed():
    rng = np.random.default_rng(0)
    when = pd.to_datetime(rng.integers(-1e9, 2e9, 3000), unit="s")
    X = pd.DataFrame(
        {"when": when.where(rng.random(3000) > 0.02), "a": rng.random(3000), "b": rng.random(3000)}
    )
    y = (1.0 * (when.day_of_week == 2) + (when.hour < 5) + (when.month == 2) + (X.a > X.b) - 1).clip(0)
    model = arboleda.AutoRegressor(effort=0.3, random_state=0).fit(X, y)
    assert set(model.ensemble_.derived.operations) == set(Operation) - {Operation.LOOKUP}
    assert model.ensemble_.link == "rectified"
    assert_allclose(run(model, model.schema_.encode(X))[0], model.predict(X), atol=1e-12)
    with pytest.raises(ValueError, match="'when'"):
        arboleda.to_onnx(model, dtype=np.float32)
