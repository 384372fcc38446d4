"""Taking away all that a drill made, except its lines in the history."""

from functools import partial

from django.db import transaction

from shm_portal.alerts import removal as alerts
from shm_portal.assessments.models import Assessment
from shm_portal.drills.models import Drill
from shm_portal.inspections import removal as inspections
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.records import originals
from shm_portal.records.models import Record, RecordFile, TraceSet
from shm_portal.structures import store
from shm_portal.triage.models import DrillState, Exposure

BATCH_RECORDS = 50


@transaction.atomic
def remove_some(drill: Drill, job: Job) -> bool:
    """True once all is gone, the job included."""
    records = Record.with_drills.filter(drill=drill.pk)
    owners = dict(records.values_list("pk", "structure")[:BATCH_RECORDS])
    store.all_locked(owners.values())
    queue.confirm(job)
    # Each time, since they may point at assessments, and a worker may just have added one.
    alerts.forget_drill(drill.pk)
    inspections.forget_drill(drill.pk)
    if not owners:
        Job.objects.filter(pk=job.pk).delete()
        drill.earthquake.delete()
        return True

    DrillState.objects.filter(drill=drill.pk, structure__in=owners.values()).delete()
    Exposure.objects.filter(earthquake=drill.pk, structure__in=owners.values()).delete()
    files = list(RecordFile.objects.filter(record__in=owners))
    transaction.on_commit(partial(originals.discard, files))
    Assessment.objects.filter(window__record__in=owners).only("pk").delete()
    TraceSet.objects.filter(record__in=owners).delete()
    records.filter(pk__in=owners).delete()
    return False
