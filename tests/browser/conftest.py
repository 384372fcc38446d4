import shutil

import pytest

WAIT_MS = 120_000  # the first job waits for the worker to load its model


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright's event loop runs, Django refuses to query."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs a browser: put chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def log_in(browser, portal):
    """Opens a logged-in page. A console error, which a policy violation is too, fails the test."""
    faults, contexts = [], []

    def log_in(login=None, **options):
        username, password = login or (portal.username, portal.password)
        contexts.append(browser.new_context(base_url=portal.url, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto("/")
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("/")
        return page

    yield log_in
    for context in contexts:
        context.close()
    assert not faults
