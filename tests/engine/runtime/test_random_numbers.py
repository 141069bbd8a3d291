import numpy as np
import pytest

from arboleda.engine.runtime.random_numbers import alias_table


@pytest.mark.parametrize("seed", range(5))
def test_an_alias_table_gives_each_item_its_chance(seed):
    rng = np.random.default_rng(seed)
    chances = rng.exponential(size=200) ** 3 * (rng.random(200) < 0.8)
    chances /= chances.mean()
    keep, alias = alias_table(chances)
    kept = np.minimum(keep, 1)
    np.testing.assert_allclose(kept + np.bincount(alias, 1 - kept, 200), chances, atol=1e-9)
