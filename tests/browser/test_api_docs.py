import pytest
from playwright.sync_api import expect

from shm_portal.agencies.models import Role
from tests.browser.test_accessibility import findings, with_axe
from tests.support.fixtures import issue_token

WAIT_MS = 30_000


@pytest.mark.thorough
def test_calls_can_be_tried_with_no_network_but_the_portal(live_page, live_server, structure):
    page, asked = with_axe(live_page(None)), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs/")
    page.get_by_role("button", name="Authorize").click()
    page.locator("#auth-bearer-value").fill(issue_token(structure.agency, Role.ENGINEER))
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()

    def opened(tag, name):
        page.locator(f"#operations-tag-{tag}").click()
        call = page.locator(f"#operations-{tag}-{name}")
        call.locator(".opblock-summary-control").click()
        return call

    def answers(call, words):
        call.get_by_role("button", name="Execute").click()
        expect(call.locator(".live-responses-table")).to_contain_text(words, timeout=WAIT_MS)

    answers(opened("priorities", "list_priorities"), "town-hall")
    upload = opened("structures", "upload_record")
    upload.get_by_placeholder("slug").fill("town-hall")
    record = {"name": "record.csv", "mimeType": "text/csv", "buffer": b"1,2"}
    upload.locator("input[type=file]").set_input_files(record)
    answers(upload, "queued")

    assert structure.records.get().hints == {}
    assert not findings(page)
    assert all(url.startswith((live_server.url, "data:", "blob:")) for url in asked)
