"""From stored alarms to the "changed" mark and its alert."""

import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from domain import novelty
from domain.hourly import hour_at
from shm_portal.alerts import cap, courier, maintenance
from shm_portal.alerts.models import Alert
from shm_portal.audit.models import Entry
from shm_portal.everyday import actions
from shm_portal.monitoring.models import Alarm, Baseline
from shm_portal.triage import inspecting, ranking, states
from shm_portal.triage.models import StructureState
from tests.support.inspecting import inspector_of

NOW = timezone.now()


def alarm_of(
    structure, since_days=2, until_days=0, course="open", names=("crack",), peak=2, **more
):
    since, until = (NOW - timedelta(days=days) for days in (since_days, until_days))
    hours = {
        "began_hour": hour_at(since),
        "first_hour": hour_at(since),
        "last_hour": hour_at(until),
    }
    sizes = {"size": 0.00042, "level": 0.002, "peak_ratio": peak, "hours_beyond": 30}
    changes = [
        novelty.Change(
            name=name, quantity="displacement", pattern="gradual", ended=False, **hours, **sizes
        )
        for name in names
    ]
    result = novelty.Alarm(
        first_hour=hour_at(since), changes=changes, lasting_hour=0, outside_weather=False
    )
    baseline, _ = Baseline.objects.get_or_create(
        structure=structure, number=1, line=1, healthy_from=NOW, healthy_until=NOW, series=[]
    )
    return Alarm.objects.create(
        **{"started_at": since, "last_at": until, "lasted_at": until, "course": course} | more,
        structure=structure,
        baseline=baseline,
        result=result.model_dump_json(),
        first_hour=result.first_hour,
    )


@pytest.fixture
def hall(world):
    [hall] = world.add()
    world.shake([hall], "none")
    return hall


@pytest.fixture
def told(hall, subscribe, mailoutbox):
    """Refreshes the hall and runs the courier. Gives the subjects of all that was ever sent."""
    subscribe()

    def told():
        states.refresh_by_id([hall.pk])
        courier.tick()
        hall.refresh_from_db()
        return [message.subject for message in mailoutbox]

    return told


def test_a_lasting_alarm_marks_everywhere_and_leaves_the_class(
    hall, world, told, subscribe, mailoutbox, api, client, owner
):
    subscribe("other", kinds=["rise"])
    [damaged] = world.add()
    world.shake([damaged], "minor", happened_at=NOW - timedelta(days=9))
    alarm_of(hall, 9, 8, "ended", lasted_at=None)
    assert told() == [] and not hall.state.changed

    alarm = alarm_of(hall)
    assert told() == ["Change detected: Hall 0"]
    link = f"/structures/hall-0/monitoring/#alarm-{alarm.pk}"
    assert all(s in mailoutbox[0].body for s in ("crack +0.42 mm", "One sensor alone", link))
    message = cap.message(
        hall.agency, Alert.objects.get(kind="changed"), "http://localhost"
    ).decode()
    assert link in message and "<urgency>Expected</urgency>" in message

    listed = api.get("/api/v1/priorities/").json()["results"]
    assert [(row["damage_class"], row["changed"]) for row in listed] == [
        ("minor", False),
        ("none", True),
    ]
    [row] = api.get("/api/v1/structures/", {"changed": "true"}).json()["results"]
    assert row["slug"] == "hall-0" and "crack" in row["change_reason"]
    export = (
        api.get("/api/v1/priorities/export/csv/", {"changed": "true"})
        .getvalue()
        .decode("utf-8-sig")
    )
    assert [row["warnings"] for row in csv.DictReader(export.splitlines())] == ["Changed"]

    client.force_login(owner)
    assert "1 structure has changed" in client.get("/").text
    assert "Hall 1" not in client.get("/", {"changed": "true"}).text
    sites = client.get(f"/earthquakes/{world.earthquake.pk}/map.json").json()["sites"]
    assert [site[3] for site in sites if site[6]] == ["hall-0"]
    inspector = inspector_of(hall.agency)
    client.force_login(inspector)
    inspection = inspecting.start(hall, inspector, None)
    assert "crack +0.42" in client.get(f"/inspections/{inspection.pk}/").text


def test_an_alarm_is_told_once_however_it_is_scored_and_ends_with_its_review(
    hall, told, later, owner
):
    alarm = alarm_of(hall)
    told()
    alarm.delete()
    told()
    assert not hall.state.changed and Alert.objects.get().ended_at
    later(days=31)
    again = alarm_of(hall, 2.2, names=("crack", "crack 2"))
    assert len(told()) == 1
    assert (Alert.objects.get().alarm_id, Alert.objects.get().ended_at) == (again.pk, None)

    actions.review(again, actions.Review(finding="sensor_fault", note="A loose bracket."), owner)
    assert len(told()) == 1 and not hall.state.changed and Alert.objects.get().ended_at
    history = Entry.objects.filter(action__contains="marked").order_by("pk")
    assert [entry.action for entry in history] == ["state.marked", "state.unmarked"] * 2

    alarm_of(hall, 2, renews=again)
    assert len(told()) == 2


def test_of_an_old_history_only_what_still_stands_wakes_anyone(hall, told, later):
    for days in range(400, 50, -50):
        alarm_of(hall, days, days - 5, "ended")
    assert told() == [] and hall.state.changed
    standing = alarm_of(hall, 50, 40)
    assert len(told()) == 1 and Alert.objects.get(wakes=True).alarm_id == standing.pk
    later(minutes=5)
    alarm_of(hall, 45, 39, names=("tilt",))  # the next old file
    assert len(told()) == 1
    alarm_of(hall, 20, 18, "ended")
    alarm_of(hall, names=("strain",))
    assert told() == ["Change detected: Hall 0"] * 2


def test_a_drift_that_crosses_its_limit_again_is_news_only_if_it_is_larger_or_spreads(
    hall, told, later
):
    sent = []
    for more in ({}, {"peak": 2.5}, {"names": ("crack", "tilt")}, {"peak": 3.5}):
        alarm_of(hall, 20 - 5 * len(sent), 18 - 5 * len(sent), "ended", **more)
        later(minutes=5)
        sent.append(len(told()))
    assert sent == [1, 1, 2, 3]


def test_a_changed_structure_leads_the_green_ones(hall, world):
    green, changed, minor = world.add(3)
    world.shake([green, changed], "none")
    world.shake([minor], "minor")
    StructureState.objects.filter(pk=green.pk).update(score=9)
    alarm_of(changed)
    states.refresh_by_id([changed.pk])
    assert list(ranking.ranked(hall.agency)) == [minor, changed, green, hall]


def test_maintenance_holds_the_alert_and_not_the_mark(hall, told, owner, later):
    maintenance.plan(hall, maintenance.Span(end=timezone.now() + timedelta(days=1)), owner)
    alarm_of(hall)
    assert told() == [] and hall.state.changed
    later(days=2)
    assert len(told()) == 1


def test_a_drill_shows_no_mark_and_leaves_the_alert_alone(hall, world, told):
    alarm_of(hall)
    told()
    drill = world.another_earthquake(is_drill=True)
    world.shake([hall], "none", drill)
    [row] = ranking.rows(list(ranking.ranked(hall.agency, drill)), drill)
    assert row.marks == [] and not row.structure.rank_changed
    assert Alert.objects.get().ended_at is None
