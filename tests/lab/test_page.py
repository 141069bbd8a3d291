"""How the page behaves, whatever the lesson."""

import re

import pytest

from tests.lab.learner import PATIENCE, Learner

expect = pytest.importorskip("playwright.sync_api").expect

PAGES = ("tree", "averaging", "bagging", "adaboost", "strength", "quiz")


def test_a_shared_address_restores_the_settings_and_the_language(served, open_page):
    learner = Learner(open_page(f"{served}#bagging", locale="fr-FR"))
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


def test_a_slow_answer_never_overwrites_a_newer_one(served, open_page):
    learner = Learner(open_page(f"{served}#adaboost"))
    learner.wait()
    held = []
    learner.page.route(re.compile("round=2&"), lambda route: held.append(route))
    with learner.page.expect_request(re.compile("round=2&")):
        learner.press("next")
    learner.press("next")
    with learner.page.expect_response(re.compile("round=2&")):
        held[0].continue_()
    assert learner.read("alpha") == ["0.7520"]


def test_a_lost_server_is_reported_and_the_page_recovers(served, open_page):
    learner = Learner(open_page(f"{served}#adaboost"))
    learner.wait()
    learner.page.route(re.compile("scenes/"), lambda route: route.abort(), times=1)
    learner.press("next")
    expect(learner.page.locator(".notice")).to_contain_text("The server does not answer")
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
    learner = Learner(open_page(served, locale=language, **screen), language)
    for name in PAGES:
        learner.visit(name)
        assert learner.page.evaluate("document.documentElement.scrollWidth") == width, name
    paper = learner.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (max(map(int, re.findall(r"\d+", paper))) < 64) == (scheme == "dark")


def test_a_finger_drags_the_cut(served, open_page):
    learner = Learner(open_page(served, viewport={"width": 375, "height": 800}, has_touch=True))
    handle = learner.page.locator("[data-scene=cut] .accent")
    learner.wait()
    box, touch = handle.bounding_box(), learner.page.context.new_cdp_session(learner.page)
    for kind, moved in [("touchStart", 12), ("touchMove", 35), ("touchMove", 110)]:
        finger = {"x": box["x"] + moved, "y": box["y"] + 12}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        learner.wait()
    expect(learner.page.locator("[data-readout=reduction]")).to_have_text("90.5%")


def test_a_served_page_shows_the_code_but_cannot_run_it(served, open_page):
    learner = Learner(open_page(served))
    expect(learner.page.locator(".cell pre")).to_contain_text("fit_tree")
    assert learner.button("run").count() == 0


def test_cells_run_edits_and_survive_errors_and_endless_loops(exported, open_page):
    learner = Learner(open_page(f"{exported}#strength?rounds=1"))
    page = learner.page
    editor, output, status = (page.locator(f".cell {part}") for part in ("textarea", "pre", "[role=status]"))

    def run(ending, code=None):
        if code is not None:
            editor.fill(code)
        editor.press("Control+Enter")
        expect(status).to_have_text(learner.words["page"][ending], timeout=PATIENCE)
        return output.inner_text()

    assert re.search(r"One stump: 82.0%\n.*\nGradient boosting: .*\nRandom forest: 9", run("done"))
    learner.visit("tree")
    assert "Sum of squares: 25230000" in run("done")
    edited = editor.input_value().replace("max_depth=1", "max_depth=2")
    assert "Sum of squares: 5870000" in run("done", edited)
    assert "ZeroDivisionError" in run("failed", "1 / 0")
    assert run("done", "print('<b>ñ</b>', end='')") == "<b>ñ</b>"

    run("running", "while True: print('again')")
    expect(output).to_contain_text("The rest of the output is not shown")
    learner.slide("cut", 12)
    assert learner.read("reduction") == ["90.5%"]
    learner.press("stop")
    learner.press("restore")
    learner.press("run")
    expect(output).to_contain_text("Sum of squares: 25230000", timeout=PATIENCE)
