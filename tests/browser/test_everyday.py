"""From a logger's table to a reviewed alarm, as an engineer goes through it."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from domain.hourly import hour_at, start_of
from inference.simulation.masonry import Change, as_traces, draw_masonry
from ingest.table_writer import write_csv
from shm_portal.triage import actions
from tests.support.shaking import building

DAYS, HEALTHY_DAYS, CRACKED_DAYS = 36, 30, 4
WAIT_MS = 20_000


@pytest.mark.thorough
def test_a_crack_that_opens_marks_the_structure_until_it_is_reviewed(owner, live_page, run_jobs):
    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    def shows(where, text):
        expect(page.locator(where).first).to_contain_text(text, timeout=WAIT_MS)

    def work():
        page.goto("about:blank")  # or the page would move on by itself when its job is done
        run_jobs()
        run_jobs()  # a fit asks for scoring, whose queue has had its turn

    def upload(table):
        page.goto("/structures/tower/")
        press("Upload a record", "link")
        file = {"name": "log.csv", "mimeType": "text/csv", "buffer": write_csv(as_traces(table))}
        page.get_by_label("Drop one record's files").set_input_files(file)
        press("Upload and assess")
        page.wait_for_url("**/records/**")
        work()

    def portfolio_row():
        page.goto("/")
        return page.get_by_role("row", name="Tower")

    first = hour_at(datetime(2025, 3, 1, tzinfo=UTC))
    sound_until, stop = first + 24 * HEALTHY_DAYS, first + 24 * DAYS
    masonry = draw_masonry(1, DAYS, {"displacement": 2}, first_hour=first)
    table = masonry.table(Change("step", stop - 24 * CRACKED_DAYS, {"crack_1": 1e-3}))
    channels = [
        {"name": name, "quantity": quantity, "height_m": 3}
        for name, quantity in zip(table.names, table.quantities, strict=True)
    ]
    actions.save_structure(owner.agency, building("tower", channels=channels))
    page = live_page(owner)
    page.set_default_timeout(WAIT_MS)

    upload(table.between(first, sound_until))
    page.goto("/structures/tower/monitoring/")
    press("Choose the healthy period", "link")
    page.get_by_label("First day").fill(f"{start_of(first):%Y-%m-%d}")
    page.get_by_label("Last day").fill(f"{start_of(sound_until):%Y-%m-%d}")
    page.get_by_label("How you know that it was healthy").fill("It was inspected.")
    press("Fit a baseline")
    shows("main", "Fitting baseline 1")
    work()
    assert not owner.agency.structures.get().state.changed

    upload(table.between(sound_until, stop))
    expect(portfolio_row()).to_contain_text("Changed", timeout=WAIT_MS)
    alert = owner.agency.alerts.get(kind="changed")
    page.goto(f"/alerts/{alert.pk}/")
    shows("main", "crack_1")
    page.locator("main a[href*='#alarm-']").first.click()
    shows("#alarms section", "One sensor alone")
    expect(page.locator("#timeline .scatterlayer .js-line").first).to_be_attached(timeout=WAIT_MS)

    page.get_by_text("Review this alarm").click()
    page.get_by_label("Sensor fault").check()
    page.get_by_label("Reason, for the history").fill("The gauge was <b>knocked</b>.")
    press("Record the review")
    shows("main", "The gauge was <b>knocked</b>.")
    expect(portfolio_row()).not_to_contain_text("Changed", timeout=WAIT_MS)
