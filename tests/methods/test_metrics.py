import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score

from arboleda.methods.metrics import accuracy, r2

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(50,), (50, 3)])
@pytest.mark.parametrize("weights", [None, RANDOM.random(50)])
def test_they_equal_scikit_learns(shape, weights):
    truth, predicted = np.random.default_rng(1).random((2, *shape))
    assert r2(truth, predicted, weights) == r2_score(truth, predicted, sample_weight=weights)
    truth, predicted = truth > 0.2, predicted > 0.2
    assert accuracy(truth, predicted, weights) == accuracy_score(truth, predicted, sample_weight=weights)


def test_r2_of_targets_without_variance():
    ones = np.ones(4)
    assert (r2(ones, ones), r2(ones, ones + 1)) == (1, 0)
    assert np.isnan(r2(ones[:1], ones[:1]))
