"""A real browser: the Chromium on PATH, driven by Playwright."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000  # a first fit compiles its loops
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-quic"])


@pytest.fixture
def page(browser):
    """Agrees to every question. Fails the test on a script error or a breach of the policy."""
    context = browser.new_context(locale="en-US", permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    faults = []
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", faults.append)
    page.on("console", lambda message: _is_fault(message) and faults.append(message.text))
    yield page
    context.close()
    assert not faults


def _is_fault(message):
    # The browser logs every refusal by the API, which the page then shows or acts on.
    return message.type == "error" and "the server responded with a status of 4" not in message.text
