import re

import numpy as np
import pandas as pd
import pytest

import arboleda
from arboleda.messages.wording import Wording
from arboleda.reporting import tables
from arboleda.reporting.analysis import analyse

QUICK = {"settings": {"n_estimators": 15}, "n_jobs": 1}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def report(tmp_path):
    def report(X, y, **options):
        """The page without its scripts."""
        arboleda.report(X, y, tmp_path / "report.html", **QUICK | options)
        return (tmp_path / "report.html").read_text("utf-8").partition("<script>")[0]

    return report


def test_permutation_finds_the_signal_where_impurity_prefers_noise(random):
    y = random.integers(2, size=600)
    X = np.column_stack([random.normal(size=600), y ^ (random.random(600) < 0.3)])
    settings = {"n_estimators": 15, "adaboost.max_depth": 12, "gradient.max_depth": 12}
    analysis = analyse(arboleda.compare(X, y, settings=settings))
    assert analysis.impurity[0] > analysis.impurity[1]
    assert analysis.permutation[1] > 0.05 > abs(analysis.permutation[0])


def test_partial_dependence_recovers_each_effect(random):
    X = pd.DataFrame({"x": random.uniform(-1, 1, 600), "kind": random.choice(["a", "b", None], 600)})
    y = 10 * X["x"] + 4 * (X["kind"] == "b") - 4 * X["kind"].isna()
    slope, steps = analyse(arboleda.compare(X, y, **QUICK)).dependences
    assert np.polyfit(slope.grid, slope.predictions, 1)[0] == pytest.approx(10, abs=0.5)
    by_level = steps.predictions[np.argsort(steps.grid)]
    assert by_level - by_level[0] == pytest.approx([0, 4, -4], abs=0.4)


def test_a_curve_runs_from_one_tree_to_the_models_score(random):
    X = random.normal(size=(150, 3))
    y = X.argmax(axis=1)
    found = arboleda.compare(X, y, metric="log_loss", curves=True, **QUICK)
    one_round = arboleda.compare(X, y, settings={"n_estimators": 1})
    for name in ("bagging", "forest", "adaboost", "gradient"):
        assert found.curves[name].scores[:, -1] == pytest.approx(found.scores[name]["log_loss"][:5])
        assert found.curves[name].scores[:, 0] == pytest.approx(one_round.scores[name]["log_loss"][:5])


def test_the_confusion_matrix_is_weighted_and_merges_rare_classes():
    y = np.repeat(np.arange(12), 10)
    found = arboleda.compare(y[:, None], y, sample_weight=np.where(y < 9, 1.2, 0.4), **QUICK)
    table = tables.confusion(found, analyse(found), Wording("en"))
    assert table["labels"] == [*"012345678", "(all others)"]
    assert [row["cells"][index][0] for index, row in enumerate(table["rows"])] == ["12"] * 10


def test_coin_flips_are_reported_as_no_skill(report, random):
    page = report(random.normal(size=(200, 4)), random.integers(2, size=200))
    assert "No model predicts “y” clearly better than guessing" in page
    assert "matter most" not in page
    assert 'class="mark"' not in page


def test_a_rare_class_is_reported_by_how_much_of_it_ranks_highest(report):
    # The column singles out half of the rare rows. The others tie with every common row.
    y = np.arange(400) < 40
    page = report((np.arange(400) < 20)[:, None], y)
    found = int(re.search(r"puts (\d+)% of the “True” rows of “y” in its top 10%", page)[1])
    assert 50 <= found <= 55


def test_two_copies_of_the_answer_are_both_named(report, random):
    y = pd.Series(random.choice(["stayed", "left"], 200), name="churn")
    X = pd.DataFrame({"age": random.normal(size=200), "closed": y == "left", "reason": y.str.upper()})
    warning = re.search(r'class="warning">.*', report(X, y))[0]
    assert re.search("“(closed|reason)” and “(closed|reason)” each predict “churn”", warning)


def test_suspect_rows_keep_their_positions_when_weightless_rows_are_left_out(report):
    x = np.arange(100.0)
    y = (x > 30) ^ (x == 80)
    page = report(np.column_stack([x // 10]), y, sample_weight=x >= 10)
    assert "<tr><td>80</td><td>False</td><td>True</td>" in page


@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        (np.arange(5)[:, None], [*"aaaab"], {}),
        (np.arange(5)[:, None], [0.5, 1.5, 1.5, 2.0, 7.1], {"lang": "es"}),
        (np.zeros((40, 1)), [0, 1] * 20, {}),
        (np.full((40, 2), np.nan), np.arange(40.0), {}),
        (np.array([[np.inf], [-np.inf], [np.nan], [1.0]] * 10), [1e-9, 2e-9, 3e-9, 4e-9] * 10, {}),
        (np.array([[1.0], [np.nan]] * 20), [True, False] * 20, {"lang": "es"}),
        (np.arange(40)[:, None], np.arange(40) // 10, {"groups": np.arange(40) // 10}),
        (np.arange(40)[:, None], np.arange(40) // 10, {"times": np.arange(40), "task": "regression"}),
    ],
)
def test_odd_tables_get_a_report_with_no_undefined_number(report, X, y, options):
    page = report(X, y, **options)
    assert page.count("<section") == 8
    assert not re.search(r"\b(nan|NaN|Infinity|None)\b(?! is)", page)


def test_an_unknown_language_is_refused_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="en or es"):
        arboleda.report(None, None, tmp_path / "report.html", lang="fr")
