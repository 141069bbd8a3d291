import numpy as np
import polars as pl
import pytest

import arboleda
from arboleda.messages.wording import Wording
from arboleda.reporting.analysis import analyse
from arboleda.reporting.finding import find

N = 400
DAYS = np.datetime64("2022-01-01") + 3 * np.arange(N)


def finding(columns, y, **options):
    comparison = arboleda.compare(
        pl.DataFrame(columns), y, settings={"n_estimators": 15, "effort": 0.01}, n_jobs=1, **options
    )
    headline, sentences, warnings = find(comparison, analyse(comparison), Wording())
    return headline, " ".join(sentences), " ".join(warnings)


def test_a_trend_is_no_success_and_its_noise_columns_are_not_named(random):
    columns = {"day": DAYS, "a": random.normal(size=N), "b": random.normal(size=N)}
    headline, lede, warnings = finding(columns, np.arange(N) + random.normal(size=N), times=DAYS)
    assert headline == "“y” follows time, and no model clearly beats carrying its latest level forward"
    assert "Apart from time, no column matters beyond noise." in lede
    assert "trees cannot follow a trend" in warnings
    # Over a period of 40 rows, the latest level falls behind by 1 to 40.
    assert float(warnings.partition("is off by ")[2].split()[0]) == pytest.approx(20.5, abs=1)


def test_a_steady_target_has_no_trend(random):
    x = random.normal(size=N)
    headline, lede, warnings = finding({"day": DAYS, "x": x}, x + random.normal(size=N), times=DAYS)
    assert headline.startswith("The best model predicts “y” with an average error")
    assert ("“x” alone gives nearly all" in lede, warnings) == (True, "")


@pytest.mark.parametrize(
    "columns", [{"day": DAYS}, {"year": 2020 + np.arange(N) // 120, "month": np.arange(N) // 10 % 12 + 1}]
)
def test_time_is_not_accused_of_leaking(random, columns):
    headline, lede, warnings = finding(columns | {"a": random.normal(size=N)}, np.arange(N) + 0.5)
    assert headline == "The best model predicts “y” worse on later dates than on shuffled rows"
    assert lede.startswith("The figures on this page are for shuffled rows")
    assert "suspiciously well" not in warnings
    assert "“month”" not in lede


def test_a_date_that_gives_the_whole_score_is_a_doubt(random):
    left = np.arange(N) < 140
    headline, _, warnings = finding({"last_visit": DAYS, "a": random.normal(size=N)}, left)
    assert headline.endswith("but the date alone does nearly as well")
    assert warnings.startswith("The model rests on “last_visit”.")


def test_classes_that_follow_time_are_compared_with_the_latest_class(random):
    y = np.arange(N) >= 195
    headline, _, warnings = finding(
        {"day": DAYS, "a": random.normal(size=N)}, y ^ (np.arange(N) % 10 == 2), times=DAYS
    )
    assert headline == "“y” follows time, and no model clearly beats carrying its latest level forward"
    assert "with no model, is wrong for 10.0% of the rows" in warnings


def test_a_date_that_only_one_outcome_has_is_a_leak(random):
    left = random.random(N) < 0.4
    columns = {"closed": np.where(left, DAYS, np.datetime64("NaT", "D")), "a": random.normal(size=N)}
    assert "“closed” predicts “y” suspiciously well" in finding(columns, left)[2]


@pytest.mark.parametrize(("share", "missed", "false"), [(0.1, 0.1, 0), (0.4, 0.03, 0.03)])
def test_an_imperfect_leak_is_named(random, share, missed, false):
    y = random.random(N) < share
    refund = random.random(N) < np.where(y, 1 - missed, false)
    headline, _, warnings = finding({"refund": refund, "a": random.normal(size=N)}, y)
    assert headline.endswith("but the answer may be leaking in")
    assert "“refund”" in warnings


def test_a_class_that_is_never_found_is_in_the_headline(random):
    y = np.where(np.arange(N) < 12, "fatal", np.char.add("type ", (np.arange(N) % 11).astype(str)))
    headline, _, warnings = finding({"a": np.arange(N) % 11 // 4, "b": np.arange(N) % 11 % 4}, y)
    assert headline.endswith("but never finds “fatal”")
    assert warnings.startswith("“fatal” has 12 rows, and the model finds 0 of them.")


def test_three_rows_support_no_claim_and_no_accusation(random):
    y = np.arange(N) < 3
    headline, _, warnings = finding({"a": random.normal(size=N) + 9 * y, "b": random.normal(size=N)}, y)
    assert headline == "There are too few cases to tell whether “y” can be predicted"
    assert warnings.startswith("“True” has 3 rows")
