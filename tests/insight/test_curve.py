import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

from arboleda import RandomForestClassifier, RandomForestRegressor, oob_curve
from tests.insight.tables import classes, mixed

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        (RandomForestRegressor, mixed()),
        (RandomForestClassifier, classes(2)),
        (RandomForestClassifier, classes(4)),
    ],
)
def test_each_point_is_the_score_of_a_forest_of_that_size(kind, table):
    weights = np.arange(300) % 4
    curve = oob_curve(kind(25, random_state=0).fit(*table, weights), *table, sample_weight=weights)
    for n in (1, 4, 25):
        expected = kind(n, oob_score=True, random_state=0).fit(*table, weights).oob_score_
        assert curve.scores[n - 1] == pytest.approx(expected)
    assert curve.n_rows[0] < 120 < curve.n_rows[-1] <= 225


def test_any_scoring_prints_and_plots():
    X, y = mixed()
    model = RandomForestRegressor(30, oob_score=mean_absolute_error, random_state=0).fit(X, y)
    curve = oob_curve(model, X, y, scoring="neg_mean_absolute_error")
    assert curve.scores[-1] == pytest.approx(-model.oob_score_)
    assert [line.split()[0] for line in str(curve).splitlines()[2:]] == ["1", "2", "5", "10", "20", "30"]
    np.testing.assert_array_equal(curve.plot().data[0].y, curve.scores)


def test_a_metric_is_nan_until_a_rare_class_has_been_left_out():
    X, y = classes(2)
    y[0] = "yew"
    seed = next(
        s for s in range(9) if RandomForestClassifier(1, random_state=s).fit(X, y).bag_.in_bag()[0, 0]
    )
    model = RandomForestClassifier(25, random_state=seed).fit(X, y)
    scores = oob_curve(model, X, y, scoring="neg_log_loss").scores
    assert np.isnan(scores[0])
    assert np.isfinite(scores[-1])
    with pytest.raises(ValueError, match="multi_class"):
        oob_curve(model, X, y, scoring="roc_auc")
