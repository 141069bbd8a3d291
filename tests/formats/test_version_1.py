"""Files of format version 1, which every later release must read. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arboleda
from tests.formats.cases import answers, assert_same_answers

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_an_old_file_gives_the_answers_that_it_gave_when_saved(name):
    model, expected = arboleda.load(FOLDER / f"{name}.arboleda"), EXPECTED["models"][name]
    assert type(model).__name__ == expected["class"]
    assert_same_answers(answers(model, pd.DataFrame(EXPECTED["rows"])), map(np.array, expected["answers"]))
    np.testing.assert_allclose(model.feature_importances_, expected["importances"])
    if "first_sample" in expected:
        assert model.estimators_samples_[0].tolist() == expected["first_sample"]
