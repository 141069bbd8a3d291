import json
import socket
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from arboleda.cli import main
from arboleda.lab import server
from tests.lab.hosts import MOCK_RUNTIME


def ask(address, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=20)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    status, body = response.status, response.read().decode()
    connection.close()
    return status, body


def test_the_server_is_on_loopback_and_answers_a_scene(served):
    assert urlsplit(served).hostname == "127.0.0.1"
    status, body = ask(served, "/scenes/cut?cut=12")
    assert (status, json.loads(body)["means"]) == (200, [9050, 22500])


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/scenes/bagging?trees=1000000", 400, "trees must be from 1 to 100"),
        ("/scenes/jury?voters=4", 400, "in steps of 2"),
        ("/scenes/adaboost?data=iris", 400, "data must be one of ten, circle"),
        ("/scenes/floor?compare=1-9", 400, "compare must be some of 1-2-3-4-5"),
        ("/scenes/cut?code=print(1)", 400, "settings are cut"),
        ("/scenes/cell", 404, "The scenes are cut, bootstrap"),
        ("/../server.py", 404, "Not found"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(served, path, status, message):
    answered, body = ask(served, path)
    assert answered == status
    assert message in body


def test_a_local_runtime_is_served_where_the_page_looks_and_may_run(served):
    python = json.loads(ask(served, "/site.json")[1])["python"]
    assert python == {"runtime": "runtime/", "numpy": "numpy-2-wasm32.whl", "is_remote": False}
    for name, media_type in MOCK_RUNTIME.items():
        with build_opener(ProxyHandler({})).open(f"{served}runtime/{name}") as response:
            assert (response.read().decode(), response.headers.get_content_type()) == (name, media_type)
            assert "script-src 'self' 'wasm-unsafe-eval'" in response.headers["Content-Security-Policy"]


def test_nothing_can_be_posted_and_other_host_names_are_refused(served):
    assert ask(served, "/scenes/cut", "POST")[0] == 405
    assert ask(served, "/", Host="labs.invalid")[0] == 400


def test_a_busy_port_is_a_clear_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert main(["lab", "--port", str(port), "--no-browser"]) == 1
    assert f"Cannot use port {port}" in capsys.readouterr().err


def test_the_browser_opens_on_another_port_when_the_usual_one_is_busy(monkeypatch, capsys):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(server, "serve", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        monkeypatch.setattr(server, "_USUAL_PORT", busy.getsockname()[1])
        assert main(["lab"]) == 0
        address = opened.get(timeout=10)
        assert address != server.address_of(busy)
    assert address in capsys.readouterr().out
