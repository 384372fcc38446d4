"""From a structure with no channels to a verdict, and then a second file with no clicks."""

from playwright.sync_api import expect

from tests.browser.test_upload_to_verdict import PHONE, csv_file, fits_the_screen, press, upload
from tests.support.shaking import QUIET, SEVERE, building, record_csv


def from_the_logger(drift):
    return csv_file(record_csv(drift, unit=None).replace(b"base,roof", b"Base X,Top X"))


def test_a_first_upload_makes_the_channels_on_a_phone(portal, log_in):
    portal.add(building("unmapped").model_copy(update={"channels": ()}))
    page = log_in(**PHONE)
    page.goto("/structures/unmapped/")
    upload(page, from_the_logger(QUIET))

    expect(page.locator(".small-plot")).to_have_count(2)
    top = page.locator(".found > li", has_text="Top X")
    expect(top.get_by_label("Height (m)", exact=True)).to_have_value("10.5")
    top.get_by_label("What Top X is").select_option("ignore")
    expect(top.get_by_label("Height (m)", exact=True)).to_be_hidden()
    top.get_by_label("What Top X is").select_option("new")
    page.locator(".questions").get_by_label("Unit").fill("m/s2")
    press(page, "Confirm and assess")
    expect(top).to_contain_text("A new channel needs an azimuth")
    assert fits_the_screen(page)

    page.get_by_label("Azimuth of X").fill("90")
    press(page, "Confirm and assess")
    expect(page.locator("#verdict .headline .badge")).to_have_text("None")

    page.goto("/structures/unmapped/")
    upload(page, from_the_logger(SEVERE))
    expect(page.locator("#verdict .headline .badge")).to_have_text("Severe")
