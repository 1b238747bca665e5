"""The Chromium page that browser tests use, and a hosted console to open in it."""

import os
import shutil

import pytest

from tests.support import browser

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE = 120


@pytest.fixture
def page():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("No Chromium on PATH, so the console was not tested in a browser. Install `chromium`.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_default_timeout(1000 * PATIENCE)
        yield page


@pytest.fixture
def harness(home, tmp_path):
    with browser.reviewing_harness(home, tmp_path / "kb") as harness:
        yield harness


@pytest.fixture
def tab(page, harness, monkeypatch):
    with browser.tabs(page.context.browser, harness, monkeypatch) as open_tab:
        yield open_tab
