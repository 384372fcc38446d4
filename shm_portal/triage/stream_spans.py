"""Having any span of a stream assessed, as when shaking was too faint for the trigger."""

from collections.abc import Sequence
from datetime import datetime

from django.core.files.base import ContentFile

from domain.trace import StreamEnd, Trace
from ingest.source import Hints
from ingest.tdms_writer import write_tdms
from shm_portal.agencies.models import User
from shm_portal.records.models import Record
from shm_portal.streams import blocks, spans
from shm_portal.structures.models import Structure
from shm_portal.triage import actions


def assess(structure: Structure, span: spans.Span, user: User) -> Record:
    """It is screened as a continuous record, so a quiet span clears nothing. Raises InputError."""
    start, end, traces = spans.read(structure, span)
    return upload(structure, file_of(structure, start, traces), start, end, "cut", user)


def file_of(structure: Structure, start: datetime, traces: Sequence[Trace]) -> ContentFile:
    content = write_tdms(traces, "Cut from a live stream", exact=True)
    return ContentFile(content, spans.name_of(structure, start, "tdms"))


def upload(
    structure: Structure,
    file: ContentFile,
    start: datetime,
    end: datetime,
    stream_end: StreamEnd | None,
    user: User | None = None,
) -> Record:
    """The span's own samples are kept from retention too."""
    record = actions.upload(structure, [file], Hints(stream_end=stream_end), user)
    blocks.keep(structure.pk, start, end)
    return record
