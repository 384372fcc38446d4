from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from domain.timing import cut
from domain.trace import Header, Mark, Trace
from shm_portal.jobs.queue import Overtaken
from shm_portal.records import chunks, samples
from shm_portal.records.chunks import CHUNK_SAMPLES
from shm_portal.records.models import Chunk, Record, Series, TraceSet
from tests.support.storing import store

NOISE = np.random.default_rng(0).normal(size=3 * CHUNK_SAMPLES + 7)
START = datetime(1979, 10, 15, 23, 16, 54, 250, tzinfo=UTC)


@pytest.fixture
def record(send):
    return send(b"bytes")


def mixed_traces():
    values = NOISE.copy()
    values[100 : 2 * CHUNK_SAMPLES + 5] = np.nan
    said = {
        "aliases": ("4",),
        "source": "a.v2",
        "source_unit": "g",
        "flags": ("gap", "aligned"),
        "marks": (Mark("gap", 0.5, 163.9),),
        "header": Header(azimuth_deg=90, place="Roof: east end"),
        "clock_shift_s": -3.5,
    }
    return [
        Trace("roof", values, 199.998, start=START, **said),
        Trace("base", NOISE, 500, start=START + timedelta(seconds=100.001)),
        Trace("bar", NOISE[:5], 1, "other", elapsed_start_s=2.5, lacks={"unit": "the unit"}),
    ]


def assert_same(loaded, traces):
    for got, trace in zip(loaded, traces, strict=True):
        np.testing.assert_allclose(got.values, trace.values, rtol=1e-7)
        assert asdict(got) | {"values": None} == asdict(trace) | {"values": None}


def test_traces_come_back_with_their_gaps_and_headers(record):
    traces = mixed_traces()
    store(record, traces[:1])
    store(record, traces)
    assert_same(samples.load_traces(record), traces)
    for row, trace in zip(samples.current(record), traces, strict=True):
        for name in ("recorded", "peak", "name_keys", "unit", "duration_s"):
            assert getattr(row, name) == getattr(trace, name)


def test_any_range_is_what_cutting_the_whole_gives(record):
    traces = mixed_traces()
    store(record, traces)
    for from_s, to_s in np.sort(np.random.default_rng(1).uniform(-20, 270, (25, 2))):
        assert_same(samples.load_traces(record, from_s, to_s), cut(traces, from_s, to_s))


@pytest.mark.parametrize(
    ("offset", "size", "dtype"),
    [(0, 1, "<f4"), (9.81, 1e-5, "<f8"), (0, 1e60, "<f8"), (0, 1e-60, "<f8")],
)
def test_double_precision_only_where_single_would_spoil(record, offset, size, dtype):
    store(record, [Trace("roof", offset + size * NOISE, 100)])
    assert set(Chunk.objects.values_list("dtype", flat=True)) == {dtype}
    (loaded,) = samples.load_traces(record)
    np.testing.assert_allclose((loaded.values - offset) / size, NOISE, atol=1e-6)


def test_a_chunk_that_is_all_gap_is_not_stored(record):
    store(record, mixed_traces()[:1])
    stored = Chunk.objects.filter(span=1).values_list("first", flat=True)
    assert sorted(stored) == [0, 2 * CHUNK_SAMPLES, 3 * CHUNK_SAMPLES]


def test_the_preview_keeps_the_peak_and_the_gap(record):
    values = NOISE.copy()
    values[: len(values) // 2], values[-3] = np.nan, -40
    store(record, [Trace("roof", values, 100)])
    preview = samples.current(record).get().preview
    assert 100 <= len(preview) <= 120
    assert preview.count(None) == pytest.approx(len(preview) / 2, abs=1)
    assert preview[-1][0] == -40


def test_the_same_samples_are_not_written_again(record):
    roof, base, _ = mixed_traces()
    store(record, [roof, base])
    before = set(Chunk.objects.filter(series__traces__name="roof").values_list("pk", flat=True))
    again = [replace(roof, flags=("gap",)), replace(base, values=base.values * 9.81)]
    store(record, again)
    assert before < set(Chunk.objects.values_list("pk", flat=True))
    assert (Series.objects.count(), TraceSet.objects.count()) == (2, 1)
    assert_same(samples.load_traces(record), again)


def test_only_a_different_reading_counts_as_a_change(record):
    traces = mixed_traces()
    store(record, traces)
    assessed_at = timezone.now()
    store(record, traces)
    assert samples.unchanged_since(record, assessed_at)
    store(record, [replace(traces[0], start=START + timedelta(hours=1)), *traces[1:]])
    assert not samples.unchanged_since(record, assessed_at)


def test_staged_traces_are_unseen_and_survive_an_earlier_attempts_pruning(record):
    roof, base, bar = mixed_traces()
    samples.stage(record, [bar])  # abandoned
    samples.publish(record, samples.stage(record, [roof]))
    later = samples.stage(record, [base])
    samples.prune(record)
    assert_same(samples.load_traces(record), [roof])
    assert Series.objects.count() == 2
    samples.publish(record, later)
    assert_same(samples.load_traces(record), [base])


def test_a_record_that_failed_keeps_nothing_that_was_staged(record):
    samples.stage(record, mixed_traces())
    Record.objects.update(status=Record.Status.FAILED)
    samples.prune(record)
    assert not Chunk.objects.exists()


def test_an_attempt_stops_staging_once_a_later_one_is_published(record):
    roof, base, _ = mixed_traces()

    def overtaken_midway():
        yield roof
        store(record, [base])

    with pytest.raises(Overtaken):
        samples.stage(record, overtaken_midway())
    assert_same(samples.load_traces(record), [base])


def test_dropped_samples_never_pass_for_a_gap(record):
    roof, base, _ = mixed_traces()
    store(record, [roof])
    run = chunks.Run(samples.current(record).get().series_id, 1, 0, 10)
    store(record, [base])
    with pytest.raises(chunks.Replaced):
        chunks.fetch([run])
