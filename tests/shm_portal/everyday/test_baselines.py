import hashlib
from dataclasses import replace

import numpy as np
import pytest

from domain.earthquake import Details
from domain.inspection import RepairReport
from inference.novelty import scoring
from shm_portal.agencies.acting import FieldFault
from shm_portal.audit.models import Entry
from shm_portal.monitoring import stretches, weights
from shm_portal.series import asking
from shm_portal.triage import actions, describing, repairing
from shm_portal.triage.models import Exposure
from tests.support.everyday import Site, run_monitoring
from tests.support.inspecting import signed
from tests.support.shaking import SEVERE, record_csv


@pytest.fixture
def site(structure, owner):
    return Site(structure, owner, days=150)


def catch_up(site):
    asking.ask([site.structure.pk])
    run_monitoring()


def shake(site, day, estimate_m_s2=2.0):
    """It was felt, and not recorded."""
    details = Details(start=site.at(day), name="Hill fault")
    earthquake = describing.add(site.structure.agency, details, site.engineer)
    Exposure.objects.update_or_create(
        earthquake=earthquake,
        structure=site.structure,
        defaults={"estimate_m_s2": estimate_m_s2, "source": "shakemap"},
    )
    catch_up(site)


def repair(site, day):
    report = RepairReport(repaired_at=site.at(day), description="Ties", damage_class="none")
    recorded = repairing.record_repair(site.structure, report, site.engineer)
    run_monitoring()
    return recorded


def in_force(site):
    baseline = site.status.baseline
    days = ((hour - site.first_hour) / 24 for hour in (baseline.first_hour, baseline.stop_hour))
    return baseline.origin, *days


def test_a_baseline_keeps_who_why_and_its_weights_and_is_never_edited(site):
    site.send(30)
    asked = site.choose(-5, 20, run=False, omitted=["joint"])
    baseline = site.choose(-5, 20, omitted=["joint"])  # a second click
    assert (baseline, baseline.chosen_by, baseline.reason) == (asked, site.engineer, "Surveyed.")
    assert in_force(site) == ("chosen", 0, 20) and weights.load(baseline).names == ("crack",)
    assert hashlib.sha256(baseline.weights.read()).hexdigest() == baseline.sha256
    assert Entry.objects.get(action="baseline.chosen").user == site.engineer
    with pytest.raises(ValueError, match="never edited"):
        baseline.save()


def test_a_period_is_refused_with_the_cause(site):
    site.values[1:, 100 * 24 : 120 * 24] = np.nan
    site.send()
    repair(site, 30)
    shake(site, 60)
    shake(site, 10, estimate_m_s2=0.1)
    for period, said, cause in [
        ((20, 10), {}, "end after it begins"),
        ((140, 151), {}, "in the future"),
        ((-30, 3), {}, "7 days of readings"),
        ((20, 40), {}, "spans the repair of"),
        ((40, 70), {}, "no inspection has cleared"),
        ((100, 120), {}, "no series has 20 readings"),
        ((0, 20), {"omitted": ["crak"]}, "no series named crak"),
        ((0, 20), {"omitted": ["crack", "joint"]}, "no series to watch"),
    ]:
        with pytest.raises(FieldFault, match=cause):
            site.choose(*period, **said)
    signed(site.structure, "none", seen_at=site.at(61))
    for period in ((0, 30), (30, 70)):
        assert site.choose(*period, run=False).status == "fitting"


def test_a_recorded_earthquake_bars_a_period_until_its_record_is_withdrawn(
    site, send, run_jobs, measurements_only
):
    site.send(30)
    record = send(record_csv(SEVERE, start=site.at(10)))
    run_jobs()
    with pytest.raises(FieldFault, match="spans the earthquake"):
        site.choose(0, 20)
    actions.withdraw(record, site.engineer)
    run_jobs()
    assert site.choose(0, 20, run=False).status == "fitting"


def test_it_grows_by_quiet_weeks_and_keeps_a_margin(site):
    site.shift("crack", 30, 30.2)
    site.send(75)
    site.choose(0, 20, grows=True)
    assert in_force(site) == ("chosen", 0, 20)
    site.send(76)
    assert in_force(site) == ("grown", 0, 48)
    learnt = weights.healthy_readings(site.status.baseline).only(["crack"])
    assert np.isnan(
        learnt.between(site.first_hour + 30 * 24, site.first_hour + 30 * 24 + 5).values
    ).all()
    scored_by = stretches.scores(
        site.structure, "crack", site.first_hour, site.first_hour + 76 * 24
    )
    assert list(scored_by.baseline[[47 * 24, 48 * 24]]) == [1, 2]

    site.shift("crack", 100)
    site.send()
    assert in_force(site) == ("grown", 0, 48) and site.status.kind == "changed"
    assert "The baseline does not grow while an alarm stands." in site.status.notes


