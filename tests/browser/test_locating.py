"""From real labelled recordings to a locator's page, as an engineer goes through it."""

import pytest
from playwright.sync_api import expect

from shm_portal.training.models import Run

WAIT_MS = 20_000


@pytest.mark.thorough
def test_one_recording_a_class_trains_and_supports_no_accuracy_claim(
    owner, structure, live_page, run_jobs, real_data
):
    page = live_page(owner)
    page.set_default_timeout(WAIT_MS)
    page.goto("/structures/town-hall/locating/")
    archive = real_data / "qugs-joint1-windows" / "windows.zip"
    page.get_by_label("Recordings in known conditions").set_input_files(archive)
    page.get_by_role("button", name="Upload recordings").click()
    page.get_by_text("Reading the files").wait_for()
    run_jobs()

    sound, loose = (page.get_by_role("group", name=label) for label in ("a01", "a11"))
    expect(sound).to_contain_text("29 files, taken as 1 recording", timeout=WAIT_MS)
    sound.get_by_label("Condition").select_option("Intact")
    loose.get_by_label("Member").fill("Joint 1")
    page.get_by_label("Sample rate").fill("1024")
    page.get_by_label("Unit").fill("g")
    page.get_by_label("The files' channel").select_option("roof")
    page.get_by_role("button", name="Start training").click()
    page.get_by_text("Waiting for the training worker").wait_for()
    Run.objects.update(budget={"steps": 1})
    address = page.url
    page.goto("about:blank")  # or it would poll all the while
    run_jobs()
    page.goto(address)

    words = page.locator("main").inner_text()
    assert "One recording a class supports no accuracy claim" in words
    assert "Segments: right condition" not in words
    matrix = page.get_by_role("region", name="Confusion matrix")
    assert matrix.get_by_role("rowheader").all_inner_texts() == ["1. Intact", "2. Joint 1"]
    assert not structure.records.exists()
