"""The rules that keep a structure's state safe."""

from datetime import timedelta

import pytest
from django.utils import timezone

from shm_portal.assessments import history
from shm_portal.triage import actions, ranking, states
from shm_portal.triage.models import StructureState
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv

HOUR = timedelta(hours=1)


@pytest.fixture
def later(monkeypatch):
    now = timezone.now()
    return lambda delay: monkeypatch.setattr(timezone, "now", lambda: now + delay)


def test_a_structure_without_records_is_unknown(state):
    assert (state().damage_class, state().last_data_at) == ("unknown", None)


def test_a_quiet_record_makes_it_none(assessed, state):
    record = assessed(record_csv(QUIET))
    assert (record.status, state().damage_class) == ("done", "none")
    assert state().deciding_record == record


@pytest.mark.parametrize("drifts", [(SEVERE, QUIET), (QUIET, SEVERE)])
def test_structures_do_not_heal(assessed, state, drifts):
    records = {drift: assessed(record_csv(drift)) for drift in drifts}
    assert (state().damage_class, state().deciding_record) == ("severe", records[SEVERE])


def test_a_record_that_is_not_yet_assessed_is_never_green(assessed, send, state):
    assessed(record_csv(QUIET))
    send(record_csv(SEVERE))
    assert state().damage_class == "unknown"


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"\x00\x01not a record", "failed"), (record_csv(QUIET, unit=None), "needs_input")],
    ids=["failed", "needs_input"],
)
@pytest.mark.parametrize(("drift", "expected"), [(QUIET, "unknown"), (SEVERE, "severe")])
def test_bad_input_is_never_green_and_hides_no_damage(
    assessed, state, content, status, drift, expected
):
    assessed(record_csv(drift))
    assert assessed(content).status == status
    assert state().damage_class == expected


def test_a_withdrawn_record_stops_counting_but_keeps_its_history(assessed, state, owner):
    assessed(record_csv(QUIET))
    knock = assessed(record_csv(SEVERE))

    actions.withdraw(knock, owner)
    assert state().damage_class == "none"
    assert [row.damage_class for row in history.of_record(knock)] == ["severe"]

    actions.restore(knock, owner)
    assert (state().damage_class, knock.status) == ("severe", "done")


def test_withdrawing_a_failed_record_clears_the_doubt(assessed, state, owner):
    assessed(record_csv(QUIET))
    actions.withdraw(assessed(b"rubbish"), owner)
    assert state().damage_class == "none"


def test_the_scheduler_turns_a_silent_station_unknown(assessed, edit, later):
    edit(reporting_interval_s=3600)
    assessed(record_csv(QUIET))
    states.mark_overdue()
    assert StructureState.objects.get().damage_class == "none"

    later(2 * HOUR)
    states.mark_overdue()
    stored = StructureState.objects.get()
    assert (stored.damage_class, stored.overdue, stored.due_at) == ("unknown", True, None)


def test_a_silent_station_is_not_green_even_if_the_scheduler_is_late(assessed, edit, later, api):
    edit(reporting_interval_s=3600)
    assessed(record_csv(QUIET))
    later(2 * HOUR)
    assert api.get("/api/v1/priorities/").json()["results"][0]["damage_class"] == "unknown"


def test_a_silent_station_keeps_its_damage(assessed, edit, later, state):
    edit(reporting_interval_s=3600)
    assessed(record_csv(SEVERE))
    later(2 * HOUR)
    assert (state().damage_class, state().overdue) == ("severe", True)


def test_only_recent_data_revives_a_silent_station(assessed, edit, state):
    edit(reporting_interval_s=3600)
    assessed(record_csv(QUIET, start=timezone.now() - 48 * HOUR))
    assert (state().damage_class, state().overdue) == ("unknown", True)

    assessed(record_csv(QUIET, start=timezone.now() - HOUR / 2))
    assert (state().damage_class, state().overdue) == ("none", False)


def test_a_record_from_the_future_ages_from_its_upload(assessed, edit, state, later):
    edit(reporting_interval_s=3600)
    content = record_csv(QUIET, start=timezone.now() + timedelta(days=200 * 365))
    record = assessed(content)
    assert state().last_data_at == record.uploaded_at

    later(2 * HOUR)
    assessed(content)
    assert state().overdue


def test_inspection_order(assessed, agency):
    sites = {
        "sound": (QUIET, 10),
        "shed": (SEVERE, 1),
        "cracked": (MODERATE, 5000),
        "hospital": (SEVERE, 900),
    }
    for slug, (drift, people) in sites.items():
        assessed(
            record_csv(drift), to=actions.save_structure(agency, building(slug, people=people))
        )
    order = [structure.slug for structure in ranking.ranked(agency)]
    assert order == ["hospital", "shed", "cracked", "town-hall", "sound"]
