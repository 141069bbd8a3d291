import numpy as np

from arboleda.messages.wording import Wording
from arboleda.methods.calibration import Threshold
from arboleda.reporting.mistakes import decisions, mistakes
from arboleda.reporting.scored import Scored
from arboleda.study.held_out import HeldOut


def scored(y, probabilities, weights=None, **decision):
    rows = HeldOut(np.array(y), probabilities, np.ones(len(y)) if weights is None else np.array(weights))
    return Scored(rows, np.array([*"ABCDEFGHIJKL"][: probabilities.shape[1]]), np.bincount(y), **decision)


def test_the_confusion_matrix_is_weighted():
    rows = mistakes(scored([0, 0, 1, 1], np.eye(2)[[0, 1, 1, 1]], [30, 10, 0.001, 0.001]), Wording())
    first = rows["confusion"]["rows"][0]
    assert ([text for text, _ in first["cells"]], first["right"]) == (["3", "1"], "75.0%")


def test_many_classes_give_the_worst_and_their_commonest_confusions():
    y = np.repeat(np.arange(12), 4)
    predicted = y.copy()
    predicted[-3:], predicted[4] = 0, 2
    many = mistakes(scored(y, np.eye(12)[predicted]), Wording())["many_classes"]
    assert many["worst"][:2] == [("L", "4", "1", "25%"), ("B", "4", "3", "75%")]
    assert many["pairs"] == [("L", "A", "3"), ("B", "C", "1")]
    assert (many["n_other_classes"], many["least_of_others"]) == (2, "100%")


def test_each_threshold_has_what_it_catches_misses_and_falsely_flags():
    chance = np.array([0.95, 0.6, 0.4, 0.2, 0.001])
    rows = scored([1, 0, 1, 0, 0], np.column_stack([1 - chance, chance]), threshold=Threshold(1, 0.3))
    assert [
        (row["threshold"], row["is_own"], *(text for text, _ in row["cells"]))
        for row in decisions(rows, Wording())["thresholds"]
    ] == [
        ("90%", False, "1", "1", "0", "100%"),
        ("50%", False, "1", "1", "1", "50%"),
        ("30.0%", True, "2", "0", "1", "67%"),
        ("10%", False, "2", "0", "2", "50%"),
    ]
