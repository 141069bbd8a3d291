import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def finding(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)

    def finding(target, new_target):
        """The top of the page, for a model of `target(x)` on new rows that have `new_target(x)`."""
        for name, function in {"old.csv": target, "new.csv": new_target}.items():
            x = random.normal(size=300)
            pl.DataFrame({"x": x, "y": function(x)}).write_csv(name)
        assert run("fit old.csv -t y --model forest --set n_estimators=30 -o m.arboleda").status == 0
        assert run("evaluate m.arboleda new.csv -o page.html").status == 0
        return re.search("(?s)<h1>.*?<nav>", Path("page.html").read_text("utf-8"))[0]

    return finding


@pytest.mark.parametrize(("shift", "side"), [(2, "low"), (-2, "high"), (0, None)])
def test_a_target_that_has_moved_is_told_with_its_direction(finding, shift, side):
    random = np.random.default_rng(1)

    def target(x):
        return 5 * x + random.normal(size=len(x))

    text = finding(target, lambda x: target(x) + shift)
    found = [(side, float(size)) for side, size in re.findall(r"too (\w+) by (\S+)", text)]
    assert found == ([(side, pytest.approx(2, abs=0.3))] if side else [])
    assert "A shift within the usual range is not checked." in text


def test_rows_of_one_class_have_no_hardest_class(finding):
    text = finding(lambda x: np.where(x > 1, "yes", "no"), lambda x: ["no"] * len(x))
    assert "Fewer than ten rows are outside the commonest class" in text
    assert "least often" not in text
