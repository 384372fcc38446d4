import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from shm_portal.audit import log, wording
from shm_portal.audit.models import AppendOnlyError, Entry
from tests.support.shaking import building


def test_the_model_refuses_a_change(structure):
    entry, rows = Entry.objects.first(), Entry.objects.all()
    for change in (entry.save, entry.delete, rows.delete, lambda: rows.update(summary="")):
        with pytest.raises(AppendOnlyError):
            change()


def assert_refused():
    wholesale = {
        "postgresql": "SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE audit_entry",
        "sqlite": "INSERT OR REPLACE INTO audit_entry SELECT * FROM audit_entry",
    }
    changes = ["UPDATE audit_entry SET summary = ''", "DELETE FROM audit_entry"]
    for statement in [*changes, wholesale[connection.vendor]]:
        with pytest.raises(IntegrityError, match="only ever added to"), transaction.atomic():
            connection.cursor().execute(statement)


def test_the_database_refuses_a_change(structure):
    assert_refused()


def test_a_flush_empties_it_and_leaves_it_guarded(transactional_db, structure):
    agency = structure.agency
    call_command("flush", interactive=False, inhibit_post_migrate=True)
    assert not Entry.objects.exists()
    agency.save()
    log.entry(agency.pk, None, "state.changed", "A change.").save()
    assert_refused()


def test_changes_read_as_an_engineer_would_say_them(edit):
    def said(**changes):
        edit(**changes)
        entry = Entry.objects.filter(action="structure.changed").latest("id")
        return wording.text(entry.changes).splitlines()

    limits = {"minor": 0.004, "moderate": 0.007, "severe": 0.02}
    assert "Thresholds, moderate: the default → 0.7 %" in said(thresholds=limits)
    assert said(thresholds=limits | {"severe": 0.025}) == ["Thresholds, severe: 2 % → 2.5 %"]

    base, roof = (channel.model_dump() for channel in building().channels)
    seed = roof | {"name": "CE.1.HNE"}
    assert "Channel CE.1.HNE, height: not set → 10.5 m" in said(channels=[base, seed])
    assert said(channels=[base, seed | {"azimuth_deg": 270}]) == [
        "Channel CE.1.HNE, azimuth: 90° → 270°"
    ]
    dated = seed | {"azimuth_deg": 270, "changes": [{"since": "2025-01-01", "gain": 2}]}
    assert "Channel CE.1.HNE, dated change 1, gain: not set → 2" in said(channels=[base, dated])
