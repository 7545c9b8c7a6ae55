import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.pages import open_page

# Otherwise Chromium contacts Google's hosts.
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
OFFLINE_FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=30_000)


# Not for the session: while Playwright runs, its event loop blocks other modules' `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FNF_CHROMIUM") or next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not path:
        pytest.skip("Chromium is not on PATH, and FNF_CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE_FLAGS, "--disable-gpu"])


@pytest.fixture
def page(request, browser, server):
    """A phone's viewport, where overflow is likeliest, unless the test passes another width."""
    with open_page(browser, server, getattr(request, "param", 360)) as page:
        yield page
