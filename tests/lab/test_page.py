"""How the page behaves, whatever the lesson."""

import re

import pytest

from tests.lab.learner import PATIENCE, Learner

expect = pytest.importorskip("playwright.sync_api").expect

PAGES = ("tree", "averaging", "bagging", "importance", "adaboost", "strength", "gradient", "quiz")


def test_a_slow_answer_dims_the_old_figures_and_never_overwrites_a_newer_one(served, open_page):
    learner = Learner(open_page(f"{served}#adaboost"))
    learner.wait()
    held = []
    learner.page.route(re.compile("round=2&"), lambda route: held.append(route))
    with learner.page.expect_request(re.compile("round=2&")):
        learner.press("next")
    learner.press("next")
    expect(learner.page.locator(".figures")).to_have_css("opacity", "0.45")
    with learner.page.expect_response(re.compile("round=2&")):
        held[0].continue_()
    assert learner.read("alpha") == ["0.7520"]
    expect(learner.page.locator(".figures")).to_have_css("opacity", "1")


def test_a_lost_server_is_reported_and_the_page_recovers(served, open_page):
    learner = Learner(open_page(f"{served}#adaboost"))
    learner.wait()
    learner.page.route(re.compile("scenes/"), lambda route: route.abort(), times=1)
    learner.press("next")
    expect(learner.page.locator(".notice")).to_contain_text("The server does not answer")
    learner.press("try_again")
    assert learner.read("alpha") == ["0.6496"]
    learner.press("next")
    assert learner.read("alpha") == ["0.7520"]
    assert learner.page.locator(".notice").is_hidden()
    assert "ERR_FAILED" in learner.page.problems.pop()


def test_play_runs_to_the_last_round_and_stops(served, open_page):
    learner = Learner(open_page(f"{served}#adaboost?data=circle&round=95"))
    learner.press("play")
    expect(learner.page.locator(".rounds tbody tr")).to_have_count(100, timeout=PATIENCE)
    learner.press("play")
    learner.press("pause")
    assert int(learner.page.locator("#round").input_value()) < 95


def test_a_lab_can_be_worked_by_keyboard_alone(served, open_page):
    learner = Learner(open_page(f"{served}#bagging"))
    page = learner.page
    learner.wait()

    def tab_to(selector, key):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus-visible").count():
                return page.keyboard.press(key)
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#trees", "End")
    tab_to("[name=resampling]", "ArrowRight")
    assert float(*learner.read("test")) < 0.55
    tab_to("summary", "Enter")
    assert page.get_by_text("It has memorised the points").is_visible()
    tab_to("li:nth-child(4) .link", "Enter")
    assert learner.read("single") == ["1.317"]
    assert page.locator(".widget:focus").count() == 1


@pytest.mark.parametrize(("width", "scheme", "language"), [(320, "dark", "es"), (768, "light", "en")])
def test_every_page_fits_a_small_screen(served, open_page, width, scheme, language):
    screen = {"viewport": {"width": width, "height": 700}, "color_scheme": scheme}
    learner = Learner(open_page(f"{served}#quiz", locale=language, **screen), language)
    for name in PAGES:
        learner.visit(name)
        assert learner.page.evaluate("document.documentElement.scrollWidth") == width, name
    paper = learner.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (max(map(int, re.findall(r"\d+", paper))) < 64) == (scheme == "dark")
