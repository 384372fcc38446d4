"""What one agency may see. Pages and the API read through here."""

from django.db.models import QuerySet

from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Record, RecordFile
from shm_portal.structures.models import Structure
from shm_portal.triage import states

PENDING = (Record.Status.QUEUED, Record.Status.RUNNING)
STUCK = (Record.Status.NEEDS_INPUT, Record.Status.FAILED)


def structures(agency: Agency) -> QuerySet[Structure]:
    """Each with its `state`, which is never left green because the scheduler is late."""
    states.mark_overdue(agency)
    return Structure.objects.filter(agency=agency).select_related("state")


def inspection_order(agency: Agency) -> QuerySet[Structure]:
    order = ("state__urgency", "-state__score", "-state__consequence", "slug")
    return structures(agency).order_by(*order)


def records(agency: Agency) -> QuerySet[Record]:
    return Record.objects.filter(structure__agency=agency).select_related("structure")


def files(agency: Agency) -> QuerySet[RecordFile]:
    return RecordFile.objects.filter(record__structure__agency=agency)


def assessments(agency: Agency) -> QuerySet[Assessment]:
    rows = Assessment.objects.filter(window__record__structure__agency=agency)
    return rows.select_related("window__record__structure")
