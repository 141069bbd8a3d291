import signal
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from arboleda.cli import main
from tests.browser import skip_outside_ci

RUNTIME = Path(__file__).parents[2] / "build" / "pyodide"


@pytest.fixture(scope="session")
def served():
    """The address that a running `arboleda lab` printed. It must stop cleanly at Ctrl-C."""
    command = [sys.executable, "-m", "arboleda", "lab", "--port", "0", "--no-browser"]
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


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The address of an exported site, in a subfolder of a plain web host."""
    if not RUNTIME.is_dir():
        skip_outside_ci("Pyodide is not in build/pyodide: run .ci/browser")
    root = tmp_path_factory.mktemp("host")
    assert main(["lab", "--export", str(root / "my course"), "--runtime", str(RUNTIME)]) == 0
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=root)) as host:
        Thread(target=host.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}/my%20course/"
        host.shutdown()
