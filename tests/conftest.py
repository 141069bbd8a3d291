import signal

import pytest

from tests.browser import browser, open_page  # noqa: F401


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell starts a background job with Ctrl-C ignored, which the tests that press it must undo."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
