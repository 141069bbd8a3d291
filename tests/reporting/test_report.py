import re

import numpy as np
import pandas as pd
import pytest

import arboleda
from arboleda.reporting.analysis import analyse

QUICK = {"settings": {"n_estimators": 15, "effort": 0.01}, "n_jobs": 1}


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
    comparison = arboleda.compare(X, y, **QUICK)
    comparison.ranking = ["forest"]  # Its deep trees fit the noise.
    analysis = analyse(comparison)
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
    one_round = arboleda.compare(X, y, settings={"n_estimators": 1, "effort": 0.01})
    for name in ("bagging", "forest", "adaboost", "gradient"):
        assert found.curves[name].scores[:, -1] == pytest.approx(found.scores[name]["log_loss"][:5])
        assert found.curves[name].scores[:, 0] == pytest.approx(one_round.scores[name]["log_loss"][:5])


def test_coin_flips_are_reported_as_no_skill(report, random):
    page = report(random.normal(size=(200, 4)), random.integers(2, size=200))
    assert "No model predicts “y” clearly better than guessing" in page
    assert "matter most" not in page
    assert re.findall(r'class="mark">([^<]*)', page) == ["may be noise"] * 8 + ["in use"]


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
    assert re.findall(r'<section id="(\w+)', page) == re.findall(r'href="#(\w+)', page)
    assert page.count("<section") >= 8
    assert not re.search(r"\b(nan|NaN|Infinity|None)\b", page)


def test_a_rare_class_that_is_never_found_has_no_rows_listed_as_mistakes(report, random):
    x = random.normal(size=400)
    y = np.where(np.arange(400) < 12, "critical", np.where(x > 0, "mild", "healthy"))
    y[np.argmax(x[12:]) + 12] = "healthy"
    suspects = report(x[:, None], y).partition('id="suspects"')[2].partition("</section>")[0]
    assert re.findall(r"<tr><td>\d+</td><td>(\w+)</td><td>(\w+)", suspects) == [("healthy", "mild")]
    assert "more often than not: “critical”" in suspects


@pytest.mark.parametrize("best", ["auto", "gradient"])
def test_intervals_hold_nine_values_in_ten(random, best):
    x = random.normal(size=500)
    comparison = arboleda.compare(x[:, None], x + random.normal(size=500), **QUICK)
    comparison.ranking = [best]
    coverage, are_own = analyse(comparison).intervals
    assert are_own == (best == "auto")
    assert coverage.covered == pytest.approx(0.9, abs=0.04)


def test_the_spanish_page_has_no_english_and_no_decimal_point(report, random):
    X = pd.DataFrame({"column_15": random.normal(size=120), "nuevo": random.random(120) < 0.5})
    page = (
        report(X, X["nuevo"] ^ (X["column_15"] > 1), lang="es")
        .partition("<body>")[2]
        .partition("<footer>")[0]
    )
    text = re.sub(r"<[^>]*>", " ", page)
    assert re.findall(r"(?i)\d\.\d|\b(?:true|false|n/a|column_15|the|rows)\b", text) == []
    assert {"columna_15", "Verdadero", "0,500"} <= set(text.split())


def test_an_unknown_language_is_refused_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="en or es"):
        arboleda.report(None, None, tmp_path / "report.html", lang="fr")
