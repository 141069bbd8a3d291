"""An exported site on a host that fails."""

import pytest

from tests.lab.hosts import QuietHandler, web_host
from tests.lab.learner import PATIENCE, Learner

expect = pytest.importorskip("playwright.sync_api").expect

FAULTS = [
    ("pyodide.asm.wasm", "missing", "HTTP 404"),
    ("pyodide.asm.wasm", "mistyped", "application/wasm"),
    ("pyodide.asm.wasm", "dropped", "network error"),
    ("pyodide.asm.mjs", "mistyped", "module"),
    ("python_stdlib.zip", "replaced", "a web page"),
]


def test_a_file_that_does_not_load_is_named_and_can_be_tried_again(exported_folder, open_page):
    faults = list(FAULTS)

    class FaultyHandler(QuietHandler):
        def has(self, fault):
            return any(self.path.endswith(name) and fault == kind for name, kind, _ in faults[:1])

        def do_GET(self):
            self.path = "/" if self.has("replaced") else self.path
            return self.send_error(404) if self.has("missing") else super().do_GET()

        def guess_type(self, path):
            return "application/octet-stream" if self.has("mistyped") else super().guess_type(path)

        def copyfile(self, source, destination):
            destination.write(source.read(1000 if self.has("dropped") else -1))

        def end_headers(self):
            self.send_header("Cache-Control", "no-store")
            super().end_headers()

    with web_host(exported_folder, FaultyHandler) as address:
        learner = Learner(open_page(address))
        while faults:
            name, _, cause = faults[0]
            detail = learner.page.locator(".notice small").first
            expect(detail).to_contain_text(f"{name}: ", timeout=PATIENCE)
            expect(detail).to_contain_text(cause, timeout=PATIENCE)
            del faults[0]
            learner.button("try_again").first.click()
        assert learner.read("reduction", "chance") == ["50.3%", "0.335"]
    expected = ("Failed to load", "network error", "HTTP 404", "a web page")
    learner.page.problems[:] = [p for p in learner.page.problems if not any(text in p for text in expected)]
