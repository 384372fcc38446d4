"""What one agency may see. Pages and the API read through here."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Record, RecordFile
from shm_portal.structures.models import Structure
from shm_portal.structures.scope import OfAgency
from shm_portal.triage import spreading, states
from shm_portal.triage.models import Exposure

PENDING = (Record.Status.QUEUED, Record.Status.RUNNING)
STUCK = (Record.Status.NEEDS_INPUT, Record.Status.FAILED)


def structures(agency: Agency) -> QuerySet[Structure]:
    """Each with its `state`, which is never left green because the scheduler is late."""
    states.mark_overdue(agency)
    spreading.catch_up(agency)
    return Structure.objects.filter(agency=agency).select_related("state")


def records(agency: Agency, with_drills: bool = False) -> QuerySet[Record]:
    """A drill's records are found by their id, and stay out of lists."""
    rows = Record.with_drills if with_drills else Record.objects
    return rows.filter(OfAgency(agency)).select_related("structure")


def earthquakes(agency: Agency) -> QuerySet[Earthquake]:
    """For a list. By its id, find any of `agency.earthquakes`, and follow `merged_into`."""
    # The count is a moment behind, but spares the look-up for all but a new earthquake.
    recorded = Exposure.objects.filter(earthquake=OuterRef("pk")).exclude(assessment=None)
    known = agency.earthquakes.filter(
        Q(is_described=True) | Q(recorded_count__gt=0) | Exists(recorded), merged_into=None
    )
    return known.exclude(simulation__is_ending=True)


def files(agency: Agency) -> QuerySet[RecordFile]:
    return RecordFile.objects.filter(record__structure__agency=agency)


def assessments(agency: Agency) -> QuerySet[Assessment]:
    rows = Assessment.objects.filter(OfAgency(agency, "window__record__structure"))
    return rows.select_related("window__record__structure")
