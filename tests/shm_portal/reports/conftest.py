import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from pypdf import PdfReader

from domain.inspection import Finding
from ingest.source import Hints
from shm_portal.assessments import history
from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import actions, inspecting
from tests.support.shaking import building, record_csv


class Pdf:
    def __init__(self, response):
        assert (response.status_code, response["Content-Type"]) == (200, "application/pdf")
        self.file_name = response["Content-Disposition"]
        self.reader = PdfReader(io.BytesIO(response.content), strict=True)
        self.pages = [" ".join(page.extract_text().split()) for page in self.reader.pages]
        self.text = " ".join(self.pages)

    def says_on_every_page(self, words):
        return all(words in page for page in self.pages)


@pytest.fixture
def engineer(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def pdf(engineer):
    """The report of an assessment or an earthquake, as the owner downloads it."""

    def pdf(row, **query):
        return Pdf(engineer.get(f"/{row._meta.model_name}s/{row.pk}/report.pdf", query))

    return pdf


@pytest.fixture
def tonight():
    return timezone.now().replace(microsecond=0) - timedelta(minutes=20)


@pytest.fixture
def site(agency):
    return lambda slug, **changes: actions.save_structure(agency, building(slug, **changes))


@pytest.fixture
def shake(owner, run_jobs, measurements_only, tonight):
    """Gives the assessment of a record of that drift."""
    seeds = iter(range(100))

    def shake(structure, drift, start=tonight, drill_id=None):
        file = SimpleUploadedFile("record.csv", record_csv(drift, seed=next(seeds), start=start))
        record = actions.upload(structure, [file], Hints(), owner, drill_id)
        run_jobs()
        return history.worst_current(record)

    return shake


@pytest.fixture
def drill(agency, tonight):
    return Earthquake.objects.create(agency=agency, start=tonight, is_dated=True, is_drill=True)


@pytest.fixture
def inspect(owner):
    def inspect(structure, damage_class, placard, **more):
        finding = Finding(
            seen_at=timezone.now() - timedelta(minutes=10),
            areas="exterior",
            damage_class=damage_class,
            placard=placard,
            **more,
        )
        inspecting.sign(inspecting.start(structure, owner), finding, owner)

    return inspect
