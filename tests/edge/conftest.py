import os
import shutil

import pytest


@pytest.fixture(scope="module")
def sensor_models(catalog):
    """Without the models of parts, to which an exhaust that steps up 50 to 125 °F is a spark plug."""
    return catalog.offering([model for model in catalog.models if not model.bundle.manifest.of_parts])


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, its event loop keeps `asyncio.run` from working."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A fresh page. A script's error, or anything that a content policy blocks, fails the test."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        yield page
    assert not errors
