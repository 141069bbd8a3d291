"""Files of each format version, which every later release must read. Never write a released one again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import arboleda
from arboleda.formats.model_file.fields import Record
from arboleda.formats.model_file.migrations import VERSION
from arboleda.formats.model_file.records import MODELS
from tests.formats.cases import answers, assert_same_answers, content

FORMATS = Path(__file__).parents[1]
FOLDERS = {version: FORMATS / f"version_{version}" for version in range(1, VERSION + 1)}
EXPECTED = {
    version: json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for version, folder in FOLDERS.items()
}


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in FOLDERS for name in EXPECTED[version]["models"]]
)
def test_a_file_gives_the_answers_that_it_gave_when_saved(version, name, tmp_path):
    model, expected = arboleda.load(FOLDERS[version] / f"{name}.arboleda"), EXPECTED[version]["models"][name]
    assert type(model).__name__ == expected["class"]
    rows = pd.DataFrame(EXPECTED[version]["rows"])
    assert_same_answers(answers(model, rows), map(np.array, expected["answers"]))
    if "importances" in expected:
        np.testing.assert_allclose(model.feature_importances_, expected["importances"])
    if "first_sample" in expected:
        assert model.estimators_samples_[0].tolist() == expected["first_sample"]
    arboleda.save(model, tmp_path / "again")
    assert content(arboleda.load(tmp_path / "again")) == content(model)


@pytest.mark.parametrize("path", sorted(FOLDERS[1].glob("of_the_pickles/*")), ids=lambda path: path.stem)
def test_a_migrated_file_holds_all_that_a_pickle_of_the_same_model_does(path):
    """Release 0.2.0 opened its pickles, and saved them as these files."""
    pickled = pickle.loads((FORMATS / "pickles_0_2_0" / f"{path.stem}.pickle").read_bytes())
    assert content(arboleda.load(path)) == content(pickled)


def test_a_migration_reaches_inner_estimators_and_keeps_a_users_attributes():
    model = arboleda.load(FOLDERS[1] / "nested.arboleda")
    assert model.estimator.predict([[0], [1]]).tolist() == [3, 5]
    assert repr(model.rival.estimator) == "DecisionTreeRegressor(max_depth=1)"
    assert model.rival.predict([[0], [1]]).tolist() == [3, 5]
    # These are fields of other families.
    assert (model.train_score_, model.classes_) == (0.5, ["low", "high"])


def fields_of(record):
    for name, field in record.fields.items():
        yield name, field.attribute
        if isinstance(field.type, Record):
            yield from fields_of(field.type)


def fields_in(stored, record):
    for name, value in stored.items():
        field = record.fields[name]
        if value is not None:
            yield name, field.attribute
            if isinstance(field.type, Record) and field.type.fields:
                yield from fields_in(value, field.type)


def test_the_files_of_this_version_have_every_estimator_and_every_field():
    classes, fields = set(), set()
    for path in FOLDERS[VERSION].glob("*.arboleda"):
        description = json.loads(safetensors.numpy.load_file(path)["model"].tobytes())
        classes.add(name := description["class"].removeprefix("arboleda."))
        fields.update(fields_in(description["fitted"], MODELS[name]))
    assert classes == MODELS.keys()
    assert fields == {field for record in MODELS.values() for field in fields_of(record)}
