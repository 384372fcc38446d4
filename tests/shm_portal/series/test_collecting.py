from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from domain.hourly import Hourly, from_traces, hour_at
from domain.trace import Trace
from ingest.blocks import Run, ns_at
from ingest.blocks.push import Names, Push, Sent
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.records.models import Record
from shm_portal.series import asking, collecting, from_records, packing, reading, writing
from shm_portal.streams import blocks
from shm_portal.streams.models import Block
from shm_portal.triage import actions
from tests.support.shaking import QUIET, building, record_csv

START = datetime(2024, 3, 1, tzinfo=UTC)
HOUR = hour_at(START)


def test_any_writes_read_back_as_one_array_would(structure):
    rng, size = np.random.default_rng(3), 3 * packing.HOURS
    truth, revision = np.full((2, size), np.nan), 0
    for share in (1, 0.5, 0, 0.01, 0, 1, 0.2, 0):
        first, stop = np.sort(rng.integers(0, size, 2))
        values = rng.normal([[0], [5e6]], [[1], [0.001]], (2, stop - first))
        values[rng.random(values.shape) >= share] = np.nan
        before, truth = truth, truth.copy()
        truth[:, first:stop] = values
        for _ in range(2):
            writing.write(structure, Hourly(HOUR + first, ("a", "b"), ("tilt", "other"), values))
        stored = reading.table(structure, HOUR, HOUR + size, ["a", "b"])
        np.testing.assert_allclose(stored.values, truth, rtol=0, atol=1e-6)
        changed = np.flatnonzero((np.nan_to_num(before) != np.nan_to_num(truth)).any(axis=0))
        latest, hour = reading.changed_since(structure, revision)
        assert (latest - revision <= 1) or not revision
        assert hour == (HOUR + changed[0] if len(changed) else None)
        revision, read = latest, np.flatnonzero(np.isfinite(truth[0]))
        assert reading.span(reading.listed(structure, ["a"])) == (
            HOUR + read[0],
            HOUR + read[-1] + 1,
        )
    days, by_day = reading.daily(structure, HOUR, HOUR + size, ["a"]), truth[0].reshape(-1, 24)
    np.testing.assert_allclose(days.highs[0], np.fmax.reduce(by_day, axis=1), atol=1e-6)
    np.testing.assert_allclose(
        days.means[0], np.ma.masked_invalid(by_day).mean(1).filled(np.nan), atol=1e-6
    )


