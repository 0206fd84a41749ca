"""Headless Chromium, for tests of the pages: `from browser import page  # noqa: F401`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture
def page():
    """A new tab. An uncaught error in one of its scripts fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    # Playwright keeps an event loop running in this thread, so it must not outlive the test.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        tab = browser.new_page()
        errors = []
        tab.on("pageerror", errors.append)
        yield tab
        browser.close()
    assert not errors
