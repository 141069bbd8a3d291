from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from arboleda.cli import main


@pytest.fixture
def houses(tmp_path, monkeypatch):
    """A table in houses.csv, in the working folder. Area and zone set the price; noise does not."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    area, zone = random.uniform(40, 200, 300).round(1), random.choice(["north", "south"], 300)
    price = (area * 10 + 500 * (zone == "north") + random.normal(0, 40, 300)).round()
    columns = {"id": np.arange(300) + 1, "area": area, "zone": zone, "noise": random.normal(size=300)}
    table = pl.DataFrame(columns | {"price": price})
    table.write_csv("houses.csv")
    return table


@pytest.fixture
def run(capsys):
    def run(command):
        status = main(command.split() if isinstance(command, str) else command)
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
