"""From a spreadsheet's row to a structure that is ready, in a real browser."""

from playwright.sync_api import expect

from tests.support.resting import as_csv, at_rest
from tests.support.shaking import building

SHEET = b"Name;Kind;System;Code level;Stories;Height (m)\nOld library;building;C1;low;3;10,5\n"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose(page, content):
    file = {"name": "file.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def test_a_structure_is_led_from_import_to_its_readiness_check(log_in):
    page = log_in(viewport={"width": 375, "height": 740})
    step = page.locator("#setup [aria-current]")
    press(page, "Import", "link")
    choose(page, SHEET)
    press(page, "Check the file")
    expect(page.locator("#added")).to_contain_text("10.5 m")
    press(page, "Import")
    page.goto("/structures/old-library/")
    expect(step).to_have_text("Add its channels")

    press(page, "Type them in", "link")
    for name, height_m, button in (
        ("base", 0, "Save and add another"),
        ("roof", 10.5, "Save channel"),
    ):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Height (m)").fill(str(height_m))
        page.get_by_label("Azimuth").fill("90")
        press(page, button)
        expect(page.get_by_text(f"Channel {name} is saved.")).to_be_visible()
    expect(step).to_have_text("Ambient record or period")

    press(page, "Upload an ambient record", "link")
    choose(page, as_csv(at_rest(building(), {90: 2.4}, duration_s=300)))
    page.locator("main button.primary").click()
    page.wait_for_url("**/records/**")
    page.goto("/structures/old-library/")
    expect(page.locator("#setup")).to_contain_text("first frequency of 2.")
    press(page, "Review and confirm it", "link")
    page.get_by_role("button", name="Use 2.").click()

    expect(page.locator("#summary")).to_contain_text("Ready, with limits")
    for words in ("Drift is measured over storeys 1 to 3", "Motion north-south is not assessed"):
        expect(page.get_by_text(words)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
