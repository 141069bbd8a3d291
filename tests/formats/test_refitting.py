"""Saving and exporting see one model, even if another thread fits it again meanwhile."""

import pickle
import sys

import pytest

import arboleda
from tests.formats.cases import table

READERS = ("arboleda.formats", "arboleda.estimators.interface")


def saved(model, path):
    arboleda.save(model, path)
    loaded = arboleda.load(path)
    return loaded.n_features_in_, loaded.predict_proba(table("plain")[0][:, : loaded.n_features_in_]).tolist()


def onnx(model, path):
    return arboleda.to_onnx(model).SerializeToString()


def scikit_learn(model, path):
    twin = arboleda.to_sklearn(model)
    return pickle.dumps((twin.classes_, twin.predict_proba(table("plain")[0][:, : twin.n_features_in_])))


def text(model, path):
    return arboleda.export_text(model)


@pytest.mark.parametrize(
    ("name", "export"),
    [
        *(
            (name, export)
            for name in ("Bagging", "GradientBoosting")
            for export in (saved, onnx, scikit_learn)
        ),
        ("DecisionTree", scikit_learn),
        ("DecisionTree", text),
    ],
)
def test_a_fit_that_ends_at_any_moment_gives_the_old_model_or_the_new(name, export, tmp_path):
    X, targets = table("plain", 30)
    model = getattr(arboleda, f"{name}Classifier")(random_state=0)
    model.set_params(**{"n_estimators": 2} if name != "DecisionTree" else {})
    states, whole = [], []
    for columns, target in ((X, "two"), (X[:, :2], "three")):
        states.append(vars(model.fit(columns, targets[target])))
        whole.append(export(model, tmp_path / "model"))

    def export_with_fit_at(moment):
        """A fit ends by swapping the model's state. Do that as the export makes its call of this number."""
        model.__dict__, calls = states[0], iter(range(moment + 1))

        def on_call(frame, event, _):
            if frame.f_globals.get("__name__", "").startswith(READERS) and next(calls, None) == moment:
                model.__dict__ = states[1]

        earlier = sys.gettrace()
        sys.settrace(on_call)
        try:
            return export(model, tmp_path / "model")
        finally:
            sys.settrace(earlier)

    results = [export_with_fit_at(moment) for moment in range(20)]
    assert {whole.index(result) for result in results} == {0, 1}
