import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

REPORT = "report houses.csv --target price --set n_estimators=10 --set effort=0.01"
MARKUP = ["</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "'\"{{7*7}}{0}&amp;"]
COLLIDING_TICKS = """[...document.querySelectorAll(".xtick + .xtick")].filter((tick) => {
    const [one, other] = [tick, tick.previousSibling].map((label) => label.getBoundingClientRect());
    const overlap = Math.min(one.right, other.right) - Math.max(one.left, other.left);
    return overlap > 1 && !tick.innerHTML.includes("rotate(45");
}).map((tick) => tick.textContent)"""


def open_report(open_page, width=1280, **options):
    """The page, once its charts are drawn. It may ask for nothing at all."""
    page, requests = open_page("about:blank", viewport={"width": width, "height": 800}, **options), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("report.html").resolve().as_uri())
    page.wait_for_function("() => !document.querySelector('.chart:not(:has(.trace))')")
    assert requests == [address]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    return page


def test_the_report_opens_offline_and_names_a_mistyped_row(houses, run, open_page):
    price = houses["price"].scatter(41, 4_000)
    houses.with_columns(price).write_csv("houses.csv", separator=";")
    assert run(f"{REPORT} -o report.html").status == 0
    page = open_report(open_page)
    assert page.inner_text("h1").startswith("The best model predicts “price” with an average error of")
    assert "“area” and “zone”" in page.inner_text(".lede")
    assert page.locator(".chart").count() == 6
    assert page.locator("#importance tbody th").all_inner_texts() == ["area", "zone", "noise may be noise"]
    assert page.locator("#dependence dt").all_inner_texts() == ["north", "south"]
    assert page.locator("#suspects tbody td").all_inner_texts()[:2] == ["43", "4000.0"]
    assert "semicolon" in page.inner_text("#reading")
    assert "id (row id)" in page.inner_text("#reading")


def test_the_spanish_report_fits_a_phone_and_leads_with_a_leak(houses, run, open_page):
    taxed = houses.with_columns(tax=pl.col("price") * 0.16)
    taxed.with_columns(houses["price"].scatter(0, None)).write_csv("houses.csv")
    assert "“tax” predicts “price” suspiciously well" in run(f"{REPORT} -o report.html --lang es").out
    page = open_report(open_page, 360)
    assert page.get_attribute("html", "lang") == "es"
    assert "puede haber una fuga" in page.inner_text("h1")
    assert "La columna «tax»" in page.inner_text(".warning")
    assert "Filas excluidas por no tener 'price': 1" in page.inner_text("#reading")


def test_markup_in_names_and_values_stays_text(tmp_path, monkeypatch, run, open_page):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    labels = random.choice(MARKUP, 150)
    hints = np.where(random.random(150) < 0.9, labels, random.choice(MARKUP, 150))
    columns = {MARKUP[0]: labels, MARKUP[1]: hints, MARKUP[2]: random.normal(size=150), "\x1b[2J<b>": 1}
    pl.DataFrame(columns).write_csv("&lt;.csv")
    result = run(["report", "&lt;.csv", "-t", "1", "--set", "n_estimators=10", "-o", "report.html"])
    page = open_report(open_page, 360)
    assert "\x1b" not in result.out
    assert page.evaluate("window.ran") is None
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert MARKUP[0] in page.inner_text("h1")
    assert MARKUP[0] in page.title()
    assert "&lt;.csv" in page.inner_text(".eyebrow")
    assert page.locator("#dependence figcaption").all_inner_texts() == [
        MARKUP[1],
        f"{MARKUP[2]} may be noise",
    ]
    assert sorted(page.locator("#dependence dt").all_inner_texts()) == sorted(MARKUP)
    assert [text[2:] for text in page.locator(".confusion tbody th").all_inner_texts()] == sorted(MARKUP)
    assert r"\x1b[2J<b>" in page.inner_text("#reading")


def test_suspect_rows_are_as_the_file_has_them(houses, run, open_page):
    minutes = np.random.default_rng(0).integers(1440, size=300)
    columns = {
        "hour": [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes],
        "discount": [f"{row % 30}%" for row in range(300)],
        "postcode": [f"0{1000 + row % 3}" for row in range(300)],
        "price": np.where(np.arange(300) == 42, 9e9, 1e9 + 1e6 * minutes).astype(int),
    }
    pl.DataFrame(columns).write_csv("houses.csv")
    run(f"{REPORT} -o report.html --lang es-MX")
    page = open_report(open_page, 360)
    cells = page.locator("#suspects tbody tr").first.locator("td").all_inner_texts()
    assert {"44", "9000000000", columns["hour"][42], "12%", "01000"} < set(cells)
    assert re.search(r"0\.\d{3}", page.inner_text("#models"))
    ticks = page.locator(".chart text").all_text_contents()
    assert "12:00" in ticks
    assert not [tick for tick in ticks if tick.endswith("B")]
    assert page.evaluate(COLLIDING_TICKS) == []


def test_evaluate_writes_a_page_that_leads_with_what_has_changed(houses, run, open_page):
    run("fit houses.csv -t price --model quantile --set n_estimators=30 -o m.arboleda")
    houses.with_columns(pl.col("area") * 10.76).write_csv("feet.csv")
    assert run("evaluate m.arboleda feet.csv -o feet.csv").status == 1
    assert "Wrote report.html" in run("evaluate m.arboleda feet.csv -o report.html").out
    page = open_report(open_page, 360)
    assert (
        page.inner_text("h1")
        == "On these rows, the model does not predict “price” clearly better than guessing"
    )
    worse, bias, drift, intervals = page.locator(".warning").all_inner_texts()
    assert "Its R² has worsened from 0.9" in worse
    assert "too high by" in bias
    assert "“area” has left its usual range" in drift
    assert "Its intervals for 90% hold" in intervals
    assert page.locator("#drift tbody th").all_inner_texts() == ["area drifted", "zone", "noise"]


def test_evaluate_owns_up_to_training_rows_and_shows_the_models_threshold(houses, run, open_page):
    run("fit houses.csv -t zone --model forest --set n_estimators=30 -o m.arboleda")
    run("evaluate m.arboleda houses.csv --threshold 0.3 -o report.html --lang es")
    page = open_report(open_page, 360)
    assert page.inner_text("h1").startswith("El modelo se entrenó con estas filas")
    assert not re.search(
        "filas nuevas|no ha(bía)? visto", page.inner_text("header") + page.inner_text("#mistakes")
    )
    assert page.inner_text("#decisions .best th") == "30,0\u202f% en uso"
    assert page.locator("#decisions .chart").count() == 2


@pytest.mark.parametrize(
    "options", ["-o houses.csv", "-o other.csv", "-o no/r.html", "-o r.html --lang fr", ""]
)
def test_a_mistake_is_one_line_and_writes_nothing(houses, run, options):
    result = run(f"{REPORT} {options}")
    assert result.status > 0
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert [path.name for path in Path().iterdir()] == ["houses.csv"]
