"""Asking for the `monitor` job, which brings a structure's everyday monitoring up to date."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Now

from domain.trace import SLOW_HZ
from domain.windows import Kind
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.records import samples
from shm_portal.records.models import Record
from shm_portal.series.models import Ledger, Source
from shm_portal.structures.models import Structure

KIND = "monitor"
PRIORITY = -10.0  # below everything else on its queue
CALM = (Kind.SLOW, Kind.AMBIENT, Kind.WIND)


@transaction.atomic(savepoint=False)
def ask(structure_ids: Iterable[int]) -> None:
    """A run in progress is not overtaken: it goes round again. One query if none is monitored."""
    is_monitored = Q(station__isnull=False) | Exists(Ledger.objects.filter(pk=OuterRef("pk")))
    ids = Structure.objects.filter(is_monitored, pk__in=list(structure_ids)).values_list("pk")
    if not (keys := [str(pk) for (pk,) in ids]):
        return
    jobs = Job.objects.filter(kind=KIND, key__in=keys)
    statuses = dict(jobs.select_for_update().order_by("pk").values_list("key", "status"))
    jobs.filter(status=Job.Status.RUNNING).update(queued_at=Now())
    in_hand = (Job.Status.QUEUED, Job.Status.RUNNING)
    if idle := [key for key in keys if statuses.get(key) not in in_hand]:
        queue.enqueue(KIND, idle, Queue.BULK, PRIORITY)


def finish(job: Job, is_more_left: bool = False, status: Job.Status = Job.Status.DONE) -> None:
    """Call in a run's last transaction, in place of `queue.confirm`."""
    queue.confirm(job, status)
    # Compared here, since SQLite writes its own time with fewer digits than Django asks with.
    if is_more_left or Job.objects.get(pk=job.pk).queued_at != job.queued_at:
        queue.enqueue(KIND, [job.key], Queue.BULK, PRIORITY)


def about(record: Record) -> None:
    """Call with its structure locked, when it was read, read again, withdrawn or restored."""
    if record.drill_id:
        return
    is_known = Source.objects.filter(pk=record.pk).update(news=F("news") + 1)
    if not is_known and _holds_calm(record):
        Source.objects.create(record=record, structure_id=record.structure_id, news=1)
        Ledger.objects.get_or_create(structure_id=record.structure_id)
    ask([record.structure_id])


def _holds_calm(record: Record) -> bool:
    """A day's slow log may also come beside an earthquake."""
    kinds = set(record.windows.filter(superseded=False).values_list("kind", flat=True))
    logs = samples.current(record).filter(rate_hz__lte=SLOW_HZ)
    return bool(kinds.intersection(CALM) or (kinds and logs.exists()))
