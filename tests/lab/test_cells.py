"""The Python cells, under `arboleda lab`."""

import json
import re
import shutil
from hashlib import sha256

import pytest

from tests.lab.hosts import QuietHandler, lab_server, runtime_folder, web_host
from tests.lab.learner import Learner

expect = pytest.importorskip("playwright.sync_api").expect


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


def test_a_cell_runs_in_the_browser_on_a_python_that_is_fetched_only_at_run(open_page, tmp_path):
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
            learner = Learner(open_page(f"{address}#gradient"))
            assert learner.read("residual_error") == ["2.594"]
            assert asked == []
            learner.run_cell("not_started")
            expect(learner.page.locator(".advice")).to_contain_text("--runtime")
            learner.page.problems[:] = [problem for problem in learner.page.problems if "404" not in problem]
            _imitate_the_official_distribution(tmp_path)
            code = learner.page.locator(".cell textarea").input_value() + "\nimport sys\nsys.platform"
            assert re.fullmatch(r"By hand: (.*)\nLibrary: \1\n'emscripten'\n", learner.run_cell("done", code))
            learner.page.close()


def _imitate_the_official_distribution(folder):
    """There, the lock file leads from the name "numpy" to its wheel."""
    shutil.copytree(runtime_folder(), folder, dirs_exist_ok=True)
    [wheel] = folder.glob("numpy-*.whl")
    lock = json.loads((folder / "pyodide-lock.json").read_bytes())
    lock["packages"]["numpy"] |= {"file_name": wheel.name, "sha256": sha256(wheel.read_bytes()).hexdigest()}
    (folder / "pyodide-lock.json").write_text(json.dumps(lock))
