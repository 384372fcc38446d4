"""A whole night, as a drill: from the earthquake to a signed placard and the report."""

import io
import re
from datetime import UTC, datetime, timedelta

from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.test_upload_to_verdict import PHONE, fits_the_screen, press
from tests.support.portal import wait_for
from tests.support.shaking import QUIET, building, record_csv

DUTY_ADDRESS = "duty@example.org"
TOWN = [
    building("far-depot", latitude=34.9, longitude=-118, system="C2", code_level="high"),
    building("old-mill", latitude=34.02, longitude=-118, system="URM", code_level="pre", people=90),
    building("school", latitude=34.2, longitude=-118.1, people=600),
    building("town-hall", latitude=34.05, longitude=-118.03, people=200),
]
ORDER = ["Severe", "Moderate", "Unknown", "Minor", "None"]


def test_the_whole_night(portal, log_in):
    agency = portal.for_agency("Night County")
    for structure in TOWN:
        agency.add(structure)
    last_week = record_csv(QUIET, start=datetime.now(UTC) - timedelta(days=7))
    agency.settled(agency.upload("town-hall", {"record.csv": last_week}))
    real = real_world(agency)
    username, password = agency.add_login("duty-engineer", "engineer")
    desk = log_in((username, password))
    phone = log_in(agency.add_login("field-inspector", "inspector"), **PHONE)

    subscribe(desk, password)
    start_the_drill(desk)
    drill_url = desk.url
    worst = read_the_ranked_list(desk)
    answer_the_alert(desk, agency, worst)

    desk.goto(drill_url)
    desk.get_by_label(f"Tick {worst}").check()
    press(desk, "Assign the ticked structures")
    desk.get_by_label("Inspector").select_option("field-inspector")
    desk.get_by_label("Instructions").fill("Look at the ground floor first.")
    press(desk, "Assign")
    desk.goto(drill_url)
    first_row = desk.locator("#ranked tbody tr").first
    expect(first_row).to_contain_text("Assigned to field-inspector")

    post_a_placard(phone, worst)
    desk.reload()
    expect(first_row.locator(".placard-link")).to_contain_text("Unsafe")
    with desk.expect_download() as download:
        press(desk, "PDF report", "link")
    pages = [page.extract_text() for page in PdfReader(download.value.path()).pages]
    assert all("DRILL" in text for text in pages)
    assert all(words in " ".join(pages) for words in ("Night exercise", worst, "Unsafe"))
    assert real_world(agency) == real

    press(desk, "End the drill", "link")
    press(desk, "End and remove the drill")
    expect(desk.get_by_role("link", name="Night exercise")).to_have_count(0)
    wait_for(lambda: not agency.call("drills/")[1]["results"])
    assert real_world(agency) == real


def real_world(agency):
    return [agency.call(path)[1]["results"] for path in ("priorities/", "structures/", "records/")]


def is_marked_as_a_drill(page):
    expect(page.locator(".notice.drill")).to_be_visible()
    expect(page).to_have_title(re.compile("^DRILL"))


def subscribe(page, password):
    page.goto("/profile/")
    page.get_by_label("Email").fill(DUTY_ADDRESS)
    page.get_by_label("Present password").fill(password)
    press(page, "Save profile")
    page.goto("/alerts/recipients/mine/")
    press(page, "Save")


def start_the_drill(page):
    press(page, "Earthquakes", "link")
    press(page, "Run a drill", "link")
    page.get_by_label("Name").fill("Night exercise")
    page.get_by_label("Magnitude").fill("7.2")
    page.get_by_label("Silent stations").fill("25")
    page.get_by_label("Seed").fill("1")
    press(page, "Start the drill")
    is_marked_as_a_drill(page)


def read_the_ranked_list(page):
    """The page fills by itself. Gives the name at its top."""
    expect(page.get_by_label("Progress of the drill")).to_contain_text("played out. 3 of 3")
    rows = page.locator("#ranked tbody tr")
    expect(rows.filter(has_text="being assessed")).to_have_count(0)
    expect(rows.filter(has_text="sent no record").locator(".state .badge")).to_have_text("Unknown")
    classes = [text.strip() for text in rows.locator(".state > .badge").all_inner_texts()]
    assert classes == sorted(classes, key=ORDER.index)
    assert (classes[0], classes[-1], len(classes)) == ("Severe", "None", len(TOWN))
    expect(rows.first).to_contain_text("confidence")
    return rows.first.locator(".name").inner_text()


def answer_the_alert(page, agency, name):
    message = wait_for(lambda: agency.mail.to(DUTY_ADDRESS))[0]
    assert "DRILL" in message["Subject"]
    page.goto(re.search(r"http\S+/alerts/\S+", message.get_body(["plain"]).get_content())[0])
    is_marked_as_a_drill(page)

    page.goto("/alerts/")
    row = page.locator("table.alerts tbody tr", has_text=name)
    expect(row).to_contain_text("Drill")
    expect(row.locator(".badge")).to_have_text("Severe")
    row.get_by_role("button", name="Acknowledge").click()
    expect(row).to_have_count(0)


def post_a_placard(page, name):
    press(page, "Inspections", "link")
    press(page, name, "link")
    is_marked_as_a_drill(page)
    expect(page.get_by_text("Look at the ground floor first.")).to_be_visible()
    assert fits_the_screen(page)

    picture = io.BytesIO()
    Image.effect_noise((800, 600), 40).save(picture, "JPEG")
    photo = {"name": "crack.jpg", "mimeType": "image/jpeg", "buffer": picture.getvalue()}
    page.get_by_label("Take a photo").set_input_files(photo)
    expect(page.get_by_alt_text("crack.jpg")).to_be_attached()
    choices = {
        "areas": "Exterior only",
        "structural_damage": "Severe",
        "damage_class": "Severe",
        "placard": "Unsafe",
    }
    for field, words in choices.items():
        page.locator(f".of-{field} label", has_text=words).tap()
    press(page, "Sign inspection")

    expect(page.get_by_label("The inspector found")).to_contain_text("Unsafe")
    expect(page.get_by_label("The model said")).to_contain_text("Severe")
    page.get_by_alt_text("crack.jpg").scroll_into_view_if_needed()
    expect(page.get_by_alt_text("crack.jpg")).not_to_have_js_property("naturalWidth", 0)
    press(page, "Print the placard", "link")
    expect(page.locator(".sheet")).to_contain_text("Not a real placard")
    expect(page.locator(".sheet h1")).to_have_text("Unsafe", ignore_case=True)
    assert fits_the_screen(page)
