from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.utils import timezone

from domain.errors import InputError
from domain.hourly import HOUR, hour_at, start_of
from domain.modes import Identification, Mode
from inference.simulation.ambient_modes import ambient_response
from ingest.table_writer import write_csv
from shm_portal.modal import following, recorded, storing
from shm_portal.modal.models import Checkpoint, Diagram
from shm_portal.series import reading
from shm_portal.streams import blocks
from shm_portal.streams.models import Station
from shm_portal.triage import actions
from tests.support import live_rows, modes
from tests.support.shaking import building

START = datetime(2024, 3, 9, tzinfo=UTC)
pytestmark = pytest.mark.usefixtures("measurements_only")


def ambient_csv(frequency_hz, start, seed=0, duration_s=400):
    mode = Mode(frequency_hz=frequency_hz, damping_ratio=0.015, shape=(0.05, 1))
    traces = ambient_response(np.random.default_rng(seed), [mode], duration_s, 20)
    named = zip(traces, ("base", "roof"), strict=True)
    return write_csv([replace(trace, name=name, start=start) for trace, name in named])


def series_of(structure):
    table = reading.table(structure)
    return {
        name: {
            table.first_hour + at - hour_at(START): round(row[at], 3)
            for at in np.flatnonzero(row > 0)
        }
        for name, row in zip(table.names, table.values, strict=True)
    }


@pytest.fixture
def given(monkeypatch):
    """What `identify` is given. It finds a mode at 2 Hz, unless the next fault is raised."""

    class Given(list):
        faults = []

    def identify(traces):
        calls.append({trace.name: trace for trace in traces})
        if calls.faults:
            raise calls.faults.pop(0)
        return modes.outcome(tuple(calls[-1]), [2.0])

    calls = Given()
    monkeypatch.setattr("inference.modal.identification.identify", identify)
    return calls


def test_records_in_any_order_make_a_series_that_follows_withdrawals(
    structure, owner, send, run_jobs
):
    true_hz = {48: 1.96, 0: 2.0, 72: 2.02, 24: 1.98}
    records = {}
    for hour, hz in true_hz.items():
        records[hour] = send(ambient_csv(hz, START + hour * HOUR, hour))
        run_jobs()
    undated = send(ambient_csv(1.9, None))
    run_jobs()

    ((name, values),) = series_of(structure).items()
    assert values == pytest.approx(true_hz, rel=0.008)
    row = undated.identifications.get()
    assert (row.outcome().modes[0].frequency_hz, row.tracks) == (pytest.approx(1.9, 0.01), [None])

    actions.withdraw(records[48], owner)
    run_jobs()
    assert series_of(structure) == {name: {hour: values[hour] for hour in (0, 24, 72)}}
    actions.withdraw(records[0], owner)
    run_jobs()
    assert series_of(structure) == {}  # two sightings are no track
    for hour in (0, 48):
        actions.restore(records[hour], owner)
    run_jobs()
    assert series_of(structure) == {name: values}


def test_a_long_record_goes_in_pieces_and_a_bad_one_blocks_no_other(
    structure, send, run_jobs, given, monkeypatch
):
    monkeypatch.setattr(storing, "LONGEST_S", 240)
    given.faults += [InputError("record", "it is one burst"), FloatingPointError()]
    record = send(ambient_csv(2.0, START, duration_s=780))
    run_jobs()
    rows = record.identifications.order_by("offset_s")
    assert [(row.offset_s, row.duration_s) for row in rows] == [(0, 260), (260, 260), (520, 260)]
    assert [row.message[:24] for row in rows] == ["it is one burst", "the identification broke", ""]
    assert rows[2].start == given[2]["roof"].start == START + timedelta(seconds=520)


def test_a_piece_that_kills_its_worker_is_given_up(structure, send, run_jobs, given, monkeypatch):
    monkeypatch.setattr(storing, "LONGEST_S", 240)
    with monkeypatch.context() as patch:
        patch.setattr(recorded, "steps", lambda *_: ())
        record = send(ambient_csv(2.0, START, duration_s=480))
        run_jobs()
    for _ in range(storing.MOST_TRIES):
        given.faults.append(SystemExit())
        with pytest.raises(SystemExit):
            modes.catch_up(structure)
    modes.catch_up(structure)
    rows = record.identifications.order_by("offset_s")
    assert [row.message for row in rows] == [storing.BROKE_OFF, ""]


