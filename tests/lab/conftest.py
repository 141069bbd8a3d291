from functools import partial

import pytest

from arboleda.cli import main
from tests.browser import launched_browser, watched_page
from tests.lab.hosts import FaultyHandler, lab_server, runtime_folder, web_host, write_mock_runtime


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The address of `arboleda lab`. Its figures need no Pyodide, so its runtime is a mock."""
    with lab_server("--runtime", write_mock_runtime(tmp_path_factory.mktemp("runtime"))) as address:
        yield address


@pytest.fixture(scope="package")
def browser():
    with launched_browser() as chromium:
        yield chromium


@pytest.fixture(scope="package")
def idle_pages():
    """Blank pages that earlier tests have done with, each with the options that it was made with."""
    return []


@pytest.fixture
def open_page(browser, idle_pages):
    """As in `tests.browser`, but a page is used again, as making one takes longer than most tests."""
    opened = []

    def open_at(address, **options):
        page = next((page for page, made_with in idle_pages if made_with == options), None)
        if page:
            idle_pages.remove((page, options))
        else:
            page = watched_page(browser, **options)
        opened.append((page, options))
        page.goto(address)
        return page

    yield open_at
    problems = [problem for page, _ in opened for problem in page.problems]
    for page, options in opened:
        if not page.is_closed():
            page.unroute_all()
            page.evaluate("sessionStorage.clear()")
            page.goto("about:blank")
            page.problems.clear()
            idle_pages.append((page, options))
    assert problems == []


@pytest.fixture(scope="package")
def host_faults():
    """The exported site's host gets these files wrong, as {name: fault}."""
    return {}


@pytest.fixture(scope="package")
def exported_page(browser, host_faults, tmp_path_factory):
    """The exported site, in a subfolder of a web host, in Spanish. Tests share it to share its Python."""
    folder = tmp_path_factory.mktemp("host") / "my course"
    assert main(["lab", "--export", str(folder), "--runtime", str(runtime_folder())]) == 0
    with web_host(folder.parent, partial(FaultyHandler, host_faults)) as address:
        page = watched_page(browser, locale="es-ES")
        page.goto(f"{address}my%20course/")
        yield page
        page.close()
