import numpy as np
import polars as pl

from arboleda.files.dataset import Dataset
from arboleda.files.options import Roles
from arboleda.study.models import make_model, train


def test_early_stopping_on_later_rows_heeds_their_weights():
    x, counts = np.arange(200) % 2, np.arange(200) % 3 > 0
    y = np.where(counts, x, 1000.0)
    data = Dataset(pl.DataFrame({"x": x}), y, "regression", Roles("y"), counts * 1.0, times=np.arange(200))
    model = train(make_model("gradient", "regression", {"n_iter_no_change": 3}), data)
    assert model.validation_loss_.min() < 0.01
