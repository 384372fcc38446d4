import numpy as np
import pytest
from django.core.files.storage import default_storage

from domain.hourly import Hourly, hour_at
from inference.novelty import scoring
from shm_portal.everyday import job, schedule
from shm_portal.jobs import runner
from shm_portal.jobs.models import Job, Queue
from shm_portal.monitoring import stretches, weights
from shm_portal.monitoring.models import Stretch
from shm_portal.series import asking, reading
from tests.support.everyday import Site, run_monitoring


def scores(site, name="crack"):
    return stretches.scores(site.structure, name, site.first_hour, site.first_hour + 24 * site.days)


def test_the_status_claims_no_more_than_was_scored(site):
    assert site.status.kind == "no_series"
    site.send(20)
    assert site.status.kind == "no_baseline"
    site.choose(0, 20, run=False)
    assert site.status.kind == "fitting"
    run_monitoring()
    assert (site.status.kind, site.status.scored_until) == ("stale", None)
    site.send(50)
    assert (site.status.kind, site.status.scored_until) == ("stale", site.at(50))

    site.send(names=["temperature", "crack"])
    site.write(Hourly(site.first_hour + 1000, ("tilt",), ("tilt",), np.ones((1, 99))))
    status = site.status
    assert (status.kind, status.scored_until) == ("unchanged", site.at(60))
    assert status.words.startswith("No change in 1 of 3 series")
    assert status.notes == ("Not scored lately: joint.", "Not watched: tilt.")


def test_a_period_that_runs_up_to_now_has_judged_nothing(site):
    site.send()
    site.choose(30, 60)
    assert site.status.kind == "waiting"


def test_scores_are_the_same_however_the_readings_arrive(site):
    site.shift("crack", 50)
    site.send(25)
    baseline = site.choose(0, 20)
    site.send(60, first_day=45)
    site.send(45, first_day=25)  # late

    model, table = weights.load(baseline), reading.table(site.structure)
    at_once, _ = scoring.score(model, table, scoring.start(model, table, baseline.stop_hour))
    stored, judged = scores(site), slice(20 * 24, None)
    np.testing.assert_allclose(stored.ratio[judged], at_once.ratio[0], atol=1e-4)
    np.testing.assert_allclose(stored.predicted[judged], at_once.predicted[0], rtol=1e-6)
    assert stored.healthy.sum() == 20 * 24 and stored.alarmed[51 * 24 :].all()

    days = stretches.daily(site.structure, site.first_hour, site.first_hour + 60 * 24)
    hourly = stretches.scores(
        site.structure, "crack", 24 * days.first_day, 24 * (days.first_day + days.ratios.shape[1])
    )
    furthest = np.fmax.reduce(np.abs(hourly.ratio).reshape(-1, 24), axis=1)
    np.testing.assert_array_equal(days.ratios[days.names.index("crack")], furthest)


def test_a_new_day_touches_the_last_stretch_alone_and_fits_nothing(structure, owner):
    site = Site(structure, owner, days=450)  # more than one turn's worth
    site.send(449)
    site.choose(0, 20)
    before = list(Stretch.objects.order_by("first_hour").values_list("pk", "first_hour"))
    site.send(first_day=449)
    assert set(before[:-1]) < set(Stretch.objects.values_list("pk", "first_hour"))
    assert (structure.baselines.count(), site.status.scored_until) == (1, site.at(450))


def test_the_present_hour_and_a_reading_from_the_future_wait(site):
    site.send(50)
    site.choose(0, 20)
    now = hour_at(site.at(60))
    for hour in (now + 1, now + 9000):
        site.write(Hourly(hour, ("crack",), ("displacement",), np.array([[1.0]])))
    assert (site.status.kind, site.status.scored_until) == ("stale", site.at(50))

    site.write(Hourly(now - 1, ("crack",), ("displacement",), np.array([[2e-3]])))  # half filled
    site.send(first_day=50)
    assert (site.status.kind, site.status.scored_until) == ("unchanged", site.at(60))


def test_the_one_in_force_scores_while_the_next_is_fitted_and_if_that_fails(site):
    site.send(50)
    first = site.choose(0, 20)
    site.choose(0, 30, run=False)
    site.send(run=False)
    run_monitoring([Queue.BULK])
    assert (site.status.baseline, site.status.scored_until) == (first, site.at(60))

    Job.objects.filter(kind="baseline", status="queued").update(tries=3)
    run_monitoring()
    assert (site.status.kind, site.status.baseline) == ("unchanged", first)
    assert "Baseline 2 could not be fitted" in site.status.notes[0]


def test_a_failed_update_is_never_no_change(site):
    site.send()
    baseline = site.choose(0, 20)
    asking.ask([site.structure.pk])
    Job.objects.filter(kind=asking.KIND).update(tries=3)
    run_monitoring()
    assert site.status.kind == "failed"
    site.send()
    assert site.status.kind == "unchanged"

    with default_storage.open(baseline.weights.name, "wb") as stored:
        stored.write(b"other")
    site.shift("crack", 59)
    site.send()
    assert site.status.kind == "failed" and "no longer match their hash" in site.status.words
    site.choose(0, 20)
    assert site.status.kind in ("alarm", "changed")


def test_nothing_is_scored_while_a_correction_is_half_applied(site, monkeypatch):
    site.send(50)
    site.choose(0, 20)
    seen = []

    def collect(structure, confirm):
        seen.append(site.status.scored_until)
        return len(seen) < 3

    monkeypatch.setattr(job.collecting, "catch_up", collect)
    site.send()
    assert seen == [site.at(50)] * 3 and site.status.scored_until == site.at(60)


@pytest.mark.parametrize("broken", ["identifying", "evidence", "scoring"])
def test_a_part_that_always_fails_stops_no_other(site, monkeypatch, broken):
    site.send(20)
    ran = set()
    for name in ("identifying", "evidence", "scoring"):
        monkeypatch.setattr(
            getattr(job, name), "catch_up", lambda *_, n=name: 1 / 0 if n == broken else ran.add(n)
        )
    monkeypatch.setattr(runner, "RETRY_AFTER_S", -1)
    site.send(21)
    assert len(ran) == 2 and site.status.kind == "failed"


def test_the_status_says_when_the_weather_is_no_longer_read(site):
    site.send(50)
    site.choose(0, 20)
    site.send(names=["crack", "joint"])
    assert "With no recent reading of temperature, a change may be missed." in site.status.notes


@pytest.mark.parametrize("every_s", [60, 17 * 60])
def test_a_watched_structure_is_asked_for_once_an_hour(site, monkeypatch, every_s):
    site.send(20)
    site.choose(0, 20, run=False)
    moments_s = [0, *range(0, 119 * 60 + 1, every_s)]
    asked, clock = [], iter(moments_s)
    monkeypatch.setattr(schedule, "time", lambda: next(clock))
    monkeypatch.setattr(asking, "ask", asked.extend)
    rota = schedule.Rota()
    for _ in moments_s[1:]:
        rota.ask_due()
    assert asked == [site.structure.pk] * 2
