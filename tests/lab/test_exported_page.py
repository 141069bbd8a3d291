"""The exported site's own Python. The test that reloads the page is first, so later ones keep its Python."""

import re

import pytest

from tests.lab.learner import PATIENCE, Learner

expect = pytest.importorskip("playwright.sync_api").expect

FAULTS = [
    ("pyodide.asm.wasm", "missing", "HTTP 404"),
    ("pyodide.asm.wasm", "mistyped", "application/wasm"),
    ("pyodide.asm.wasm", "dropped", "network error"),
    ("pyodide.asm.mjs", "mistyped", "module"),
    ("python_stdlib.zip", "replaced", "a web page"),
]


@pytest.fixture
def learner(exported_page, host_faults):
    yield Learner(exported_page, "es")
    host_faults.clear()
    problems, exported_page.problems[:] = list(exported_page.problems), []
    assert problems == []


def test_a_file_that_does_not_load_is_named_and_can_be_tried_again(learner, host_faults):
    page, detail = learner.page, learner.page.locator(".notice small").first
    page.evaluate("history.replaceState(null, '', '#tree')")
    load = page.reload
    for name, fault, cause in FAULTS:
        host_faults[name] = fault
        load()
        expect(detail).to_contain_text(re.compile(f"{name}: .*{cause}"), timeout=PATIENCE)
        host_faults.clear()
        load = learner.button("try_again").first.click
    load()
    assert learner.read("reduction", "chance") == ["50,3%", "0,335"]
    expected = ("Failed to load", "network error", "HTTP 404", "a web page")
    page.problems[:] = [p for p in page.problems if not any(text in p for text in expected)]


def test_runs_of_a_cell_share_nothing_and_lose_no_text(learner):
    page = learner.page
    learner.visit("tree")
    flood = (
        "import numpy\nnumpy.pi = 3\nprint('<b>ñ</b>' * 9000)\nfrom arboleda import RandomForestClassifier"
    )
    output, notice = learner.run_cell("failed", flood).split("\n")
    assert re.match("(<b>ñ</b>){2000}", output)
    assert notice == learner.words["page"]["output_cut"]
    expect(page.locator(".error")).to_contain_text("line 4")
    expect(page.locator(".advice")).to_contain_text("Usa las funciones de arboleda.methods")

    learner.run_cell("running", "import numpy\nprint(round(numpy.pi, 2), end='')\nwhile True: pass")
    expect(page.locator(".cell .output").first).to_have_text("3.14")
    learner.slide("cut", 12)
    assert learner.read("reduction") == ["90,5%"]
    # The Python that now starts for a third run would only take the processor from later tests.
    with page.expect_worker() as spare:
        learner.press("stop")
    spare.value.evaluate("setTimeout(close)")
    assert learner.all_read(".cell .output") == ["3.14", ""]
    assert learner.button("run").is_visible()
