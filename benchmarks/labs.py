"""How fast the labs answer a control, served and exported. Run `.ci/browser` first."""

import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from time import perf_counter

from playwright.sync_api import sync_playwright

from arboleda.lab.export import export_site

# The costliest move of each scene: one that nothing cached can answer.
MOVES = {
    "tree?cut=7": ("cut", "12"),
    "averaging?max_features=1": ("max_features", "5"),
    "bagging?trees=100&resampling=bootstrap&depth=1": ("depth", "none"),
    "importance?noise=1000": ("copy", "on"),
    "adaboost?round=10": ("data", "circle"),
    "strength?rounds=100&depth=3&noise=25": ("noise", "30"),
    "gradient": ("height", "15"),
}

TIME_A_MOVE = """([name, value]) => new Promise((resolve) => {
  const input = document.querySelector(`[name=${name}][value="${value}"], [name=${name}][type=range]`);
  const widget = input.closest(".widget"), start = performance.now();
  let first;
  new MutationObserver(() => requestAnimationFrame(() => {
    first ??= performance.now() - start;
    if (widget.ariaBusy === "false") resolve([first, performance.now() - start]);
  })).observe(widget.querySelector(".drawing"), { childList: true });
  if (input.type === "radio") input.click();
  else Object.assign(input, { value }).dispatchEvent(new Event("input"));
})"""


def measure(browser, name, address):
    page, start = browser.new_page(), perf_counter()
    page.goto(address)
    page.wait_for_selector("dd")
    print(f"{name}: first figures after {perf_counter() - start:.1f} s")
    for state, move in MOVES.items():
        page.evaluate(
            "state => new Promise(done => { onhashchange = () => done(); location.hash = state })", state
        )
        page.wait_for_selector("main:not(:has([aria-busy=true]))")
        first, last = page.evaluate(TIME_A_MOVE, move)
        print(f"  {state.partition('?')[0]:<10} first result {first:5.0f} ms, finished {last:5.0f} ms")
    page.close()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


with sync_playwright() as playwright, TemporaryDirectory() as folder:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    command = [sys.executable, "-m", "arboleda", "lab", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            measure(browser, "Served", next(w for w in server.stdout.readline().split() if "://" in w))
        finally:
            server.terminate()
    export_site(Path(folder), Path("build/pyodide"))
    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
    Thread(target=host.serve_forever, daemon=True).start()
    measure(browser, "Exported", f"http://127.0.0.1:{host.server_port}/")
