from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from django.utils import timezone

from inference.novelty.fitting import fit
from inference.simulation.tower import LEAN_RAD, STRUCTURE, Tower
from shm_portal.alerts.models import Alert
from shm_portal.demo import tower, tower_classes
from shm_portal.jobs.models import Job
from shm_portal.monitoring.status import status
from shm_portal.series import reading
from shm_portal.triage import actions
from tests.support.twins import counting

BRIEFER = {"HISTORY": 70, "HEALTHY": 60, "CRACKING": 8, "OPENING": 1}


@pytest.mark.thorough
def test_the_tower_ends_changed_loads_once_and_makes_up_a_week(
    agency, send, run_jobs, measurements_only, real_twins, monkeypatch, settings
):
    def load():
        for _ in range(10):
            is_loading = tower.advance(agency)
            run_jobs()
            if not is_loading:
                return
        raise AssertionError("it is still loading")

    for name, days in BRIEFER.items():
        monkeypatch.setattr(f"inference.simulation.tower.{name}_DAYS", days)
    monkeypatch.setattr("shm_portal.everyday.fitting.fit", partial(fit, mlp=False))
    monkeypatch.setattr("inference.simulation.tower.AMBIENT_S", 300)
    monkeypatch.setattr(tower, "AMBIENT_EVERY_HOURS", 24 * (BRIEFER["HISTORY"] + 1))
    structure = actions.save_structure(agency, STRUCTURE)
    structure.created_at -= timedelta(days=7)
    structure.save()
    monkeypatch.setattr(tower, "timezone", SimpleNamespace(now=lambda: structure.created_at))

    waiting = send(b"unread")
    assert tower.advance(agency) and not structure.records.exists()  # verdicts come first
    Job.objects.filter(key=waiting.pk).delete()
    load()
    assert agency.structures.get(pk=structure.pk).state.changed
    assert "crack_south" in {
        name for alarm in status(structure).alarms for name in alarm.found.names
    }
    assert Alert.objects.filter(structure=structure, kind="changed").exists()
    found = counting(structure)[0].ranking.located
    assert found.place.member == "south footing"
    assert found.severity.low < 1000 * LEAN_RAD * tower_classes.FOOTING_M < found.severity.high

    monkeypatch.setitem(settings.JOB_KINDS, "twin", "tests.support.twins")  # no more are looked at
    monkeypatch.setattr(tower, "timezone", timezone)
    load()
    assert [record.status for record in structure.records.all()] == ["done"] * 4
    assert structure.baselines.count() == 1
    assert timezone.now() - status(structure).scored_until < timedelta(days=1)
    assert [len(row.outcome().modes) >= 4 for row in structure.identifications.all()] == [True] * 2
    stored = reading.table(structure, names=["crack_south"])
    whole = Tower(tower.SEED, stored.stop_hour - 24 * 7, stored.stop_hour).slow()
    whole = whole.only(stored.names).between(stored.first_hour, stored.stop_hour)
    np.testing.assert_allclose(stored.values, whole.values, rtol=1e-6)

    actions.withdraw(structure.records.first(), None)
    run_jobs()
    assert not tower.advance(agency)
