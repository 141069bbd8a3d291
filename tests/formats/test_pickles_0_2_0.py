"""Pickles made by release 0.2.0, which every later release must open. Never write them again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.formats.cases import answers, assert_same_answers

FOLDER = Path(__file__).with_name("pickles_0_2_0")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
ROWS = json.loads((FOLDER.with_name("version_1") / "expected.json").read_text(encoding="utf-8"))["rows"]


@pytest.mark.parametrize("name", EXPECTED)
def test_an_old_pickle_is_whole_and_gives_the_answers_that_it_gave(name):
    model, expected = pickle.loads((FOLDER / f"{name}.pickle").read_bytes()), EXPECTED[name]
    assert type(model).__name__ == expected["class"]
    assert_same_answers(answers(model, pd.DataFrame(ROWS)), map(np.array, expected["answers"]))
    assert [name for name in expected["attributes"] if not hasattr(model, name)] == []
