import numpy as np
import polars as pl
import pytest

from arboleda.files.dataset import Dataset
from arboleda.files.options import Roles
from arboleda.study.models import make_model, train


def test_early_stopping_on_later_rows_heeds_their_weights():
    x, counts = np.arange(200) % 2, np.arange(200) % 3 > 0
    y = np.where(counts, x, 1000.0)
    data = Dataset(pl.DataFrame({"x": x}), y, "regression", Roles("y"), counts * 1.0, times=np.arange(200))
    model = train(make_model("gradient", "regression", {"n_iter_no_change": 3}), data)
    assert model.validation_loss_.min() < 0.01


@pytest.mark.parametrize(
    ("settings", "n_trained"),
    [
        ({}, 200),
        ({"early_stopping": True}, 180),
        ({"early_stopping": True, "validation_fraction": 50}, 150),
        ({"early_stopping": True, "validation_fraction": None}, 200),
    ],
)
def test_the_histogram_booster_holds_out_the_latest_rows_only_if_it_would_hold_out_any(settings, n_trained):
    times = np.arange(200)
    data = Dataset(pl.DataFrame({"x": times}), times * 1.0, "regression", Roles("y"), times=times)
    model = train(make_model("hist", "regression", settings), data)
    assert model.ensemble_.baseline == pytest.approx(times[:n_trained].mean())
