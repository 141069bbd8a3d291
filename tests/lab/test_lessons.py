"""The worked examples, read off the page: served and exported, in English and Spanish."""

import re

import pytest

from tests.browser import watched_page
from tests.lab.learner import Learner


@pytest.fixture(scope="module")
def served_pages(browser, served):
    """A page for each locale, kept for all the labs."""
    pages = {}
    for locale in ("en-US", "es-MX"):
        pages[locale] = watched_page(browser, locale=locale)
        pages[locale].goto(served)
    yield pages
    for page in pages.values():
        page.close()


@pytest.fixture(
    params=[
        ("served", "en-US", "en", "."),
        ("served", "es-MX", "es", "."),
        ("exported", "es-ES", "es", ","),
        ("exported", "es-ES", "en", "."),
    ],
    ids=lambda param: f"{param[0]}-{param[2]}",
)
def learner(request, served_pages):
    where, locale, language, decimal_mark = request.param
    page = served_pages[locale] if where == "served" else request.getfixturevalue("exported_page")
    learner = Learner(page, language)
    learner.written = lambda *figures: [figure.replace(".", decimal_mark) for figure in figures]
    switches = not locale.startswith(language)
    if switches:
        page.locator(f".languages [lang={language}]").click()
    yield learner
    shown = page.locator("main > :not(.cell)").all_inner_texts()
    assert not re.search(r"undefined|NaN|null|\{\w+\}", " ".join(shown))
    assert page.problems == []
    if switches:
        page.locator(f".languages [lang={locale[:2]}]").click()


def number(text):
    return float(text.replace(",", ".").removesuffix("%"))


def test_dragging_the_cut_and_drawing_a_bootstrap(learner):
    page = learner.page
    learner.visit("tree")
    readouts = ("left", "right", "before", "after", "reduction")
    assert learner.read(*readouts) == learner.written("6850", "16875", "266.43 M", "132.43 M", "50.3%")
    prices = learner.all_read("[data-scene=cut] .data tr:nth-child(2) td")
    assert prices == ["6500", "7200", "10500", "12000", "21000", "24000"]
    chart = page.locator("[data-scene=cut] [data-figure=fit]")
    chart.locator(".accent").hover(force=True)
    page.mouse.down()
    tick = chart.locator(".axes text").get_by_text("12", exact=True).bounding_box()
    page.mouse.move(tick["x"] + tick["width"] / 2, tick["y"] - 80, steps=5)
    page.mouse.up()
    assert page.locator("#cut").input_value() == "12"
    assert learner.read(*readouts) == learner.written("9050", "22500", "266.43 M", "25.23 M", "90.5%")

    assert learner.all_read(".chip:not(.is-out)") == list("AACDFF")
    assert learner.read("cut", "leaves", "out") == ["RAM ≤ 12", "8875 | 24000", "B, E"]
    assert learner.read("chance") == learner.written("0.335")
    assert re.search("-1675 .. B.* -3000 .. E", learner.all_read("[data-scene=bootstrap] .story")[0])
    learner.press("next")
    assert learner.all_read(".chip:not(.is-out)") != list("AACDFF")


def test_the_jury_and_the_variance_floor(learner):
    learner.visit("averaging")
    assert learner.read("majority") == learner.written("0.837")
    learner.slide("voters", 25)
    assert learner.read("majority") == learner.written("0.983")
    [bagged] = learner.read("rho")
    learner.choose("max_features", 1)
    s2, rho, variance = map(number, learner.read("s2", "rho", "variance"))
    assert rho < number(bagged) - 0.05
    assert variance == pytest.approx(rho * s2 + (1 - rho) * s2 / 10, abs=0.01)


def test_bagging_the_sine(learner):
    learner.visit("bagging")
    assert learner.read("train", "test", "oob") == learner.written("0.002", "0.623", "—")
    for depth, errors in {1: ("1.326", "1.317"), 2: ("0.552", "0.772"), 4: ("0.118", "0.554")}.items():
        learner.choose("depth", depth)
        assert learner.read("train", "test") == learner.written(*errors)
    learner.choose("depth", "none")
    learner.slide("trees", 20)
    assert learner.read("test") == learner.written("0.623")
    learner.choose("resampling", "bootstrap")
    learner.slide("trees", 100)
    errors = learner.read("test", "oob")
    assert list(map(number, errors)) == [pytest.approx(0.498, abs=0.03), pytest.approx(0.541, abs=0.06)]
    assert learner.page.locator("path.faint").count() == 100
    learner.page.locator("button[name=seed]").click()
    assert learner.read("test", "oob") != errors


