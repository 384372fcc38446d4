"""What "no change" does not cover, other than the series that are listed as not judged."""

from collections.abc import Iterator, Sequence

from domain.errors import listed
from domain.novelty import BaselineReport
from shm_portal.monitoring.models import Alarm
from shm_portal.records.models import Record
from shm_portal.series import reading
from shm_portal.series.models import Series
from shm_portal.structures.models import Structure

LATE_HOURS = 48


def of_records(structure: Structure) -> Iterator[str]:
    """A slow one raises no alert, so a logger whose headings changed would go unnoticed."""
    stuck = (Record.Status.NEEDS_INPUT, Record.Status.FAILED)
    if count := structure.records.filter(status__in=stuck, withdrawn_at=None).count():
        yield f"Records that failed or wait for input, and so are not monitored: {count:,}."


def of_past(alarms: Sequence[Alarm]) -> Iterator[str]:
    if names := list(dict.fromkeys(name for alarm in alarms for name in alarm.found.names)):
        yield f"Long over when it was found, and not reviewed: a change in {listed(names)}."


def of_weather(learnt: BaselineReport, rows: Sequence[Series]) -> Iterator[str]:
    gauges, stop_hour = {gauge.name for gauge in learnt.weather}, reading.span(rows)[1]
    late = [r.name for r in rows if r.name in gauges and r.stop_hour < stop_hour - LATE_HOURS]
    if late:
        yield f"With no recent reading of {listed(late)}, a change may be missed."
