"""An agency's structures from a spreadsheet, all or nothing, and back to one."""

from collections.abc import Mapping

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

import domain.structure
from ingest import portfolio
from ingest.source import SourceFile
from shm_portal.agencies.models import Agency, User
from shm_portal.records.models import Record
from shm_portal.records.text import storable
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import actions, placing, states

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def source_of(upload: UploadedFile) -> SourceFile:
    name = storable(upload.name or "spreadsheet")
    portfolio.check_size(name, upload.size or 0)
    return SourceFile(name, upload.read())


def plan(agency: Agency, book: portfolio.Book) -> portfolio.Plan:
    """Raises portfolio.SheetFaults."""
    return portfolio.plan_of(book, _described(agency.structures.all()))


@transaction.atomic
def carry_out(user: User, planned: portfolio.Plan) -> bool:
    """False, with nothing done, if a structure that it changes was edited since the plan."""
    agency = user.agency
    slugs = [change.before.slug for change in planned.changed]
    changing = agency.structures.filter(slug__in=slugs).order_by("pk")
    rows = {row.slug: row for row in changing.select_for_update(no_key=True)}
    present = _described(changing)
    if any(present.get(change.before.slug) != change.before for change in planned.changed):
        return False

    recorded = set(
        Record.objects.filter(structure__in=changing).values_list("structure", flat=True)
    )
    unrecorded = [(Structure(agency=agency), description) for description in planned.added]
    for change in planned.changed:
        row = rows[change.before.slug]
        if row.pk in recorded:
            actions.save_structure(agency, change.after, row, user)
        else:
            unrecorded.append((row, change.after))
    store.write_all(unrecorded, user)
    states.refresh_all(unrecorded, user=user)
    placing.estimate_again(agency.pk)
    return True


def export(agency: Agency) -> bytes:
    return portfolio.write_workbook(list(_described(agency.structures.order_by("slug")).values()))


def _described(rows: QuerySet[Structure]) -> Mapping[str, domain.structure.Structure]:
    return {row.slug: row.describe() for row in rows.prefetch_related("channels")}
