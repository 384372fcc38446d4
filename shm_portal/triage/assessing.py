"""The job that turns a record's files into an assessment. Only workers import it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from domain.errors import InputError, NeedsInput
from domain.trace import Trace
from ingest.source import Hints
from shm_portal import pipeline
from shm_portal.assessments import history
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.records import originals, samples
from shm_portal.records.models import Record
from shm_portal.records.text import storable
from shm_portal.structures import store
from shm_portal.triage import states


def run(job: Job) -> None:
    with transaction.atomic():
        record = _locked_record(job, Job.Status.RUNNING)
        record.status = Record.Status.RUNNING
        record.save()
        description = record.structure.describe()
        files = list(record.files.all())

    # Always from the originals: a corrected unit or zone changes how they read.
    traces: Sequence[Trace] = ()
    try:
        traces = pipeline.read(description, [*map(originals.load, files)], Hints(**record.hints))
        result = pipeline.assess(description, traces, pipeline.shipped_weights())
    except InputError as error:
        with _settling(job, Job.Status.DONE) as record:
            record.status, record.message = Record.Status.FAILED, storable(str(error))
            if isinstance(error, NeedsInput):
                record.status, record.lacks = Record.Status.NEEDS_INPUT, list(error.lacks)
            if not history.current(record):  # an earlier verdict keeps the signals it came from
                samples.store_traces(record, traces)
        return

    with _settling(job, Job.Status.DONE) as record:
        record.status = Record.Status.DONE
        samples.store_traces(record, traces)
        history.add(record, files, description, result)


def give_up(job: Job) -> None:
    with _settling(job, Job.Status.FAILED) as record:
        record.status = Record.Status.FAILED
        record.message = (
            f"The assessment broke off {queue.MAX_TRIES} times. The files are kept; "
            "the worker's log has the cause."
        )


@contextmanager
def _settling(job: Job, status: Job.Status) -> Iterator[Record]:
    """The job's end, the record's status, any result and the new state commit together."""
    with transaction.atomic():
        record = _locked_record(job, status)
        yield record
        record.save()
        states.refresh(record.structure)


def _locked_record(job: Job, status: Job.Status) -> Record:
    # The structure's lock comes before the job's, as in `actions`, so the two cannot deadlock.
    structure = store.locked(Record.objects.values_list("structure", flat=True).get(pk=job.key))
    queue.confirm(job, status)
    return structure.records.get(pk=job.key)
