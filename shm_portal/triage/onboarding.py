"""A structure's readiness, from its description and its latest ambient record."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from domain.readiness import Check, Readiness
from domain.resting import Resting
from inference.readiness import readiness
from shm_portal.records.models import Record, Window
from shm_portal.registry import versions
from shm_portal.registry.models import Version
from shm_portal.structures.models import Structure


@dataclass(frozen=True)
class Ambient:
    record: Record
    at: datetime  # its own time, or its upload's if it is undated or dated later than that
    resting: Resting


def latest_ambient(structure: Structure) -> Ambient | None:
    """The longest quiet window of the newest record that has one."""
    uploaded_at = "record__uploaded_at"
    windows = Window.objects.filter(
        record__structure=structure,
        record__drill=None,
        record__withdrawn_at=None,
        superseded=False,
        resting__isnull=False,
    ).annotate(at=Least(Coalesce("start", uploaded_at), uploaded_at))
    newest = windows.order_by("-at").values("record")[:1]
    window = windows.filter(record=newest).select_related("record").order_by("-duration_s").first()
    return Ambient(window.record, window.at, Resting(**window.resting or {})) if window else None


def readiness_of(structure: Structure, ambient: Ambient | None) -> Readiness:
    description, now = structure.describe(), timezone.now()
    version = versions.in_force(structure.pk, description)
    rest = (ambient.resting, ambient.at) if ambient else (None, None)
    ready = readiness(description, versions.card_of(version, description), now, *rest)
    checks = [_naming(version, check) if version else check for check in ready.checks]
    return ready.model_copy(update={"checks": tuple(checks)})


def _naming(version: Version, check: Check) -> Check:
    words = f"{check.words} It is {version}, which was trained for this structure."
    return check.model_copy(update={"words": words}) if check.topic == "model" else check
