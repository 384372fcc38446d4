"""The job that fits one version of a baseline. The one in force goes on scoring meanwhile."""

from django.db import transaction
from django.utils import timezone

from domain.errors import InputError
from inference.novelty.fitting import fit
from shm_portal.everyday import versions
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.monitoring import weights
from shm_portal.monitoring.models import Baseline
from shm_portal.series import asking
from shm_portal.structures import store


def run(job: Job) -> None:
    baseline = Baseline.objects.select_related("structure").get(pk=job.key)
    table = weights.healthy_readings(baseline)
    seen = {"data_sha256": weights.digest(table)}
    try:
        model = fit(table, baseline.first_hour, baseline.stop_hour)
    except InputError as error:
        return _settle(job, Baseline.Status.FAILED, message=error.cause.rstrip("."), **seen)
    grown = versions.count_grown(baseline, table)
    _settle(job, Baseline.Status.READY, **weights.keep(model), **seen, grown_readings=grown)


def give_up(job: Job) -> None:
    message = f"the work broke off {queue.MAX_TRIES} times, and the worker's log has the cause"
    digest = weights.digest(weights.healthy_readings(Baseline.objects.get(pk=job.key)))
    _settle(job, Baseline.Status.FAILED, message=message, data_sha256=digest)


@transaction.atomic
def _settle(job: Job, status: Baseline.Status, **fields: object) -> None:
    row = Baseline.objects.filter(pk=job.key)
    structure = store.locked(row.values_list("structure", flat=True).get())
    queue.confirm(job, Job.Status.DONE)
    row.update(status=status, fitted_at=timezone.now(), **fields)
    asking.ask([structure.pk])
