import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    candidates = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    if not (executable := os.environ.get("CHROMIUM") or next(filter(None, candidates), None)):
        pytest.skip("requires Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    page, problems = browser.new_context().new_page(), []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda problem: problems.append(problem))
    yield page
    page.context.close()
    assert not problems
