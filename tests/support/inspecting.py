"""Inspectors, findings and photos for tests."""

from datetime import timedelta
from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from domain.inspection import Finding
from shm_portal.agencies.models import Role, User
from shm_portal.inspections import queries
from shm_portal.triage import inspecting

USUAL_PLACARDS = {"none": "inspected", "minor": "inspected", "severe": "unsafe"}


def hours_ago(hours):
    return timezone.now() - timedelta(hours=hours)


def inspector_of(agency, username="inspector"):
    return User.objects.get_or_create(username=username, agency=agency, role=Role.INSPECTOR)[0]


def finding(damage_class, **said):
    """Complete, and with the placard that usually goes with the class."""
    placard = said.setdefault("placard", USUAL_PLACARDS.get(damage_class, "restricted"))
    restrictions = "No entry to the east wing." if placard == "restricted" else ""
    usual = {"seen_at": timezone.now(), "areas": "exterior", "restrictions": restrictions}
    return Finding(**usual | said, damage_class=damage_class)


def signed(structure, damage_class, by=None, earthquake=None, **said):
    by = by or inspector_of(structure.agency)
    inspection = inspecting.start(structure, by, earthquake)
    inspecting.sign(inspection, finding(damage_class, **said), by)
    return inspection


def progress_of(structure, drill_id=None):
    return queries.progress([structure.pk], drill_id)[structure.pk]


def image_bytes(form="JPEG", size=(128, 64), colour="blue", **options):
    """Its left half is red."""
    image = Image.new("RGB", size, colour)
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    image.save(content := BytesIO(), form, **options)
    return content.getvalue()


def photo(content=None, name="crack.jpg"):
    return SimpleUploadedFile(name, image_bytes() if content is None else content)
