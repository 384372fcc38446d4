import shutil

import pytest
from django.conf import settings
from django.test import Client

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the lightest first
WAIT_MS = 120_000  # the first job waits for the worker to load its model


@pytest.fixture(scope="module")
def browser():
    """Django takes Playwright's event loop for a sign of async code, and would refuse to query."""
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not chromium:
        pytest.skip("needs a browser: put chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=WAIT_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def new_page(browser):
    """A console error, which a policy violation is too, fails the test."""
    faults, contexts = [], []

    def new_page(base_url, **options):
        contexts.append(browser.new_context(base_url=base_url, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda line: line.type == "error" and note(page, line.text))
        page.on("pageerror", lambda error: note(page, error))
        return page

    def note(page, fault):
        faults.append(f"{page.url}: {fault}")

    yield new_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def cookies_by_login():
    """Each login goes through the form once, since a password takes a second to check."""
    return {}


@pytest.fixture
def log_in(new_page, portal, cookies_by_login):
    """Opens a page of the running portal, as its first user or with a (username, password)."""

    def log_in(login=None, **options):
        username, password = login or (portal.username, portal.password)
        page = new_page(portal.url, **options)
        key = (username, options.get("java_script_enabled", True))
        page.context.add_cookies(cookies_by_login.get(key, []))
        page.goto("/")
        if key not in cookies_by_login:
            page.get_by_label("Username").fill(username)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Log in").click()
            page.wait_for_url("/")
            cookies_by_login[key] = page.context.cookies()
        return page

    return log_in


@pytest.fixture
def live_page(live_server, transactional_db, new_page):
    """Opens a page on the test's own database, with no workers, as a user or as no one."""

    def live_page(user, **options):
        page = new_page(live_server.url, **options)
        if user:
            client, name = Client(), settings.SESSION_COOKIE_NAME
            client.force_login(user)
            session = {"name": name, "value": client.cookies[name].value, "url": live_server.url}
            page.context.add_cookies([session])
        return page

    return live_page
