import numpy as np
import pytest

from arboleda.formats.model_file.tensors import Tensors

rng = np.random.default_rng(0)
N = 8000


@pytest.mark.parametrize(
    ("array", "most_bytes_an_item"),
    [
        (rng.random(N) < 0.5, 1 / 8),
        (rng.integers(1, 200, N), 1),
        (rng.integers(-100, 100, N).astype(float), 1),
        (rng.random(N).astype(np.float32).astype(float), 4),
        (rng.random(N) * (np.arange(N) % 10 == 0), 1),
        (rng.choice(rng.random(50), (N // 4, 4)).T, 1.1),
        (np.tile([0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, 1e308, 2.0**31], N // 8), 1.1),
        (np.array([-0.0, 1.0]), 4),
        (np.array([2**63 - 1, -(2**63), 2**53 + 1]), 8),
        (np.array([2**64 - 1], np.uint64), 8),
        (np.array([1.5, 2], np.float16), 2),
        (np.array(0.1), 8),
        (np.zeros((0, 3)), 0),
    ],
)
def test_an_array_comes_back_bit_for_bit_from_few_bytes(array, most_bytes_an_item):
    tensors = Tensors()
    form = tensors.put(array)
    assert sum(tensor.nbytes for tensor in tensors.by_name.values()) <= most_bytes_an_item * array.size
    back = tensors.take(form)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
