"""Debian's Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.browser import skip_outside_ci

_OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'
_READY = "WebDriver BiDi listening on "


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def open(self, address, width):
        self._send("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": 800})
        self._send("browsingContext.navigate", context=self._tab, url=address, wait="complete")
        self.evaluate("await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def evaluate(self, expression):
        script, target = f"(async () => JSON.stringify({expression}))()", {"context": self._tab}
        answer = self._send("script.evaluate", expression=script, target=target, awaitPromise=True)
        return json.loads(answer["result"]["value"])

    def print_on_a4(self):
        paper = {"width": 21, "height": 29.7}
        answer = self._send("browsingContext.print", context=self._tab, page=paper, shrinkToFit=False)
        return base64.b64decode(answer["data"])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr")
    if program is None:
        skip_outside_ci("Firefox ESR is not on the PATH: run .ci/browser")
    (profile / "user.js").write_text(_OFFLINE)
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if _READY in line).partition(_READY)[2].strip()
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
