import numpy as np
import pytest

from arboleda.engine.predict.weighted_median import weighted_median


@pytest.mark.parametrize("n_columns", [1, 2, 8, 75])
def test_it_is_numpys_lower_weighted_median(n_columns):
    rng = np.random.default_rng(0)
    values, weights = (
        np.sinh(3 * rng.normal(size=(50, n_columns)).round(1)),
        rng.integers(1, 4, n_columns) * 1.0,
    )
    expected = np.quantile(values, 0.5, axis=1, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(weighted_median(values, weights), expected)
