import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback. A worker that dies is replaced."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2GB", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def flats():
    """Area and zone set the price, and the price sets the band. Some areas are missing."""
    random = np.random.default_rng(0)
    area, zone = random.uniform(40, 200, 3000), random.choice(["north", "south", "west"], 3000)
    price = area * 10 + 500 * (zone == "north") + random.normal(0, 100, 3000)
    return pd.DataFrame(
        {
            "area": np.where(random.random(3000) < 0.03, np.nan, area),
            "zone": zone,
            "rooms": random.integers(5, size=3000),
            "price": price,
            "band": np.array(["low", "middle", "high"])[np.digitize(price, [1100, 1700])],
        }
    )
