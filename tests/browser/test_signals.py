"""Zooming into a continuous record in a real browser, and exporting what is shown."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ingest.table_writer import write_csv
from tests.support.shaking import building
from tests.support.storing import two_earthquakes

ROOF = """() => { const plot = document.querySelector("#timeline .plot");
    const line = plot._fullData.find((trace) => trace.name === "roof");
    return [Array.from(line.x), Array.from(line.y)] }"""


def test_a_zoom_fetches_the_samples_and_the_export_follows_it(portal, log_in):
    portal.add(building("continuous"))
    traces = two_earthquakes()
    record_id = portal.upload("continuous", {"record.csv": write_csv(traces)})
    assert portal.settled(record_id)["status"] == "done"
    page = log_in(timezone_id="Asia/Tokyo")
    page.goto(f"/records/{record_id}/signals/")
    status = page.locator("#timeline-status")
    expect(status).to_have_text("Showing 2024-03-09 23:50:00 to 2024-03-10 00:10:00 UTC.")
    _, heights = np.array(page.evaluate(ROOF), dtype=float)
    assert len(heights) < 2600 and np.nanmax(np.abs(heights)) == pytest.approx(traces[1].peak)
    expect(page.locator("#timeline .notes")).to_contain_text(["has a gap"])

    area = page.locator("#timeline .nsewdrag").last
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + 808 / 1200 * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 828 / 1200 * box["width"], box["y"] + 40, steps=4)
    page.mouse.up()
    expect(status).to_contain_text("Showing 2024-03-10 00:03:2")
    before = status.inner_text()
    page.get_by_role("button", name="Zoom in").click()
    expect(status).not_to_have_text(before)
    times_s, heights = np.array(page.evaluate(ROOF), dtype=float)
    assert np.diff(times_s) == pytest.approx(0.01)
    np.testing.assert_allclose(heights, traces[1].values[np.rint(times_s * 100).astype(int)], 1e-6)

    shown = status.inner_text()
    page.get_by_text("Choose channels").click()
    page.get_by_role("checkbox", name="roof").check()
    page.get_by_role("button", name="Show these").click()
    expect(page.locator("#timeline h3")).to_have_text(["Windows", "roof (m/s2)"])
    expect(status).to_have_text(shown)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    heading, *rows = download.value.path().read_text().splitlines()
    assert heading == "time,roof (m/s2)" and len(rows) == pytest.approx(len(times_s), abs=2)

    page.set_viewport_size({"width": 375, "height": 740})
    page.reload()
    expect(status).to_have_text(shown)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
