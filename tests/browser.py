"""Fixtures that drive Chromium. `.ci/browser` installs it."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@contextmanager
def launched_browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        skip_outside_ci("Chromium is not on the PATH: run .ci/browser")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_outside_ci("Playwright is not installed: it is in the test extra")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*_QUIET, _LOOPBACK_ONLY])


# Playwright keeps an event loop running in this thread, so it must end before other modules' tests start.
@pytest.fixture(scope="module")
def browser():
    with launched_browser() as chromium:
        yield chromium


def watched_page(browser, **options):
    """A page whose `problems` lists its console errors, exceptions and requests beyond this machine."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, "locale": "en-US"} | options)
    page.problems = problems = []

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme in ("http", "https") and address.hostname != "127.0.0.1":
            problems.append(f"Asked for {request.url}")

    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", check_request)
    return page


@pytest.fixture
def open_page(browser):
    """open_page(address, **options of Playwright's new_page). The test fails if the page had `problems`."""
    pages = []

    def open_at(address, **options):
        pages.append(watched_page(browser, **options))
        pages[-1].goto(address)
        return pages[-1]

    yield open_at
    problems = [problem for page in pages for problem in page.problems]
    for page in pages:
        page.close()
    assert problems == []
