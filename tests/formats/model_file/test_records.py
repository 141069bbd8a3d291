"""The records must keep up with the estimators, and keep their Python names out of the file."""

import copy
import json
from dataclasses import fields, replace

import pytest
import safetensors.numpy
from sklearn.base import BaseEstimator

import arboleda
from arboleda.formats.model_file.fields import Record
from arboleda.formats.model_file.records import MODELS, TREES
from tests.formats.cases import fitted
from tests.formats.version_2.make import models


def saved_description(model, path):
    arboleda.save(model, path)
    return json.loads(safetensors.numpy.load_file(path)["model"].tobytes())


def test_every_public_estimator_has_a_record():
    public = (getattr(arboleda, name) for name in arboleda.__all__)
    estimators = {value for value in public if isinstance(value, type) and issubclass(value, BaseEstimator)}
    assert {record.cls for record in MODELS.values()} == estimators


def inner_records(record):
    for field in record.fields.values():
        if isinstance(field.type, Record) and field.type is not TREES:
            yield field.type
            yield from inner_records(field.type)


@pytest.mark.parametrize("name", MODELS)
def test_the_record_of_a_dataclass_has_all_its_fields(name):
    for record in inner_records(MODELS[name]):
        assert record.attributes == {field.name for field in fields(record.cls)}


def test_all_that_a_fit_sets_is_declared_and_only_a_users_attributes_are_extras(tmp_path):
    extras = {name: saved_description(model, tmp_path / name)["extras"] for name, model in models().items()}
    assert {name: list(found) for name, found in extras.items() if found} == {"tree": ["note"]}


def test_renaming_an_attribute_changes_no_file(tmp_path, monkeypatch):
    model = copy.copy(fitted("GradientBoostingRegressor", "number", "plain"))
    before = saved_description(model, tmp_path / "before")
    declared = MODELS["GradientBoostingRegressor"].fields
    monkeypatch.setitem(declared, "training_loss", replace(declared["training_loss"], attribute="curve_"))
    model.curve_ = vars(model).pop("train_score_")
    assert saved_description(model, tmp_path / "after") == before
    assert arboleda.load(tmp_path / "before").curve_.tolist() == model.curve_.tolist()
