"""The Python cells, in a browser."""

import json
import re
import shutil
from hashlib import sha256

import pytest

from tests.lab.hosts import QuietHandler, lab_server, runtime_folder, web_host
from tests.lab.learner import PATIENCE, Learner

expect = pytest.importorskip("playwright.sync_api").expect


def run(learner, ending, code=None):
    """The output, once the cell's status is `ending`."""
    editor = learner.page.locator(".cell textarea")
    if code is not None:
        editor.fill(code)
    editor.press("Control+Enter")
    status = learner.page.locator(".cell .actions [role=status]")
    expect(status).to_have_text(learner.words["page"][ending], timeout=PATIENCE)
    return learner.page.locator(".cell .output").first.text_content()


def test_runs_share_nothing_and_lose_no_text(exported, open_page):
    learner = Learner(open_page(exported))
    page = learner.page
    flood = (
        "import numpy\nnumpy.pi = 3\nprint('<b>ñ</b>' * 9000)\nfrom arboleda import RandomForestClassifier"
    )
    assert re.fullmatch(
        r"(<b>ñ</b>)+.*\n\[The rest of the output is not shown.\]", run(learner, "failed", flood)
    )
    expect(page.locator(".error")).to_contain_text("line 4")
    expect(page.locator(".advice")).to_contain_text("Use the functions in arboleda.methods")

    run(learner, "running", "import numpy\nprint(round(numpy.pi, 2), end='')\nwhile True: pass")
    expect(page.locator(".cell .output").first).to_have_text("3.14")
    learner.slide("cut", 12)
    assert learner.read("reduction") == ["90.5%"]
    learner.press("stop")
    assert learner.all_read(".cell .output") == ["3.14", ""]
    assert learner.button("run").is_visible()


def test_restoring_the_example_can_be_undone_even_after_a_reload(served, open_page):
    learner = Learner(open_page(served))
    editor = learner.page.locator(".cell textarea")
    example = editor.input_value()
    editor.fill("mine = 1")
    learner.press("restore")
    assert editor.input_value() == example
    learner.page.reload()
    learner.press("undo_restore")
    assert editor.input_value() == "mine = 1"


def test_a_served_cell_runs_in_the_browser_from_a_local_runtime(open_page):
    with lab_server("--runtime", str(runtime_folder())) as address:
        learner = Learner(open_page(f"{address}#gradient"))
        code = learner.page.locator(".cell textarea").input_value() + "\nimport sys\nsys.platform"
        assert re.fullmatch(r"By hand: (.*)\nLibrary: \1\n'emscripten'\n", run(learner, "done", code))
        learner.page.close()


def test_a_served_page_asks_another_host_for_python_only_at_run(open_page, tmp_path):
    asked = []

    class Distribution(QuietHandler):
        def end_headers(self):
            asked.append(self.path)
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

    with web_host(tmp_path, Distribution) as host:
        program = f"""
from arboleda.cli import main
from arboleda.lab import runtime
runtime._OFFICIAL_RUNTIME = {host!r}
main()"""
        with lab_server(program=["-c", program]) as address:
            learner = Learner(open_page(f"{address}#importance"))
            assert learner.read("test") == ["0.69"]
            assert asked == []
            run(learner, "not_started")
            expect(learner.page.locator(".advice")).to_contain_text("--runtime")
            learner.page.problems[:] = [problem for problem in learner.page.problems if "404" not in problem]
            _imitate_the_official_distribution(tmp_path)
            assert "raffle     impurity 0.08" in run(learner, "done")
            learner.page.close()


def _imitate_the_official_distribution(folder):
    """There, the lock file leads from the name "numpy" to its wheel."""
    shutil.copytree(runtime_folder(), folder, dirs_exist_ok=True)
    [wheel] = folder.glob("numpy-*.whl")
    lock = json.loads((folder / "pyodide-lock.json").read_bytes())
    lock["packages"]["numpy"] |= {"file_name": wheel.name, "sha256": sha256(wheel.read_bytes()).hexdigest()}
    (folder / "pyodide-lock.json").write_text(json.dumps(lock))
