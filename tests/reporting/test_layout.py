"""A wide page on a phone, on A4 paper and in a dark theme."""

import io
import re

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

import arboleda
from tests.reporting.firefox import firefox

A4_INSIDE_MARGINS = round((210 - 2 * 12) / 25.4 * 96)
CUT_TABLES = """[...document.querySelectorAll("table")]
    .filter((table) => table.getBoundingClientRect().right > document.documentElement.clientWidth)"""
SCROLL_SIGNS = f"{CUT_TABLES}.map((table) => !table.parentNode.previousElementSibling.hidden)"
QUESTION = "How satisfied are you overall with the service that you received during the last year by "


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("report") / "report.html"
    codes = np.arange(300) % 10
    columns = {
        QUESTION + "phone": codes // 3 + random.random(300),
        QUESTION + "mail": np.array([*"abc"])[codes % 3],
    }
    noise = {f"noise_{index}": random.normal(size=300) for index in range(12)}
    y = np.char.add("subscription_cancellation_reason_", np.where(np.arange(300) < 5, 9, codes).astype(str))
    settings = {"n_estimators": 5, "effort": 0.01}
    arboleda.report(pl.DataFrame(columns | noise), y, path, lang="es", settings=settings, n_jobs=1)
    return path.as_uri()


def assert_is_whole(pdf):
    """The matrix has its last columns, and the folded list its last row."""
    pages = PdfReader(io.BytesIO(pdf)).pages
    text = re.sub(r"\s", "", "".join(page.extract_text() for page in pages))
    assert "12345678910Detectadas" in text
    assert "noise_11número" in text


def test_on_a_phone_every_cut_table_says_that_it_scrolls(address, open_page):
    page = open_page(address, viewport={"width": 360, "height": 800})
    page.locator("#mistakes .scroll-hint").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    signs = page.evaluate(SCROLL_SIGNS)
    assert set(signs) == {True}
    names = page.locator("#importance tbody th").all_inner_texts()
    assert sorted(names[:2]) == [QUESTION + "mail", QUESTION + "phone"]
    assert page.locator("#dependence .axis span").count() == 3
    assert page.locator("#dependence .legend .dot").count() == 4


def test_on_paper_everything_fits_and_nothing_is_folded(address, open_page):
    page = open_page(address, viewport={"width": A4_INSIDE_MARGINS, "height": 800}, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(17, 21, 19)"
    assert_is_whole(page.pdf(format="A4"))
    assert not page.locator(".columns").is_visible()
    page.emulate_media(media="print")
    assert page.evaluate(f"{CUT_TABLES}.length") == 0
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_firefox_fits_a_phone_and_paper_too(address, tmp_path):
    with firefox(tmp_path) as page:
        page.open(address, 360)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("document.querySelectorAll('.chart:not(:has(.trace))').length") == 0
        assert set(page.evaluate(SCROLL_SIGNS)) == {True}
        assert_is_whole(page.print_on_a4())
