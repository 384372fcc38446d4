"""The job that turns a record's files into assessments. Only workers import it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from domain.errors import InputError, NeedsInput
from domain.trace import Trace
from domain.windows import Finding
from ingest.archive import expanded_bytes
from ingest.source import Hints
from shm_portal import pipeline
from shm_portal.assessments import history
from shm_portal.jobs import queue
from shm_portal.jobs.bulk import divert_if_long
from shm_portal.jobs.models import Job
from shm_portal.records import originals, samples
from shm_portal.records.models import Record
from shm_portal.records.text import storable
from shm_portal.structures import store
from shm_portal.triage import grouping, states


def run(job: Job) -> None:
    with transaction.atomic():
        record = _locked_record(job, Job.Status.RUNNING)
        record.status = Record.Status.RUNNING
        record.save()
        description = record.structure.describe().without_changes_after(record.uploaded_at)
        files = list(record.files.all())

    # Always from the originals: a corrected unit or zone changes how they read.
    traces: Sequence[Trace] = ()
    findings: Sequence[Finding] = ()
    fault = None
    try:
        sources = [originals.load(file) for file in files]
        divert_if_long(job, size_bytes=sum(map(expanded_bytes, sources)))
        traces = pipeline.survey(description, sources, Hints(**record.hints))
        divert_if_long(job, samples=sum(len(trace.values) for trace in traces))
        pipeline.require(description, traces)
        findings = pipeline.examine(description, traces, pipeline.shipped_weights)
    except InputError as error:
        fault = error
    staged = None
    if findings or not history.current(record):  # a verdict keeps the signals it came from
        staged = samples.stage(record, pipeline.annotated(description, traces, findings))

    with _settling(job, Job.Status.DONE) as record:
        if staged:
            samples.publish(record, staged)
        if fault is None:
            record.status = Record.Status.DONE
            history.add(record, files, description, findings)
            grouping.place(record)
        else:
            record.status, record.message = Record.Status.FAILED, storable(str(fault))
            if isinstance(fault, NeedsInput):
                record.status, record.lacks = Record.Status.NEEDS_INPUT, list(fault.lacks)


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
        states.refresh(record.structure, record.drill_id)
    samples.prune(record)


def _locked_record(job: Job, status: Job.Status) -> Record:
    # The structure's lock comes before the job's, as in `actions`, so the two cannot deadlock.
    records = Record.with_drills.filter(pk=job.key)
    structure = store.locked(records.values_list("structure", flat=True).get())
    queue.confirm(job, status)
    record = records.get()
    record.structure = structure
    return record
