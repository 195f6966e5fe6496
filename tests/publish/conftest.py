import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    # Ubuntu's chromium is a snap, which cannot read the tests' temporary folders.
    program = shutil.which("google-chrome") or shutil.which("chromium")
    assert program, "these tests need google-chrome or chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()
