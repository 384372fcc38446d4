from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.trace import Trace
from ingest.table_writer import write_csv
from shm_portal.assessments import history
from shm_portal.records import samples
from shm_portal.records.models import Window
from tests.support.shaking import MODERATE, QUIET, accelerations, building, record_csv

START = datetime(2024, 5, 1, tzinfo=UTC)


def continuous(drifts_at_s=None, duration_s=600, start=START):
    rng = np.random.default_rng(1)
    values = {name: rng.normal(0, 1e-4, 100 * duration_s) for name in ("base", "roof")}
    for at_s, drift in (drifts_at_s or {}).items():
        for name, part in accelerations(building(), drift).items():
            values[name][100 * at_s : 100 * at_s + len(part)] = part
    return [Trace(name, each, 100, start=start) for name, each in values.items()]


def events():
    return set(Window.objects.filter(kind="earthquake", superseded=False).values_list("event"))


def test_each_earthquake_is_assessed_and_the_worst_counts(assessed, state):
    record = assessed(write_csv(continuous({100: MODERATE, 400: QUIET})))
    rows = sorted(history.current(record), key=lambda row: row.window.offset_s)
    assert [row.damage_class for row in rows] == ["moderate", "none"]
    assert (state().damage_class, len(events())) == ("moderate", 2)
    assert state().last_data_at == START + timedelta(seconds=600)


def test_calm_neither_clears_a_structure_nor_greys_it(assessed, state):
    calm = assessed(write_csv(continuous()))
    assert (calm.status, [window.kind for window in calm.windows.all()]) == ("done", ["ambient"])
    assert (state().damage_class, state().reason) == (
        "unknown",
        "No earthquake has been recorded yet.",
    )
    assessed(record_csv(QUIET))
    assessed(write_csv(continuous(duration_s=60, start=START + timedelta(days=1))))
    assert state().damage_class == "none"


@pytest.mark.parametrize(
    ("start", "drift", "count"),
    [
        (START + timedelta(seconds=100), MODERATE, 1),
        (None, MODERATE, 1),
        (START + timedelta(days=1), MODERATE, 2),
        (None, 1.05 * MODERATE, 2),
    ],
)
def test_one_earthquake_sent_twice_is_one_event(assessed, start, drift, count):
    assessed(write_csv(continuous({100: MODERATE})))
    assessed(record_csv(drift, start=start))
    assert len(events()) == count


def test_a_correction_that_cuts_the_record_anew_supersedes_every_old_verdict(
    assessed, edit, run_jobs
):
    record = assessed(write_csv(continuous({100: MODERATE})))
    channels = [c.model_copy(update={"gain": 1e-4}) for c in building().channels]
    edit(channels=channels)
    run_jobs()
    assert [(row.damage_class, row.superseded) for row in history.of_record(record)] == [
        ("unknown", False),
        ("moderate", True),
    ]
    assert events() == set()


def test_a_change_made_later_does_not_reach_an_undated_record(assessed, edit, run_jobs, state):
    record = assessed(record_csv(MODERATE))
    change = {"since": record.uploaded_at + timedelta(microseconds=1), "gain": 0.01}
    edit(channels=[c.model_dump() | {"changes": [change]} for c in building().channels])
    run_jobs()
    assert state().damage_class == "moderate"


def test_a_waiting_record_is_stored_for_its_preview_with_its_faults(assessed):
    base, roof = continuous(duration_s=30)
    roof.values[1000:1200] = np.nan
    record = assessed(write_csv([replace(base, name="x"), replace(roof, name="y")]))
    assert (record.status, record.lacks) == ("needs_input", ["channels"])
    marks = [row.marks for row in samples.current(record)]
    assert marks == [[], [{"flag": "gap", "start_s": 10.0, "end_s": 12.0}]]


def test_retiring_a_sensor_later_does_not_clear_an_undated_record(assessed, edit, run_jobs, state):
    base, roof = continuous({5: QUIET}, duration_s=60, start=None)
    spare = {"name": "spare", "height_m": 7, "azimuth_deg": 90}
    edit(channels=[*building().channels, spare])
    record = assessed(write_csv([base, roof]))
    for days, expected in ((1, "unknown"), (0, "none")):
        retired_on = record.uploaded_at.date() + timedelta(days=days)
        edit(channels=[*building().channels, spare | {"retired_on": retired_on}])
        run_jobs()
        assert state().damage_class == expected
