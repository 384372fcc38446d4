"""The main job in a real browser, through a running portal and its worker."""

import pytest
from playwright.sync_api import expect

from tests.support.shaking import SEVERE, building, record_csv

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
AXIS_RANGES = """() => Object.entries(document.querySelector("#timeline .plot").layout)
    .filter(([name]) => name.startsWith("xaxis")).map(([, axis]) => axis.range)"""
SAMPLE_STEPS = """() => { const x = document.querySelector("#timeline .plot")._fullData[0].x;
    return Array.from(x).slice(1).map((time, index) => time - x[index]) }"""
DROP = """([name, text]) => { const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true});
    document.querySelector(".drop").dispatchEvent(drop) }"""


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def upload(page, file):
    press(page, "Upload a record", "link")
    page.get_by_label("Drop one record's files").set_input_files(file)
    press(page, "Upload and assess")


def csv_file(content):
    return {"name": "record.csv", "mimeType": "text/csv", "buffer": content}


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_imperial_county_is_severe_with_resets_and_a_heatmap(real_data, log_in):
    folder = real_data / "imperial-county-services-1979"
    page = log_in()
    press(page, "Add a structure", "link")
    press(page, "Add from a TOML file instead", "link")
    page.get_by_label("Description").set_input_files(folder / "structure.toml")
    press(page, "Add structure")
    expect(page.locator(".sketch circle").first).to_be_visible()
    upload(page, folder / "record.csv")
    expect(page.locator("#channels")).to_contain_text("13 channels found, 1 to confirm")
    held = []
    page.route("**/plotly.min.js", lambda route: held.append(route))
    press(page, "See the verdict", "link")

    expect(page.locator("#verdict .headline .badge")).to_have_text("Severe")
    expect(page.locator("#drift")).to_contain_text("90 % interval")
    expect(page.locator("#timeline .outline")).to_be_visible()
    expect(page.locator("#timeline .keys").first).to_contain_text("ch4")
    held[0].continue_()
    expect(page.locator("#timeline .hm image").first).to_be_visible()
    expect(page.locator("#timeline .outline")).to_be_hidden()
    expect(page.locator("#timeline .scatterlayer .point").first).to_be_visible()  # a reset
    assert max(page.evaluate(SAMPLE_STEPS)) > 0.015

    area = page.locator("#timeline .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 40, steps=4)
    page.mouse.up()
    expect(page.locator("#timeline-status")).not_to_contain_text("Showing 0.00")
    east_west, north_south = page.evaluate(AXIS_RANGES)
    assert east_west == north_south and 4 < east_west[0] < east_west[1] < 16
    assert page.evaluate(SAMPLE_STEPS) == pytest.approx([0.01] * len(page.evaluate(SAMPLE_STEPS)))

    press(page, "SHM Portal", "link")
    expect(page.get_by_role("row", name="Imperial County").first).to_contain_text("Severe")


def test_a_new_structure_goes_through_the_forms_on_a_phone(log_in):
    page = log_in(**PHONE)
    press(page, "Add a structure", "link")
    page.get_by_label("Name", exact=True).fill("Library <i>annex</i>")
    page.get_by_label("Structural system").select_option("C1")
    page.get_by_label("Code level").first.select_option("low")
    page.get_by_label("Height (m)").fill("10.5")
    page.get_by_label("Storeys").fill("3")
    assert fits_the_screen(page)
    press(page, "Save structure")
    expect(page.get_by_role("heading", level=1)).to_have_text("Library <i>annex</i>")

    press(page, "Add a channel", "link")
    for name, height_m, button in (
        ("base", "0", "Save and add another"),
        ("<b>roof</b>", "10.5", "Save channel"),
    ):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Height (m)").fill(height_m)
        page.get_by_label("Azimuth").fill("90")
        press(page, button)
        expect(page.get_by_text(f"Channel {name} is saved")).to_be_visible()
    assert fits_the_screen(page)

    press(page, "Upload a record", "link")
    page.wait_for_load_state()
    content = record_csv(SEVERE, unit=None).decode().replace("roof", "<b>roof</b>")
    page.evaluate(DROP, ["quake.csv", content])
    expect(page.locator("#upload-files")).to_contain_text("quake.csv")
    press(page, "Upload and assess")
    expect(page.get_by_text("This record needs more information")).to_be_visible()
    page.locator(".questions").get_by_label("Unit").fill("m/s2")
    press(page, "Confirm and assess")

    expect(page.locator("#verdict .headline .badge")).to_have_text("Severe")
    lines = page.locator("#timeline .scatterlayer .trace:not(:has(.point))")
    expect(lines).to_have_count(3)
    press(page, "<b>roof</b>, 10.5 m")
    expect(lines).to_have_count(2)
    press(page, "Zoom in")
    expect(page.locator("#timeline-status")).to_have_text("Showing 12.00 to 28.00 s.")
    press(page, "All of the record")
    expect(page.locator("#timeline-status")).to_have_text("Showing 0.00 to 40.00 s.")
    assert fits_the_screen(page)
    press(page, "SHM Portal", "link")
    assert fits_the_screen(page)


def test_uploading_needs_no_javascript(portal, log_in):
    portal.add(building("plain"))
    page = log_in(java_script_enabled=False)
    press(page, "Plain", "link")
    upload(page, csv_file(record_csv(SEVERE)))
    expect(page.locator("#verdict .headline .badge")).to_have_text("Severe")


def test_the_portfolio_follows_a_record_without_a_reload(portal, log_in):
    portal.add(building("watched"))
    page = log_in()
    page.clock.install()
    page.goto("/")
    row = page.get_by_role("row", name="Watched")
    expect(row).to_contain_text("No record has arrived yet")
    portal.settled(portal.upload("watched", {"record.csv": record_csv(SEVERE)}))
    page.clock.fast_forward(20_000)
    expect(row).to_contain_text("Severe")
