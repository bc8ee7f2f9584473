"""Opens a file in the Chromium on the PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


def opened(browser, path, width):
    """The tab's `requests` has the address of all that the page asked for."""
    tab = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    tab.requests = []
    tab.on("request", lambda request: tab.requests.append(request.url))
    tab.goto(path.as_uri())
    return tab
