import numpy as np
import pandas as pd
import pytest
import sklearn.tree

import arboleda
from arboleda import DecisionTreeClassifier, DecisionTreeRegressor, export_text
from tests.formats.cases import fitted

NAN = np.nan


@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("DecisionTreeClassifier", "three", {}),
        ("DecisionTreeClassifier", "two", {"show_weights": True, "class_names": ["no", "yes"], "spacing": 1}),
        ("DecisionTreeRegressor", "number", {"max_depth": 2, "decimals": 4, "feature_names": list("abcd")}),
        ("DecisionTreeRegressor", "numbers", {"max_depth": 0}),
    ],
)
def test_a_plain_tree_reads_as_in_scikit_learn(name, target, options):
    tree = fitted(name, target, "plain", max_depth=4)
    assert export_text(tree, **options) == sklearn.tree.export_text(arboleda.to_sklearn(tree), **options)


def test_a_rule_on_a_date_shows_the_date():
    days = np.array(["2024-01-29", "2024-01-30", "2024-02-01", "2024-02-02"], "datetime64[ns]")
    tree = arboleda.DecisionTreeRegressor().fit(pd.DataFrame({"day": days}), [0, 0, 1, 1])
    assert arboleda.export_text(tree).startswith("|--- day <= 2024-01-31\n")


def test_a_split_of_missing_from_present_says_so():
    tree = DecisionTreeClassifier().fit([[0], [1], [NAN], [NAN]], [0, 0, 1, 1])
    assert export_text(tree).splitlines() == [
        "|--- feature_0 is not missing",
        "|   |--- class: 0",
        "|--- feature_0 is missing",
        "|   |--- class: 1",
    ]


def test_missing_values_are_shown_only_on_branches_that_they_reach():
    tree = DecisionTreeRegressor().fit([[NAN], [0], [1], [1], [2], [2]], [0, 0, 8, 8, 9, 9])
    rules = [line.partition("- ")[2] for line in export_text(tree).splitlines() if "feature" in line]
    assert rules == [
        "feature_0 <= 0.50 or missing",
        "feature_0 >  0.50",
        "feature_0 <= 1.50",
        "feature_0 >  1.50",
    ]
    assert "missing" not in export_text(tree, show_missing=False)


def test_a_tree_that_met_no_missing_values_says_on_request_where_they_go():
    tree = DecisionTreeClassifier().fit([[0], [1], [1]], [0, 1, 1])
    assert "missing" not in export_text(tree)
    assert ">  0.50 or missing" in export_text(tree, show_missing=True)


def test_a_categorical_split_lists_the_levels_that_reach_it():
    X = pd.DataFrame({"color": ["red", "blue", "green", "black, white"]})
    assert export_text(DecisionTreeRegressor().fit(X, [0, 9, 0, 1])).splitlines() == [
        '|--- color in {"black, white", green, red}',
        "|   |--- color in {green, red}",
        "|   |   |--- value: [0.00]",
        '|   |--- color in {"black, white"}',
        "|   |   |--- value: [1.00]",
        "|--- color in {blue}",
        "|   |--- value: [9.00]",
    ]


def test_a_tiny_threshold_is_not_printed_as_zero():
    assert "<= 1.5e-09" in export_text(DecisionTreeClassifier().fit([[1e-9], [2e-9]], [0, 1]))


def test_names_cannot_drive_the_terminal():
    text = export_text(DecisionTreeClassifier().fit(pd.DataFrame({"a\x1b[2J": [0, 1]}), ["x\ny", "z"]))
    assert text.splitlines()[:2] == [r"|--- a\x1b[2J <= 0.50", r"|   |--- class: x\ny"]


def test_a_forests_tree_has_the_forests_names():
    text = export_text(fitted("RandomForestClassifier", "three", "mixed").estimators_[0])
    assert "class: mid" in text
    assert "color in {" in text


def test_each_output_has_its_class():
    tree = DecisionTreeClassifier().fit([[0], [1]], [["a", "x"], ["b", "y"]])
    assert "weights: [[0.00, 1.00], [0.00, 1.00]] class: [b, y]" in export_text(tree, show_weights=True)


def test_a_tree_deeper_than_pythons_stack():
    X = np.arange(1100.0)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(1100) % 2)
    assert tree.get_depth() > 1000
    assert export_text(tree, max_depth=None).count("class") == 1100


def test_mistakes_are_named():
    tree = fitted("DecisionTreeClassifier", "three", "plain")
    with pytest.raises(TypeError, match=r"estimators_\[0\]"):
        export_text(fitted("RandomForestClassifier", "three", "plain"))
    with pytest.raises(ValueError, match="feature_names must contain 4 elements, got 1"):
        export_text(tree, feature_names=["a"])
    with pytest.raises(ValueError, match="max_depth"):
        export_text(tree, max_depth=-1)
