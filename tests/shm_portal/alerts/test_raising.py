"""From real records to rows of the outbox."""

from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from domain.earthquake import Details
from shm_portal.alerts import cap, courier, outbox
from shm_portal.alerts.models import Alert
from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import actions, grouping, spreading, states
from tests.support.inspecting import signed
from tests.support.shaking import MODERATE, QUIET, SEVERE, building, record_csv


def ago(**span):
    return timezone.now().replace(microsecond=0) - timedelta(**span)


def raised(**filters):
    rows = Alert.objects.filter(**filters).order_by("raised_at")
    return [f"{alert.kind} {alert.damage_class}" for alert in rows]


def test_one_earthquake_is_one_email_however_it_is_sent(
    assessed, edit, run_jobs, subscribe, mailoutbox
):
    subscribe()
    content = record_csv(SEVERE, start=ago(minutes=2))
    assessed(content)
    assessed(content.replace(b",", b";"))
    edit(thresholds={"minor": 0.004, "moderate": 0.007, "severe": 0.015})
    run_jobs()
    courier.tick()
    assert raised() == ["rise severe"]
    assert [message.subject for message in mailoutbox] == ["Severe damage: Town hall"]
    assert f"http://127.0.0.1:8000/alerts/{Alert.objects.get().pk}/" in mailoutbox[0].body


def test_an_old_record_wakes_no_one(assessed, edit, subscribe, mailoutbox):
    subscribe()
    edit(reporting_interval_s=3600)
    assessed(record_csv(SEVERE, start=ago(days=30)))
    courier.tick()
    assert "rise severe" in raised(wakes=False)
    assert mailoutbox == []


def test_an_undated_record_says_so(assessed, subscribe, mailoutbox, api, agency):
    subscribe()
    assessed(record_csv(SEVERE))
    courier.tick()
    assert "record is undated" in mailoutbox[0].body and "\nUploaded at 20" in mailoutbox[0].body
    assert api.get("/api/v1/alerts/").json()["results"][0]["undated"]
    assert b"<onset>" not in cap.message(agency, Alert.objects.get(), "http://localhost")


def test_a_misdated_record_wakes_once_it_is_placed_in_tonights_earthquake(
    assessed, owner, subscribe, mailoutbox
):
    subscribe()
    record = assessed(record_csv(SEVERE, start=ago(days=365)))
    tonight = grouping.add(owner.agency, Details(start=ago(minutes=5)), owner)
    for _ in range(2):
        grouping.move(record.windows.filter(kind="earthquake"), tonight, owner)
        courier.tick()
    assert [message.subject for message in mailoutbox] == ["Severe damage: Town hall"]
    assert Alert.objects.get(ended_at=None).earthquake == tonight


def test_a_misdated_record_wakes_once_its_zone_is_corrected(assessed, owner, run_jobs):
    on_the_clock = ago(hours=66).replace(tzinfo=None)
    record = assessed(record_csv(SEVERE, start=on_the_clock), timezone="+09:00")
    assert raised(wakes=True) == []
    actions.supply(record, actions.Hints(timezone="UTC"), owner)
    run_jobs()
    assert raised(wakes=True) == raised(ended_at=None) == ["rise severe"]


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_shaken_alert_ends_with_an_inspection_or_its_record(
    assessed, structure, owner, is_withdrawn
):
    assessed(record_csv(SEVERE, start=ago(hours=2)))
    aftershock = assessed(record_csv(MODERATE, seed=1, start=ago(hours=1)))
    assert raised(ended_at=None) == ["rise severe", "shaken severe"]
    actions.withdraw(aftershock, owner) if is_withdrawn else signed(structure, "severe")
    assert raised(ended_at=None) == ["rise severe"]


def test_a_stuck_record_alerts_until_it_is_mended(assessed, run_jobs):
    record = assessed(record_csv(QUIET, unit=None))
    assert raised(ended_at=None) == ["unassessed unknown"]
    actions.supply(record, actions.Hints(unit="m/s2"))
    run_jobs()
    assert (raised(), raised(ended_at=None)) == (["unassessed unknown"], [])


def test_a_missing_record_alerts_once_after_the_grace(assessed, owner, structure, later):
    other = actions.save_structure(owner.agency, building("library"))
    assessed(record_csv(MODERATE, start=ago(minutes=20)), to=other)
    spreading.report_silence()
    assert raised(structure=structure) == []
    later(minutes=11)
    spreading.report_silence()
    assert raised(structure=structure) == ["silent unknown"]

    felt = Earthquake.objects.get()
    target = grouping.add(owner.agency, Details(start=felt.start - timedelta(minutes=4)), owner)
    grouping.merge(felt, target, owner)
    later(minutes=11)
    spreading.spread_stale()
    spreading.report_silence()
    assert raised() == raised(ended_at=None) == ["rise moderate", "silent unknown"]


def test_a_station_that_is_overdue_alerts_once(assessed, edit, later):
    edit(reporting_interval_s=3600)
    assessed(record_csv(QUIET, start=ago(minutes=2)))
    for _ in range(2):
        later(hours=1)
        states.mark_overdue()
    assert raised() == ["silent unknown"]


def test_a_rollback_leaves_no_alert(world, subscribe, mailoutbox):
    subscribe()
    halls = world.add()
    with pytest.raises(RuntimeError), transaction.atomic():
        world.shake(halls, "severe")
        assert raised() == ["rise severe"]
        raise RuntimeError
    courier.tick()
    assert raised() == mailoutbox == []


def test_posting_costs_no_query_or_two(world, monkeypatch):
    halls, post, costs = world.add(30), outbox.post, []

    def counted(moves):
        with CaptureQueriesContext(connection) as queries:
            post(moves)
        costs.append(len(queries))

    monkeypatch.setattr(outbox, "post", counted)
    for damage_class in ("none", "severe", "severe"):
        world.shake(halls, damage_class)
    assert costs == [0, 2, 0]