@pytest.mark.parametrize("rate_hz", [7, 0.3, 1 / 45, 1 / 600])
def test_an_hours_mean_is_of_its_own_samples(rate_hz):
    times_s = 1800 + np.arange(int(9000 * rate_hz)) / rate_hz
    trace = Trace("a", times_s // 3600, rate_hz, "tilt", START + timedelta(seconds=1800))
    assert from_traces([trace]).values.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("is_waited_for", [True, False])
def test_overlapping_files_count_once_in_any_order(
    send, tower, slow_csv, hours, order, is_waited_for
):
    files = [
        slow_csv([1, 2, 3, 4], step_min=20),
        slow_csv([1, 2, 3, 4, 5], step_min=20),
        slow_csv([9, 10], first_hour=1 + 2 / 3, step_min=20),
    ]
    for number in order:
        send(files[number], tower)
        if is_waited_for:
            hours(tower, 0)
    assert hours(tower, 4) == [2, 6, 10, None]


def test_a_longer_file_reads_the_earlier_ones_only_where_it_is_new(
    send, tower, slow_csv, hours, monkeypatch
):
    rows = [n if n % 7 else "NAN" for n in range(1, 97)]
    for count in (24, 48, 72):
        send(slow_csv(rows[:count]), tower)
    hours(tower, 0)
    revision, _ = reading.changed_since(tower, 0)
    read, traces = set(), from_records.traces
    monkeypatch.setattr(from_records, "traces", lambda r, *more: read.add(r) or traces(r, *more))
    latest = send(slow_csv(rows), tower)
    assert hours(tower, 96) == [None if row == "NAN" else row for row in rows]
    assert (read, reading.changed_since(tower, revision)[1]) == ({latest}, HOUR + 72)


def test_a_later_upload_corrects_an_earlier_until_it_is_withdrawn(
    owner, send, tower, slow_csv, hours
):
    first, second = send(slow_csv([1, 2, 3]), tower), send(slow_csv([7, 8], first_hour=2), tower)
    assert hours(tower, 4) == [1, 2, 7, 8]
    actions.withdraw(second, owner)
    assert hours(tower, 4) == [1, 2, 3, None]
    actions.withdraw(first, owner)
    assert hours(tower, 4) == reading.listed(tower) == []
    actions.restore(second, owner)
    assert hours(tower, 4) == [None, None, 7, 8]


def test_corrections_take_effect_from_their_date(send, tower, slow_csv, hours, correct):
    record = send(slow_csv([1000] * 4, "crack", step_min=720), tower)
    assert hours(tower, 48)[::12] == [1, 1, 1, 1]
    correct(tower, gain=2, changes=[{"since": START + timedelta(hours=12), "offset": 0.25}])
    assert Record.objects.get(pk=record.pk).status == "done"
    assert hours(tower, 48)[::12] == [2, 1.5, 1.5, 1.5]
    correct(tower, unit="cm", retired_on="2024-03-02")
    assert hours(tower, 48)[::12] == [20, 19.5, None, None]
    correct(tower, name="crack", quantity="tilt", unit="rad", retired_on=None, changes=[])
    assert (hours(tower, 1), reading.listed(tower)[0].quantity) == ([2000], "tilt")


def test_codes_impossible_weather_and_lost_clocks_are_no_readings(send, tower, slow_csv, hours):
    rows = ["1,10", "-9999,85", "NAN,-127", "7999,-6999", "2,12"]
    send(slow_csv(rows, "crack (m),air (degC)"), tower)
    send(slow_csv([5, 6], start=datetime(2000, 1, 1, tzinfo=UTC)), tower)
    send(slow_csv([5, 6], start=timezone.now() + timedelta(days=1)), tower)
    assert hours(tower, 5) == [1, None, None, None, 2]
    assert hours(tower, 5, "air") == [10, None, None, None, 12]
    assert reading.span(reading.listed(tower)) == (HOUR, HOUR + 5)


def test_a_gauge_rides_along_but_not_through_an_earthquake(owner, send, slow_csv, hours):
    channels = [
        *building().model_dump()["channels"],
        {"name": "tilt", "height_m": 3, "unit": "rad"},
    ]
    hall = actions.save_structure(owner.agency, building("hall", channels=channels))
    noise = np.random.default_rng(0).normal(0, 1e-4, (1500, 2))
    times = np.datetime_as_string(
        np.datetime64("2024-03-01T01") + np.arange(1500) * np.timedelta64(40, "ms")
    )
    calm = (f"{at}Z,{a},{b},0.002" for at, (a, b) in zip(times, noise, strict=True))
    send("\n".join(["time,base (m/s2),roof (m/s2),tilt", *calm, ""]).encode(), hall)
    head, *rows = record_csv(QUIET, start=START).decode().splitlines()
    send("\n".join([f"{head},tilt", *(f"{row},0.003" for row in rows), ""]).encode(), hall)
    assert hours(hall, 2, "tilt") == [None, 0.002]


def test_a_streams_means_outlive_its_blocks_and_take_corrections(tower, hours, correct):
    def stream(first_min, values, rate_hz=2.0):
        first_ns = ns_at(START + timedelta(minutes=first_min))
        push = Push(Names(tower.describe()), ns_at(timezone.now()))
        push.add(first_ns, rate_hz, [Sent("crack", np.array(values, float), "m")])
        blocks.store(tower, push.runs)
        asking.ask([tower.pk])

    stream(59.5, [1] * 59 + [-9999] + [3] * 60 + [50] * 20)
    blocks.keep(tower.pk, START + timedelta(minutes=60.5), START + timedelta(minutes=62))
    stream(180, [7], 1 / 3600)
    assert hours(tower, 4) == [1, 3, None, 7]
    stream(10, [3] * 59)  # late
    assert hours(tower, 4) == [2, 3, None, 7]
    Block.objects.all().delete()
    correct(tower, polarity=-1, changes=[{"since": START + timedelta(minutes=70), "gain": 2}])
    assert hours(tower, 4) == [-2, None, None, -14]


def test_a_streams_hour_is_read_once_it_is_over(tower, monkeypatch):
    now = timezone.now()
    run = Run(ns_at(now), 1 / 600, ("crack",), ("displacement",), np.ones((1, 1)))
    blocks.store(tower, [run])
    for late, count in ((timedelta(), 0), (timedelta(hours=1), 1)):
        monkeypatch.setattr(collecting.timezone, "now", lambda late=late: now + late)
        assert not collecting.catch_up(tower)
        assert len(reading.listed(tower)) == count


def test_a_run_that_is_asked_for_again_finishes_and_goes_round(structure, tower):
    writing.write(tower, Hourly(HOUR, ("a",), ("tilt",), np.ones((1, 1))))
    asking.ask([structure.pk, tower.pk])
    assert [job.key for job in Job.objects.all()] == [str(tower.pk)]
    Job.objects.update(queued_at=START)
    job = queue.claim("bulk")
    asking.ask([tower.pk])
    asking.finish(job)
    asking.finish(queue.claim("bulk"))
    assert Job.objects.get().status == "done"