def test_noise_fools_impurity_and_a_copy_takes_credit(learner):
    learner.visit("importance")
    assert learner.all_read("text.impurity") == learner.written("0.59", "0.34", "0.07")
    learner.choose("noise", 1000)
    assert learner.all_read("text.impurity")[2:] == learner.written("0.07", "0.10")
    assert learner.all_read("text.permutation")[2:] == learner.written("0.08", "0.00")
    learner.choose("noise", "none")
    learner.choose("copy", "on")
    assert learner.all_read("text.permutation")[::4] == learner.written("0.37", "1.06")


def test_gradient_boosting_step_by_step_and_with_an_outlier(learner):
    page = learner.page
    learner.visit("gradient")
    for error in ("2.594", "1.643"):
        learner.button("next").first.click()
        assert learner.read("residual_error") == learner.written(error)
    learner.choose("rate", "0.3")
    learner.choose("stopping", "on")
    assert learner.read("kept", "validation") == learner.written("17", "0.485")
    page.locator(".grip").hover()
    page.mouse.down()
    tick = page.locator("[data-figure=models] .axes .end").get_by_text("15").bounding_box()
    page.mouse.move(tick["x"] + 200, tick["y"] + tick["height"] / 2, steps=2)
    page.mouse.up()
    assert learner.read("squared_error", "absolute_error") == learner.written("3.678", "0.527")
    assert learner.read("step", "alpha", "gap") == learner.written("0.7520", "0.7520", "0.0000")


def test_adaboost_round_by_round(learner):
    learner.visit("adaboost")
    assert learner.read("stump", "error", "alpha") == learner.written("x ≤ 3.5 → +1", "0.3000", "0.4236")
    learner.press("next")
    weights = ["0.0714"] * 6 + ["0.1667"] * 3 + ["0.0714"]
    assert learner.all_read("[data-figure=stump] .value") == learner.written(*weights)
    learner.press("next")
    assert learner.all_read(".rounds td") == learner.written(
        *("1", "x ≤ 3.5 → +1", "0.3000", "0.4236", "3"),
        *("2", "x ≤ 9.5 → +1", "0.2143", "0.6496", "3"),
        *("3", "x ≤ 6.5 → -1", "0.1818", "0.7520", "0"),
    )
    sums = ["0.321"] * 3 + ["-0.526"] * 3 + ["0.978"] * 3 + ["-0.321"]
    assert learner.all_read("[data-figure=sums] .value") == learner.written(*sums)
    learner.choose("data", "circle")
    learner.wait()
    learner.slide("round", 100)
    assert number(*learner.read("test")) < 10
    learner.choose("data", "ten")
    learner.wait()
    assert learner.page.locator("#round").input_value() == "10"


def test_weak_to_strong_with_wrong_labels_and_early_stopping(learner):
    learner.visit("strength")
    assert list(map(number, learner.read("weak", "boosted", "forest"))) == pytest.approx(
        [82, 95, 95], abs=1.5
    )
    learner.slide("noise", 20)
    learner.choose("depth", 3)
    learner.slide("rounds", 100)
    overfitted, train, forest = map(number, learner.read("boosted", "boosted_train", "forest"))
    assert train == 100
    assert forest > overfitted + 5
    learner.choose("stopping", "on")
    assert number(*learner.read("boosted")) > overfitted + 4


def test_the_quiz_explains_and_scores(learner):
    learner.visit("quiz")
    quiz = learner.words["quiz"]
    for card, question in zip(learner.page.locator(".quiz li").all(), quiz["questions"], strict=True):
        card.get_by_role("button").nth(0).click()
        assert card.locator(".verdict b").inner_text() == quiz["wrong" if question["right"] else "right"]
        assert card.get_by_role("button").nth(question["right"]).get_attribute("class") == "option is-right"
    assert learner.all_read(".score") == [quiz["score"].format(right=4, answered=12, total=12)]
    learner.page.get_by_role("button", name=quiz["again"]).click()
    assert learner.page.locator(".is-right").count() == 0
