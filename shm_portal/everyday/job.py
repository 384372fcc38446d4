"""The `monitor` job, which brings one structure up to date and does only what is new."""

from functools import partial

from django.db import transaction

from shm_portal.everyday import evidence, scoring
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.modal import identifying
from shm_portal.monitoring.models import Watch
from shm_portal.monitoring.weights import Unreadable
from shm_portal.series import asking, collecting
from shm_portal.structures import store
from shm_portal.structures.models import Structure


def run(job: Job) -> None:
    structure, confirm = Structure.objects.get(pk=job.key), partial(queue.confirm, job)
    # Nothing is scored while a correction is half applied.
    if collecting.catch_up(structure, confirm) or identifying.catch_up(structure, confirm):
        return _finish(job, is_more_left=True)
    evidence.catch_up(structure)
    try:
        _finish(job, scoring.catch_up(structure, confirm))
    except Unreadable as error:
        _finish(job, fault=f"{error} Restore the file, or choose its period again.")


def give_up(job: Job) -> None:
    fault = f"Its update broke off {queue.MAX_TRIES} times; the worker's log has the cause."
    _finish(job, fault=fault)


@transaction.atomic
def _finish(job: Job, is_more_left: bool = False, fault: str = "") -> None:
    structure = store.locked(int(job.key))
    asking.finish(job, is_more_left, Job.Status.FAILED if fault else Job.Status.DONE)
    if fault:
        Watch.objects.update_or_create(structure=structure, defaults={"fault": fault})
    elif not is_more_left:
        Watch.objects.filter(structure=structure).exclude(fault="").update(fault="")
