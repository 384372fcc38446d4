"""The earthquake page's scripts: refreshing, ticks and the map."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from shm_portal.triage import actions
from tests.support.inspecting import signed
from tests.support.shaking import SEVERE, building
from tests.support.town import shaken_town

town = pytest.fixture(shaken_town, name="town")
pytestmark = pytest.mark.django_db(transaction=True)
WAIT_MS = 20_000


@pytest.fixture
def page(live_page, owner, town):
    """On the earthquake's page, with a clock that the test can wind on."""
    page = live_page(owner)
    page.clock.install()
    page.goto(f"/earthquakes/{town.earthquake.pk}/")
    return page


def test_a_refresh_keeps_ticks_focus_and_typing(page, town, monkeypatch):
    from playwright.sync_api import expect

    page.get_by_label("Structure name").fill("half typed")
    page.get_by_label("Tick Library").check()
    page.get_by_label("Tick Depot").check()
    monkeypatch.setattr("shm_portal.pages.ranked.PAGE_SIZE", 3)
    town.shake(town.start, farm=SEVERE)
    page.clock.fast_forward(11_000)

    expect(page).to_have_title(re.compile("2 severe"), timeout=WAIT_MS)
    assert page.locator("#assign output").inner_text() == "2 ticked, 1 now on another page"
    assert page.get_by_label("Tick Depot").is_checked()
    assert page.evaluate("document.activeElement.value") == "depot"
    assert page.get_by_label("Structure name").input_value() == "half typed"
    page.get_by_role("button", name="Assign the ticked").click()
    asked = parse_qs(urlsplit(page.url).query)
    assert asked == {"earthquake": [str(town.earthquake.pk)], "structure": ["depot", "library"]}


def test_the_inspection_column_stays_in_view_on_a_laptop(page, town):
    signed(town.structures["school"], "moderate", seen_at=town.start - timedelta(minutes=1))
    page.set_viewport_size({"width": 1280, "height": 800})
    page.reload()
    assert "Shaken since" in page.locator("#ranked").inner_text()
    assert page.locator("#ranked").evaluate("list => list.scrollWidth - list.clientWidth") == 0


def test_the_map_spans_the_antimeridian_and_leads_to_the_worst_of_a_pile(page, town):
    from playwright.sync_api import expect

    # The library and the severe school lie together, midway between the others.
    longitudes = {"school": 180, "library": -180, "depot": 179.9, "farm": -179.9, "annexe": -179.95}
    for slug, longitude in longitudes.items():
        moved = building(slug, latitude=-17, longitude=longitude)
        actions.save_structure(town.agency, moved, town.structures[slug])
    page.reload()
    caption = "5 on the map; numbers are places in the list. 1 has no position: 1 unknown."
    expect(page.locator(".caption")).to_have_text(caption, timeout=WAIT_MS)

    canvas, tip = page.locator("canvas"), page.locator(".tip")
    box = canvas.bounding_box()
    canvas.hover(position={"x": 30, "y": box["height"] / 2})
    assert tip.inner_text() == "2. Depot: Moderate"
    canvas.press("ArrowLeft")
    with page.expect_response(re.compile("map.json")):
        page.clock.fast_forward(11_000)
    canvas.click(position={"x": box["width"] / 2 + 50, "y": box["height"] / 2})
    page.wait_for_url("/structures/school/", timeout=WAIT_MS)
