from dataclasses import replace

import numpy as np
import pytest

from domain.hourly import Hourly
from domain.inspection import RepairReport
from shm_portal.alerts.models import Alert
from shm_portal.audit.models import Entry
from shm_portal.series import reading, writing
from shm_portal.triage import repairing
from shm_portal.triage.models import StructureState
from tests.support.everyday import NAMES, STEP_M, Site, run_monitoring
from tests.support.shaking import building


def alerts():
    return Alert.objects.filter(kind="changed").count()


def is_marked():
    return StructureState.objects.get().changed


def test_an_alarm_marks_and_alerts_once_it_has_lasted_and_only_once(site):
    site.shift("crack", 40)
    site.send(40.5)
    site.choose(0, 20)
    (brief,) = site.status.alarms
    assert (site.status.kind, is_marked(), alerts()) == ("alarm", False, 0)

    site.send(45)
    (alarm,) = site.marking
    assert (alarm.pk, alarm.found.names, site.status.kind) == (brief.pk, ("crack",), "changed")

    site.shift("crack", 35, 40)  # a correction moves its start
    site.send()
    assert site.marking == [alarm] and site.marking[0].started_at < site.at(36)
    assert (is_marked(), alerts()) == (True, 1)


def test_the_mark_outlives_missing_data_the_alarm_s_end_and_a_new_baseline(changed):
    (alarm,) = changed.marking
    changed.send(50, names=["temperature", "joint"])
    assert changed.marking[0].is_open

    changed.shift("crack", 50, by=-STEP_M)
    changed.send()
    assert changed.marking[0].course == "ended"

    changed.choose(10, 58)  # which takes the change for healthy
    assert changed.marking == [alarm] and changed.status.kind == "changed" and is_marked()


def test_a_new_baseline_that_sees_the_same_change_does_not_alert_again(changed):
    (alarm,) = changed.marking
    second = changed.choose(5, 30)
    assert changed.marking == [alarm] and changed.marking[0].baseline == second
    assert alerts() == 1


def test_corrected_or_withdrawn_readings_lift_the_mark_and_restored_ones_bring_it_back(
    changed, edit
):
    (alarm,) = changed.marking
    edit(channels=[*building().channels, {"name": "crack", "height_m": 3, "unit": "m"}])
    changed.shift("crack", 40, by=-STEP_M)
    changed.send(45)
    assert not is_marked() and Entry.objects.filter(action="alarm.withdrawn").count() == 1

    changed.shift("crack", 40)
    changed.send(45)
    assert changed.marking == [alarm] and is_marked() and alerts() == 1

    writing.drop(changed.structure, NAMES)
    changed.write(Hourly(0, (), (), np.empty((0, 0))))
    assert (is_marked(), changed.status.kind) == (False, "no_series")


def test_the_mark_stays_if_only_the_healthy_period_is_withdrawn(changed):
    changed.values[:, : 20 * 24] = np.nan
    changed.send(45)
    assert is_marked() and "could not be fitted" in changed.status.notes[0]


def test_a_review_covers_what_it_saw_and_no_more(changed):
    (alarm,) = changed.marking
    changed.review(alarm, "sensor_fault")
    changed.send(48)
    assert (is_marked(), alerts()) == (False, 1)

    changed.shift("crack", 48)
    changed.send(53)
    (larger,) = changed.marking
    assert (larger.renews, alerts()) == (alarm, 2)
    changed.review(larger, "weather_or_use")

    changed.shift("joint", 55)
    changed.send()
    (other,) = changed.marking
    assert (other.found.names, alerts()) == (("joint",), 3)


def test_the_answer_names_every_series_that_changed(changed):
    assert "One sensor alone" in changed.status.words
    changed.shift("joint", 50)
    changed.send()
    assert changed.status.words.endswith("crack, joint changed, in 2 alarms.")
    assert not any("Nothing is known" in note for note in changed.status.notes)


def test_a_series_that_joins_a_reviewed_alarm_raises_it_anew(changed):
    changed.review(changed.marking[0], "sensor_fault")
    changed.shift("joint", 40.5)  # its readings came late
    changed.send(45)
    (alarm,) = changed.marking
    assert (alarm.found.names, alerts()) == (("crack", "joint"), 2)


def test_an_old_review_does_not_cover_a_later_change_that_a_correction_uncovers(changed):
    changed.send()
    changed.review(changed.marking[0], "sensor_fault")
    changed.shift("crack", 40, 52, by=-STEP_M)
    changed.send()
    assert changed.marking[0].started_at >= changed.at(52) and alerts() == 2


def test_a_real_change_is_marked_until_a_repair_that_is_not_voided(changed):
    (alarm,) = changed.marking
    changed.review(alarm, "real_change")
    assert is_marked() and "real change" in Entry.objects.get(action="alarm.reviewed").summary

    report = RepairReport(repaired_at=changed.at(44), description="Ties", damage_class="none")
    repair = repairing.record_repair(changed.structure, report, changed.engineer)
    assert (is_marked(), changed.status.kind) == (False, "learning")  # before any job has run
    run_monitoring()
    assert (is_marked(), changed.status.kind) == (False, "learning")

    repairing.void_repair(repair, "Another hall.", changed.engineer)
    run_monitoring()
    assert changed.marking == [alarm] and changed.marking[0].is_open and alerts() == 1


def test_a_back_filled_alarm_marks_only_if_it_is_not_long_over(structure, owner):
    site = Site(structure, owner, days=300)
    site.shift("crack", 30, 35)
    site.shift("joint", 60)
    site.send(130)  # and nothing since
    site.choose(0, 20)
    lasting = structure.alarms.exclude(lasted_at=None).order_by("started_at")
    assert [(alarm.found.names, alarm.is_past) for alarm in lasting] == [
        (("crack",), True),
        (("joint",), False),
    ]
    assert site.marking == [lasting[1]] and alerts() == 1
    assert "Long over when it was found, and not reviewed: a change in crack." in site.status.notes


@pytest.mark.parametrize("finding", ["", "sensor_fault"])
def test_an_alarm_outlives_its_channel_and_follows_it_to_a_new_name(changed, finding):
    (alarm,) = changed.marking
    if finding:
        changed.review(alarm, finding)
    crack = reading.table(changed.structure, names=["crack"])
    writing.drop(changed.structure, ["crack"])
    changed.write(crack.only([]))
    assert is_marked() == (not finding)

    changed.write(replace(crack, names=("north crack",)))
    assert changed.status.alarms == (alarm,) and (is_marked(), alerts()) == (not finding, 1)
    assert changed.status.alarms[0].found.names == ("north crack",)


def test_a_review_does_not_cover_a_change_the_other_way(changed):
    changed.review(changed.marking[0], "sensor_fault")
    changed.shift("crack", 45, by=-2 * STEP_M)
    changed.send(52)
    (opposite,) = changed.marking
    changed.review(opposite, "sensor_fault")
    changed.send()
    assert (is_marked(), alerts()) == (False, 2)


def test_a_repair_does_not_clear_what_began_days_after_it(changed):
    report = RepairReport(repaired_at=changed.at(35), description="Ties", damage_class="none")
    repairing.record_repair(changed.structure, report, changed.engineer)
    run_monitoring()
    assert is_marked()
