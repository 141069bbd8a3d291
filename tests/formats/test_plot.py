from inspect import signature
from itertools import combinations

import matplotlib
import pandas as pd
import pytest
import sklearn.tree
from matplotlib import pyplot
from matplotlib.figure import Figure

import arboleda
from arboleda import plot_tree
from tests.formats.cases import fitted

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def no_figures():
    yield
    pyplot.close("all")


def assert_readable(boxes, ax):
    ax.figure.draw_without_rendering()
    frames, room = [box.get_bbox_patch().get_window_extent() for box in boxes], ax.get_window_extent()
    assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
    assert all(room.contains(*corner) for frame in frames for corner in frame.corners())


@pytest.mark.parametrize("name", ["plot_tree", "export_text"])
def test_scikit_learns_arguments_are_taken(name):
    ours, theirs = (signature(getattr(home, name)).parameters for home in (arboleda, sklearn.tree))
    assert {key: ours[key].default for key in theirs} == {key: p.default for key, p in theirs.items()}


def test_a_new_figure_grows_to_keep_the_text_legible():
    tree = fitted("DecisionTreeClassifier", "three", "mixed", max_depth=4)
    boxes = plot_tree(tree, filled=True, rounded=True)
    assert len(boxes) == tree.tree_.node_count
    assert boxes[0].get_fontsize() >= 9.9
    assert_readable(boxes, pyplot.gca())


def test_the_tree_shrinks_to_fit_the_axes_that_it_is_given():
    ax = Figure(figsize=(9, 4)).subplots()
    boxes = plot_tree(fitted("DecisionTreeRegressor", "number", "mixed"), max_depth=2, filled=True, ax=ax)
    assert boxes[3].get_text() == "(...)"
    assert not pyplot.get_fignums()
    assert_readable(boxes, ax)


def test_boxes_name_columns_levels_and_classes():
    X = pd.DataFrame({"$ cost_$": ["a", "b", "b", None]})
    tree = arboleda.DecisionTreeClassifier().fit(X, ["$^$", "yes", "yes", "$^$"])
    root, left, _ = plot_tree(tree, node_ids=True, label="root", proportion=True)
    pyplot.gcf().draw_without_rendering()
    assert root.get_text().splitlines()[2:] == [
        "gini = 0.5",
        "samples = 100.0%",
        "value = [0.5, 0.5]",
        "class = $^$",
    ]
    assert root.get_text().startswith("node #0\n$ cost_$ in {")
    assert left.get_text().splitlines()[:3] == ["#1", "0", "50.0%"]


def test_a_leaf_takes_the_colour_of_its_class():
    tree = arboleda.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    boxes = plot_tree(tree, filled=True, fill_colors=["red", "blue"])
    colors = [box.get_bbox_patch().get_facecolor()[:3] for box in boxes]
    assert colors == [(1, 1, 1), (1, 0.25, 0.25), (0.25, 0.25, 1)]
