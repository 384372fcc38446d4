"""The assessment page in Chromium, from asking for it until its plots are painted."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

from django.conf import settings
from playwright.sync_api import Page, sync_playwright

from benchmarks.interfaces.timings import Timing
from shm_portal.agencies.models import Role
from tests.access.calling import Browser
from tests.browser.conftest import BROWSERS
from tests.support.portal import free_port, wait_for
from tests.support.world import World

VISITORS, LATER_VISITS = 4, 2
# The second frame begins once the first is painted.
WATCH = """window.moments = Promise.all([
    new Promise((done) => addEventListener("outlined", () => done(performance.now()), true)),
    new Promise((done) => addEventListener("viewchange", () =>
        requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))), true)),
])"""


def timed(world: World) -> dict[str, Timing]:
    session = Browser().caller(world, Role.VIEWER).session
    address, first_s, later_s = world.address("assessment"), [], []
    with _web_server() as url, sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, BROWSERS)))
        chromium = playwright.chromium.launch(executable_path=program)
        for _ in range(VISITORS):
            with chromium.new_context(base_url=url) as context:
                name = settings.SESSION_COOKIE_NAME
                context.add_cookies([{"name": name, "value": session, "url": url}])
                context.add_init_script(WATCH)
                page = context.new_page()
                page.goto("/")  # where a visitor comes from
                first_s.append(_drawn_s(page, address))
                later_s += [_drawn_s(page, address) for _ in range(LATER_VISITS)]
    return {
        f"{stage}, {visit} visit": Timing(list(times_s), remark="the assessment page")
        for visit, moments_s in (("first", first_s), ("later", later_s))
        for stage, times_s in zip(("drawn", "zoomable"), zip(*moments_s, strict=True), strict=True)
    }


def _drawn_s(page: Page, address: str) -> list[float]:
    """When the outline is painted, and when Plotly has taken its place."""
    page.goto(address, wait_until="commit")
    return [moment_ms / 1000 for moment_ms in page.evaluate("window.moments")]


@contextmanager
def _web_server() -> Iterator[str]:
    """With no other process of the portal, so that nothing is assessed or sent."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool:
        assert server.poll() is None
        with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/healthz/web"):
            return True
        return False

    command = [sys.executable, "-m", "shm_portal.server", "web", "--port", str(port)]
    with subprocess.Popen(command) as server:
        try:
            wait_for(answers)
            yield url
        finally:
            server.terminate()
