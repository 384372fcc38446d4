from playwright.sync_api import expect

from shm_portal.triage import assigning
from tests.support.inspecting import image_bytes

WAIT_MS = 20_000


def test_a_lost_signal_and_a_refusal_lose_nothing(
    browser, live_server, client, structure, owner, settings
):
    (inspection,) = assigning.assign([structure], owner, owner)
    client.force_login(owner)
    name = settings.SESSION_COOKIE_NAME
    phone = browser.new_context(viewport={"width": 390, "height": 844})
    phone.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
    page = phone.new_page()
    page.goto(f"{live_server.url}/inspections/{inspection.pk}/")
    sign = page.get_by_role("button", name="Sign inspection")

    phone.set_offline(True)
    page.get_by_label("Exterior only").check()
    page.get_by_role("group", name="Class found").get_by_label("Severe").check()
    page.get_by_role("group", name="Placard").get_by_label("Inspected").check()
    page.get_by_label("Notes", exact=True).fill("A column has sheared.")
    for colour in ("blue", "green"):
        shot = {"name": "image.jpg", "mimeType": "image/jpeg", "buffer": image_bytes(colour=colour)}
        page.get_by_label("Take a photo").set_input_files(shot)
    sign.click()
    expect(page.get_by_text("The portal is not answering")).to_be_visible(timeout=WAIT_MS)

    phone.set_offline(False)
    expect(page.locator("#photo-list img")).to_have_count(2, timeout=WAIT_MS)
    sign.click()
    expect(page.get_by_role("link", name="A green placard cannot")).to_be_visible(timeout=WAIT_MS)
    page.get_by_label("Unsafe").check()
    sign.dblclick()
    expect(page.get_by_text("Signed. Post the placard")).to_be_visible(timeout=WAIT_MS)
    phone.close()

    (only,) = structure.inspections.all()
    assert (only.placard, only.notes, only.photos.count()) == ("unsafe", "A column has sheared.", 2)