def test_it_freezes_at_an_earthquake_that_is_heard_of_late_until_an_inspection_clears_it(site):
    site.send(110)
    site.choose(0, 20, grows=True)
    shake(site, 25, estimate_m_s2=0.1)
    assert in_force(site) == ("grown", 0, 82)

    shake(site, 40)
    signed(site.structure, "none", seen_at=site.at(39))
    site.send()
    assert (
        in_force(site) == ("chosen", 0, 20) and "frozen at the earthquake" in site.status.notes[0]
    )

    signed(site.structure, "none", seen_at=site.at(41))
    run_monitoring()
    assert in_force(site) == ("grown", 0, 122)


def test_a_chosen_period_is_cut_short_while_it_spans_an_earthquake(site):
    site.shift("crack", 25)
    site.send(50)
    site.choose(0, 40)
    shake(site, 25)
    assert in_force(site) == ("shortened", 0, 25) and site.status.kind == "changed"

    Exposure.objects.update(estimate_m_s2=0.01)
    catch_up(site)
    assert in_force(site) == ("chosen", 0, 40)

    site.choose(41, 50)
    shake(site, 43)  # which leaves too little of it
    assert in_force(site) == ("chosen", 0, 40)
    assert any("could not be fitted" in note for note in site.status.notes)


def test_it_restarts_after_a_repair_and_not_after_a_voided_one(site):
    site.shift("crack", 50)
    site.send(70)
    first = site.choose(0, 20)
    recorded = repair(site, 49.5)  # the works moved the sensor
    status = site.status
    assert (status.kind, status.baseline, site.marking) == ("learning", None, [])
    assert "once there are 28 days" in status.notes[0]

    repairing.void_repair(recorded, "Wrong day.", site.engineer)
    recorded = repair(site, 50)
    site.send(100)
    assert in_force(site) == ("restarted", 52, 80) and site.marking == []
    scores = stretches.scores(site.structure, "crack", site.first_hour, site.first_hour + 2400)
    assert list(scores.baseline[[50 * 24 - 1, 52 * 24]]) == [1, 2] and not scores.alarmed.any()

    repairing.void_repair(recorded, "Another hall.", site.engineer)
    run_monitoring()
    assert (site.status.baseline, site.status.kind) == (first, "changed")


def test_a_correction_in_the_healthy_period_is_fitted_again_and_raises_no_alarm(site):
    site.send(40)
    first = site.choose(0, 20)
    site.values[1] *= 2  # the gain was wrong
    site.send(40)
    assert in_force(site) == ("corrected", 0, 20)
    assert not site.structure.alarms.exclude(lasted_at=None).exists()

    site.values[1] /= 2
    site.send(40)
    assert (site.status.baseline, site.structure.baselines.count()) == (first, 2)


def test_a_grown_baseline_takes_corrections_but_learns_no_late_readings_unjudged(site):
    site.shift("joint", 30)
    site.send(80, names=["temperature", "crack"])
    site.send(18, names=["joint"])  # its logger is read out once a quarter
    site.choose(0, 20, grows=True)
    site.values[1] *= 2
    site.send(80, names=["crack"])
    assert in_force(site) == ("corrected", 0, 52)

    site.send(80)
    assert in_force(site) == ("corrected", 0, 20)
    assert [alarm.found.names for alarm in site.marking] == [("joint",)]


def test_a_series_too_sparse_to_judge_is_not_learnt_as_the_baseline_grows(site):
    site.values[2, np.arange(24 * site.days) % 48 > 0] = np.nan
    site.shift("joint", 30)
    site.send(80)
    site.choose(0, 20, grows=True)
    assert in_force(site) == ("grown", 0, 52) and "Not watched: joint." in site.status.notes


def test_a_mark_is_not_lifted_by_falling_back_on_a_shorter_baseline(site, monkeypatch):
    site.shift("crack", 85)
    site.send(80)
    site.choose(0, 20, grows=True)
    site.send(90)
    (alarm,) = site.marking
    score = scoring.score

    def with_wide_limits(model, *more):
        scores, state = score(model, *more)
        is_short = model.report.stop_hour < alarm.baseline.stop_hour
        return replace(scores, alarms=()) if is_short else scores, state

    monkeypatch.setattr(scoring, "score", with_wide_limits)
    site.shift("joint", 30, 31, by=1e-7)
    site.send(90)
    assert site.marking == [alarm] and site.status.baseline.healthy_until < site.at(60)
    assert not Entry.objects.filter(action="alarm.withdrawn").exists()