def test_only_a_correction_that_bears_on_modes_identifies_a_record_again(
    structure, owner, send, run_jobs, given
):
    record = send(ambient_csv(2.0, START))
    run_jobs()
    key = record.identifications.get().pk
    actions.save_structure(owner.agency, building(code_level="high"), structure)
    run_jobs()
    assert len(given) == 1

    base, roof = (channel.model_dump() for channel in building().channels)
    channels = [base | {"role": "free-field"}, roof | {"gain": 2, "polarity": -1}]
    actions.save_structure(owner.agency, building(channels=channels), structure)
    run_jobs()
    assert list(given[1]) == ["roof"] and record.identifications.get().pk == key
    np.testing.assert_allclose(given[1]["roof"].values, -2 * given[0]["roof"].values)


def test_late_identifications_are_replayed_as_if_they_had_come_in_order(structure, monkeypatch):
    monkeypatch.setattr(following, "BATCH", 8)
    hours = [(2.0, 6.0)] * 15 + [(1.6, 6.0)] * 15
    for first, stop in ((0, 12), (22, 30), (16, 22), (12, 16)):
        modes.store_hours(structure, START + first * HOUR, hours[first:stop])
        modes.catch_up(structure)
    assert series_of(structure) == {
        "Mode at 2.00 Hz": {hour: both[0] for hour, both in enumerate(hours)},
        "Mode at 6.00 Hz": dict.fromkeys(range(30), 6.0),
    }
    assert sorted(Checkpoint.objects.values_list("count", flat=True)) == [8, 16, 24, 30]

    revision, _ = reading.changed_since(structure, 0)
    modes.store_hours(structure, START + 30 * HOUR, hours[-1:])
    modes.catch_up(structure)
    assert reading.changed_since(structure, revision)[1] == hour_at(START) + 30


class TestStreams:
    @pytest.fixture
    def first(self):
        return hour_at(timezone.now()) - 5

    def push(self, structure, from_h, to_h, searched_h=None):
        noise = np.random.default_rng(0).normal(size=round((to_h - from_h) * 3600 * 2))
        live_rows.push(structure, round(from_h * 3600), 2.0, base=noise, roof=noise)
        if searched_h:
            self.search(structure, searched_h)
        modes.catch_up(structure)

    def search(self, structure, to_h):
        reached = Station.objects.get().serial, start_of(0) + to_h * HOUR
        blocks.mark_scanned({structure.pk: reached})

    def test_each_searched_hour_is_identified_once_and_again_if_late_data_joins_it(
        self, structure, given, first
    ):
        self.push(structure, first + 0.5, first + 3.5, searched_h=first + 3.3)
        modes.catch_up(structure)
        assert [call["roof"].duration_s for call in given] == [1800, 3600, 3600]

        self.push(structure, first, first + 0.5)
        assert len(given) == 3  # it may hold an earthquake
        self.search(structure, first + 3.3)
        modes.catch_up(structure)
        assert [call["roof"].duration_s for call in given[3:]] == [3600]
        assert structure.identifications.count() == structure.tracks.get().sightings == 3

    def test_an_earthquake_is_left_out_and_never_spanned(self, structure, given, first):
        for hour, from_min, to_min in ((0, 20, 25), (1, 5, 55)):
            span = (start_of(first + hour) + timedelta(minutes=m) for m in (from_min, to_min))
            blocks.keep(structure.pk, *span)
        self.push(structure, first, first + 2, searched_h=first + 2)
        (roof,) = (call["roof"] for call in given)
        assert (roof.start, roof.duration_s) == (start_of(first) + timedelta(minutes=25), 35 * 60)

    def test_a_corrected_polarity_and_gain_break_no_track(
        self, structure, owner, first, monkeypatch
    ):
        def identify(traces):
            """A close pair, whose shapes change places if a channel is turned round."""
            base, roof = (trace.values[0] for trace in traces)
            pair = [
                Mode(frequency_hz=hz, damping_ratio=0.01, shape=(1, sign * roof / base))
                for hz, sign in ((2.0, 1), (2.03, -1))
            ]
            return Identification(channels=("base", "roof"), modes=pair)

        monkeypatch.setattr("inference.modal.identification.identify", identify)
        self.push(structure, first, first + 3, searched_h=first + 3)
        base, roof = (channel.model_dump() for channel in building().channels)
        channels = [base, roof | {"gain": 1.5, "polarity": -1}]
        actions.save_structure(owner.agency, building(channels=channels), structure)
        self.push(structure, first + 3, first + 4, searched_h=first + 4)
        assert {name: list(hz.values()) for name, hz in series_of(structure).items()} == {
            "Mode at 2.00 Hz": [2.0] * 4,
            "Mode at 2.03 Hz": [2.03] * 4,
        }

    def test_old_hours_keep_their_modes_and_one_diagram_a_month(self, structure, given, first):
        old = hour_at(timezone.now().replace(day=9) - timedelta(days=61))
        self.push(structure, old, old + 3, searched_h=first)
        assert structure.identifications.count() == 3
        assert Diagram.objects.get().identification.start == start_of(old)
