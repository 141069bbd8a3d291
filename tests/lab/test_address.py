"""The address bar, the history and the reader's place."""

import re

import pytest

from tests.lab.learner import Learner

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_shared_address_restores_the_settings_and_the_language(served, open_page):
    learner = Learner(open_page(f"{served}#bagging", locale="fr-FR"))
    expect(learner.page).to_have_url(f"{served}?lang=en#bagging")
    learner.slide("trees", 30)
    learner.choose("resampling", "bootstrap")
    [error] = learner.read("test")
    learner.page.get_by_role("button", name="Español").click()
    assert learner.read("test") == [error.replace(".", ",")]
    expect(learner.page).to_have_url(f"{served}?lang=es#bagging?trees=30&resampling=bootstrap")
    friend = Learner(open_page(learner.page.url), "es")
    assert friend.read("test") == learner.read("test")
    assert friend.page.locator("html").get_attribute("lang") == "es"


def test_a_mistyped_address_gives_the_nearest_settings(served, open_page):
    learner = Learner(open_page(f"{served}?lang=constructor#bagging?trees=5000&depth=<b>&seed=x&other=1"))
    assert learner.read("test") == ["0.623"]
    assert learner.page.locator("#trees").input_value() == "100"
    assert Learner(open_page(f"{served}#nowhere")).read("reduction") == ["50.3%"]


@pytest.mark.parametrize(("tag", "error"), [("es-MX", "0.623"), ("ES_es", "0,623")])
def test_a_language_s_region_sets_the_decimal_mark(served, open_page, tag, error):
    learner = Learner(open_page(f"{served}?lang={tag}#bagging"), "es")
    assert learner.read("test") == [error]
    learner.visit("strength")
    assert "0.3" in learner.all_read(".cell code")
    assert f"?lang=es-{tag[-2:].upper()}#strength" in learner.page.url


def test_back_and_forward_work_across_a_change_of_language(served, open_page):
    learner = Learner(open_page(served), "es")
    page = learner.page
    learner.slide("cut", 12)
    page.locator("nav [href='#bagging']").click()
    page.get_by_role("button", name="Español").click()
    page.go_back()
    expect(page.locator("h1")).to_have_text(learner.words["tree"]["title"])
    expect(page).to_have_url(f"{served}?lang=es#tree?cut=12")
    assert learner.read("reduction") == ["90,5%"]
    page.go_forward()
    expect(page.locator("h1")).to_have_text(learner.words["bagging"]["title"])


def test_the_address_follows_play(served, open_page):
    learner = Learner(open_page(f"{served}#bagging?trees=20"))
    learner.wait()
    learner.press("play")
    learner.page.wait_for_function("() => document.querySelector('#trees').value > 25")
    shown, address = learner.page.evaluate("[document.querySelector('#trees').value, location.hash]")
    assert int(shown) - int(re.search(r"trees=(\d+)", address)[1]) in (0, 1)


def test_the_address_holds_the_curves_to_compare_and_each_has_a_label(served, open_page):
    learner = Learner(open_page(f"{served}#averaging"))
    for tried in (1, 3):
        learner.choose("max_features", tried)
    expect(learner.page).to_have_url(re.compile("max_features=3&compare=1-5$"))
    friend = Learner(open_page(learner.page.url))
    labels = "[data-figure=variance] text.start:is(.grey, .blue)"
    assert friend.all_read(labels) == ["1", "3", "5"]
    friend.page.locator("[name=compare][value='5']").uncheck()
    assert friend.all_read(labels) == ["1", "3"]


def test_back_and_reload_return_to_the_reader_s_place(served, open_page):
    learner = Learner(open_page(f"{served}#gradient?step=5"))
    page = learner.page
    learner.wait()
    page.locator("nav [aria-current]").click()
    assert page.locator("#step").input_value() == "5"
    page.locator("summary").last.click()
    page.locator("footer a").scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    assert top > 2000
    page.locator("footer a").click()
    page.wait_for_function("() => document.querySelector('.quiz') && scrollY === 0")
    for come_back in (page.go_back, page.reload):
        come_back()
        page.wait_for_function("top => Math.abs(scrollY - top) < 2", arg=top)
        assert page.locator("details[open]").count() == 1


def test_a_quiz_link_sets_up_its_scene_and_the_answers_outlast_a_reload(served, open_page):
    learner = Learner(open_page(f"{served}#quiz"))
    page, card = learner.page, learner.page.locator(".quiz li").nth(9)
    card.get_by_role("button", name="The absolute loss").click()
    page.reload()
    expect(page.locator(".score")).to_contain_text("1 of 1 right")
    card.get_by_role("link").click()
    expect(page.locator("#height")).to_have_value("15")
    learner.wait()
    expect(page.locator("[data-scene=outlier] .grip")).to_be_in_viewport()
