"""A drill changes nothing real, and leaves nothing behind."""

import io
import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from PIL import Image

from domain.errors import InputError
from domain.inspection import Finding
from shm_portal.alerts.models import Alert
from shm_portal.audit.models import Entry
from shm_portal.drills import actions, removal
from shm_portal.earthquakes.models import Earthquake
from shm_portal.jobs.models import Queue
from shm_portal.jobs.runner import run_next
from shm_portal.records.models import Record
from shm_portal.triage import inspecting, spreading
from shm_portal.triage.models import DrillState
from tests.support.shaking import QUIET, record_csv

UNSAFE = Finding(
    areas="exterior", conditions={"leaning": "severe"}, damage_class="severe", placard="unsafe"
)
_MAY_DIFFER = re.compile(
    r'csrfmiddlewaretoken" value="\w+|<div[^>]*>\s*<p><strong>A drill is running.*?</div>', re.S
)


@pytest.fixture
def lived_in(town, structure, send, play):
    """The town hall has a real record, and has been found sound."""
    send(record_csv(QUIET, start=timezone.now() - timedelta(days=2)))
    play()
    return [structure, town[0]]


@pytest.fixture
def practise(start, play, owner, structure):
    """A whole drill: damage, a silent station, their alerts, and a placard with a photo."""

    def practise():
        drill = start(magnitude=7.8, silent_share=0.2)
        play()
        Earthquake.objects.filter(pk=drill.pk).update(silence_due_at=timezone.now())
        spreading.report_silence()
        inspection, picture = inspecting.start(structure, owner, drill.earthquake), io.BytesIO()
        Image.new("RGB", (40, 30)).save(picture, "JPEG")
        inspecting.add_photo(inspection, SimpleUploadedFile("a.jpg", picture.getvalue()), owner)
        inspecting.sign(inspection, UNSAFE.model_copy(update={"seen_at": timezone.now()}), owner)
        assert DrillState.objects.get(structure=structure).damage_class == "severe"
        assert Record.with_drills.filter(drill=drill.pk, structure=structure, status="done")
        assert Alert.objects.filter(is_drill=True).count() >= 2
        return drill

    return practise


def everything():
    """Every row of every table but the history's, and every stored file."""
    tables = (model for model in apps.get_models() if model is not Entry)
    rows = {
        (model._meta.label, *(bytes(v) if isinstance(v, memoryview) else repr(v) for v in row))
        for model in tables
        for row in model._base_manager.values_list()
    }
    return rows | {path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()}


def test_no_real_row_changes_and_ending_leaves_only_history(
    lived_in, practise, play, owner, monkeypatch
):
    monkeypatch.setattr(removal, "BATCH_RECORDS", 3)
    before, history = everything(), list(Entry.objects.values_list("pk", flat=True))
    drill = practise()
    assert before < everything()

    actions.end(drill, owner)
    assert not Alert.objects.filter(is_drill=True)
    play()
    assert everything() == before
    added = Entry.objects.exclude(pk__in=history)
    assert {"drill.started", "inspection.signed", "drill.ended"} <= {e.action for e in added}
    assert all(entry.is_drill for entry in added)


def test_ending_before_its_records_are_assessed_leaves_nothing(lived_in, start, play, owner):
    before, drill = everything(), start()
    run_next(Queue.BULK)
    assert Record.with_drills.filter(status="queued")
    actions.end(drill, owner)
    play()
    assert everything() == before


def test_real_pages_lists_and_exports_read_the_same(lived_in, practise, client, owner, api):
    client.force_login(owner)
    record = Record.objects.get()
    pages = [reverse("portfolio"), reverse("record-overview", args=[record.pk])]
    pages += [reverse(name, args=["csv"]) for name in ("portfolio-list", "records-list")]
    calls = ["structures/", "priorities/", "records/", "assessments/"]
    calls += [f"records/{record.pk}/mapping/"]
    for slug in (structure.slug for structure in lived_in):
        names = ("structure", "structure-toml", "readiness", "period", "upload")
        pages += [reverse(name, args=[slug]) for name in names]
        calls += [f"structures/{slug}/{more}" for more in ("", "readiness/", "events/", "records/")]

    def read():
        answers = {url: client.get(url, follow=True) for url in pages}
        answers |= {path: api.get(f"/api/v1/{path}") for path in calls}
        assert [url for url, answer in answers.items() if answer.status_code != 200] == []
        return {url: _MAY_DIFFER.sub("", a.getvalue().decode()) for url, a in answers.items()}

    before = read()
    practise()
    for url, text in read().items():
        assert text.split() == before[url].split(), url


def test_a_drills_file_cannot_come_back_as_a_real_record(town, start, send):
    start()
    run_next(Queue.BULK)
    record = Record.with_drills.first()
    with record.files.get().content.open("rb") as stored:
        content = stored.read()
    with pytest.raises(InputError, match="drill"):
        send({"renamed.tdms": content}, to=record.structure)
    assert not Record.objects.exists()
