"""The only inspections that are ever deleted are a drill's."""

from uuid import UUID

from django.db import transaction

from shm_portal.inspections import photos
from shm_portal.inspections.models import Inspection, Photo


def forget_drill(drill_id: UUID) -> None:
    """Call before the drill's assessments are deleted. The files go once that has committed."""
    rows = Inspection.objects.filter(drill=drill_id, drill__is_drill=True)
    taken = list(Photo.objects.filter(inspection__in=rows))
    rows.delete()
    transaction.on_commit(lambda: photos.discard(taken))
