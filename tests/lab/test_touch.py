"""A finger on a phone."""

import re

import pytest

from tests.lab.learner import Learner

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


def swipe(learner, element, *moves):
    """From the middle of an element, through points that many pixels (right, down) from there."""
    learner.wait()
    element.evaluate("element => element.scrollIntoView({ block: 'center' })")
    box, touch = element.bounding_box(), learner.page.context.new_cdp_session(learner.page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for index, (right, down) in enumerate([(0, 0), *moves]):
        event = {
            "type": "touchMove" if index else "touchStart",
            "touchPoints": [{"x": x + right, "y": y + down}],
        }
        touch.send("Input.dispatchTouchEvent", event)
        learner.wait()
    # A finger that rests before it lifts does not fling the page.
    learner.page.wait_for_timeout(100)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize("lab", ["tree", "bagging", "gradient"])
def test_a_vertical_swipe_only_scrolls(served, open_page, lab):
    learner = Learner(open_page(f"{served}#{lab}", **PHONE))
    page = learner.page
    learner.wait()
    settings = "[...document.querySelectorAll('[type=range]')].map(input => input.value)"
    before = page.evaluate(settings)
    for element in page.locator(".is-draggable, .drawing:has(.grip), .grip, [type=range]").all():
        swipe(learner, element, (3, -2), (7, -8), (9, -20), (14, -60), (25, -120))
        box = element.bounding_box()
        assert box["y"] + box["height"] / 2 < 300
        assert page.evaluate(settings) == before


def test_a_finger_drags_the_cut_sideways(served, open_page):
    learner = Learner(open_page(served, **PHONE))
    swipe(learner, learner.page.locator("[data-scene=cut] .accent"), (23, 2), (98, 9))
    expect(learner.page.locator("[data-readout=reduction]")).to_have_text("90.5%")


def test_a_finger_taps_and_slides_a_slider(served, open_page):
    learner = Learner(open_page(f"{served}#bagging", **PHONE))
    learner.page.locator("#trees").tap()
    expect(learner.page).to_have_url(re.compile("trees=5.$"))
    swipe(learner, learner.page.locator("#trees"), (20, 1), (60, 3), (110, 5))
    expect(learner.page).to_have_url(re.compile("trees=100$"))


def test_a_finger_drags_the_outlier_once_it_has_tapped_it(served, open_page):
    learner = Learner(open_page(f"{served}#gradient", **PHONE))
    grip, height = learner.page.locator(".grip"), learner.page.locator("#height")
    grip.tap()
    expect(height).to_have_value("-0.5")
    swipe(learner, grip, (0, -20), (2, -60), (0, -200))
    expect(height).to_have_value("15")
    learner.page.locator("[data-figure=models] figcaption").tap()
    swipe(learner, grip, (0, 20), (2, 60), (0, 200))
    expect(height).to_have_value("15")
