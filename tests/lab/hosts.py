"""Servers on this machine for the labs: a plain web host, and `arboleda lab`."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from tests.browser import skip_outside_ci

MOCK_RUNTIME = {
    "pyodide.mjs": "text/javascript",
    "pyodide.asm.mjs": "text/javascript",
    "pyodide.asm.wasm": "application/wasm",
    "pyodide-lock.json": "application/json",
    "python_stdlib.zip": "application/zip",
    "numpy-2-wasm32.whl": "application/zip",
}
"""Each file, and the type that it must be served with."""


def runtime_folder():
    folder = Path(__file__).parents[2] / "build" / "pyodide"
    if not folder.is_dir():
        skip_outside_ci("Pyodide is not in build/pyodide: run .ci/browser")
    return folder


def write_mock_runtime(folder):
    """Files that `--runtime` accepts. Each holds its own name."""
    for name in MOCK_RUNTIME:
        (folder / name).write_text(name)
    return folder


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class FaultyHandler(QuietHandler):
    """`faults` says which files are "missing", "mistyped", "dropped" halfway or "replaced" by a page."""

    def __init__(self, faults, *arguments, **options):
        self.faults = faults
        super().__init__(*arguments, **options)

    def do_GET(self):
        self.fault = self.faults.get(self.path.rpartition("/")[2])
        self.path = "/" if self.fault == "replaced" else self.path
        return self.send_error(404) if self.fault == "missing" else super().do_GET()

    def guess_type(self, path):
        return "application/octet-stream" if self.fault == "mistyped" else super().guess_type(path)

    def copyfile(self, source, destination):
        destination.write(source.read(1000 if self.fault == "dropped" else -1))

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()


@contextmanager
def web_host(folder, handler=QuietHandler):
    """Gives the address of a static host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as host:
        Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{host.server_port}/"
        finally:
            host.shutdown()


@contextmanager
def lab_server(*options, program=("-m", "arboleda")):
    """Gives the address that `arboleda lab` printed. It must stop cleanly at Ctrl-C."""
    command = [sys.executable, *program, "lab", "--port", "0", "--no-browser", *options]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=hear_ctrl_c, **pipes) as server:
        try:
            [address] = [word for word in server.stdout.readline().split() if word.startswith("http")]
            yield address
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=20)[1]
            assert server.returncode == 0
        finally:
            server.kill()
