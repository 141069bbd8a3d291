"""What all results share, and questions to a pipeline."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import inspection
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import arboleda
from tests.insight.tables import classes, mixed, numbers


def test_every_result_has_a_frame_and_a_plot_that_completion_finds():
    import shap  # noqa: F401  With it, SHAP values pass for another class.

    X, y = classes(2, 60)
    forest = arboleda.RandomForestClassifier(20, random_state=0).fit(X, y)
    asked = [
        arboleda.permutation_importance,
        arboleda.unbiased_importance,
        arboleda.oob_curve,
        arboleda.diagnose,
    ]
    results = [ask(forest, X, y) for ask in (*asked, arboleda.evaluate)] + [
        arboleda.diagnose(arboleda.AdaBoostClassifier(n_estimators=3).fit(X, y), X, y),
        arboleda.shap_values(forest, X),
        arboleda.suspect_labels(X, y),
        arboleda.drift(forest, X),
        arboleda.partial_dependence(forest, X, 0),
        arboleda.compare(X, y, settings={"n_estimators": 2, "effort": 0.01}),
    ]
    heights = [result.to_frame().height for result in results]
    assert heights == [5, 5, 20, 1, 4, 3, 60 * 5 * 2, 60, 5, 25, 7]
    for result in results:
        assert {"plot", "to_frame"} <= set(dir(result))
        assert result.plot().data
        assert len(str(result).splitlines()) > 3


def test_one_rows_shap_values_print_with_signs_values_the_base_and_the_class():
    X = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-03-01"] * 2), "soil": ["clay"] * 4})
    tree = arboleda.DecisionTreeClassifier().fit(X, ["dry", "wet", "dry", "wet"])
    lines = [line.split() for line in str(arboleda.shap_values(tree, X).row(1)).splitlines()]
    assert lines[0][-3:] == ["probability", "of", "wet"]
    assert lines[2:] == [
        ["base", "0.5"],
        ["day", "2024-03-01", "+0.5"],
        ["soil", "clay", "0"],
        ["total", "1"],
    ]


@pytest.mark.parametrize("library", ["pandas", "polars", "numpy"])
def test_a_pipelines_own_columns_are_shuffled_as_scikit_learn_does(library):
    X, y = numbers() if library == "numpy" else mixed()
    steps = [StandardScaler()]
    if library != "numpy":
        X = X.replace(np.inf, 0).fillna({"soil": "none"}).set_axis(np.arange(300)[::-1])
        steps = [make_column_transformer((OneHotEncoder(), ["soil"]), (StandardScaler(), ["size", "age"]))]
    table = pl.from_pandas(X) if library == "polars" else X
    pipeline = make_pipeline(*steps, "passthrough", arboleda.RandomForestRegressor(20, random_state=0))
    ours = arboleda.permutation_importance(pipeline.fit(table, y), table, y, n_repeats=2, random_state=0)
    theirs = inspection.permutation_importance(pipeline, X, y, n_repeats=2, random_state=0)
    np.testing.assert_allclose(ours.importances, theirs.importances, atol=1e-12)
    explained = arboleda.shap_values(pipeline, table)
    np.testing.assert_allclose(explained.base_values + explained.values.sum(axis=1), pipeline.predict(table))
    assert explained.feature_names == steps[0].get_feature_names_out().tolist()


def test_a_pipeline_can_be_scored_out_of_bag():
    X, y = numbers()
    pipeline = make_pipeline(StandardScaler(), arboleda.RandomForestRegressor(20, random_state=0)).fit(X, y)
    options = {"oob": True, "max_samples": 100, "random_state": 0}
    inner = arboleda.permutation_importance(pipeline[-1], pipeline[0].transform(X), y, **options)
    whole = arboleda.permutation_importance(pipeline, X, y, **options)
    np.testing.assert_allclose(whole.importances, inner.importances, atol=1e-12)
