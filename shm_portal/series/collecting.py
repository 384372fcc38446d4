"""Bringing a structure's series up to date with its records, its stream and its channels.

Whatever is new only marks hours as stale. Those are worked out afresh from all that holds them,
so the result does not depend on the order in which things came.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from django.db import transaction
from django.db.models import F, Max, Min
from django.utils import timezone

from domain.hourly import SLOW_QUANTITIES, Hourly, from_traces, hour_at
from domain.spans import joined
from domain.trace import Trace
from shm_portal.records.chunks import Replaced
from shm_portal.records.models import Record
from shm_portal.series import from_records, from_stream, packing, reading, writing
from shm_portal.series.models import Ledger, Origin, Source
from shm_portal.streams.models import Station
from shm_portal.structures import store
from shm_portal.structures.models import Structure

RUN_S = 10.0
STREAM_HOURS = 6  # read at a time
_BEING_READ = (Record.Status.QUEUED, Record.Status.RUNNING)

Span = Sequence[int]  # the first hour, and the one after the last


def catch_up(structure: Structure, confirm: Callable[[], None] = lambda: None) -> bool:
    """Gives whether more is left; till none is, a correction may be half applied.

    Call it outside any transaction. `confirm` is called in each one that it makes.
    """
    until_s, collector = time.monotonic() + RUN_S, _Collector(structure, confirm)
    # A new unit or zone reaches the records one by one, and the last of them asks again.
    waiting = structure.records.filter(status__in=_BEING_READ, withdrawn_at=None)
    if not collector.ledger.stale and Source.objects.filter(record__in=waiting).exists():
        return False
    collector.note_channels()
    if not collector.slow:
        return False
    collector.note_stream()
    try:
        while collector.note_record() or collector.read_stream() or collector.work_out():
            if time.monotonic() > until_s:
                return True
    except Replaced:
        return True
    return False


class _Collector:
    """Each step that gives a bool does one short piece of work, and says whether there was any."""

    def __init__(self, structure: Structure, confirm: Callable[[], None]) -> None:
        self._structure, self._confirm = structure, confirm
        self._channels = structure.describe().channels
        self._units: dict[str, str] = {}
        self.slow = [c for c in self._channels if c.quantity in SLOW_QUANTITIES]
        self.ledger = Ledger.objects.filter(pk=structure.pk).first() or Ledger(structure=structure)

    def note_channels(self) -> None:
        settings = "".join(channel.model_dump_json() for channel in self.slow)
        digest = settings and hashlib.sha256(settings.encode()).hexdigest()
        if digest == self.ledger.channels:
            return
        structure, kept = self._structure, {(c.name, c.quantity) for c in self.slow}
        gone = [s.name for s in reading.listed(structure) if (s.name, s.quantity) not in kept]
        sources = Source.objects.filter(structure=structure)
        filed = sources.aggregate(a=Min("first_hour", default=0), b=Max("stop_hour", default=0))
        with self._committing(list(filed.values()), from_stream.hours_of(structure)):
            writing.drop(structure, gone, Origin.CHANNEL)
            self.ledger.channels = digest

    def note_stream(self) -> None:
        stations = Station.objects.filter(pk=self._structure.pk)
        received_ns = stations.values_list("received_ns", flat=True).first() or 0
        if received_ns > (seen_ns := self.ledger.stream_ns):
            hours = from_stream.hours_received(self._structure, self.slow, seen_ns)
            with self._committing():
                spans = (*self.ledger.stream_stale, *((hour, hour + 1) for hour in hours))
                self.ledger.stream_stale, self.ledger.stream_ns = _merged(spans), received_ns

    def note_record(self) -> bool:
        sources = Source.objects.filter(structure=self._structure, news__gt=0)
        if not (source := sources.select_related("record").first()):
            return False
        span = from_records.hours_of(source.record)
        stale: list[Span] = [span] if span else []
        if source.first_hour is not None and source.stop_hour is not None:
            stale.append((source.first_hour, source.stop_hour))
        elif span and from_records.holding(self._structure, *span):
            stale = list(self._new_in(source.record, *span))
        first_hour, stop_hour = span or (None, None)
        with self._committing(*stale):
            Source.objects.filter(pk=source.pk).update(
                news=F("news") - source.news, first_hour=first_hour, stop_hour=stop_hour
            )
        return True

    def read_stream(self) -> bool:
        """An hour is read once it is over."""
        spans, now = self.ledger.stream_stale, hour_at(timezone.now())
        if not spans or (first := spans[0][0]) >= now:
            return False
        stop = min(spans[0][1], first + STREAM_HOURS, now)
        means = from_stream.means(self._structure, self.slow, first, stop)
        with self._committing((first, stop)):
            writing.write(self._structure, means, Origin.STREAM)
            self.ledger.stream_stale = _merged([(stop, spans[0][1]), *spans[1:]])
        return True

    def work_out(self) -> bool:
        if not (spans := self.ledger.stale):
            return False
        structure, first = self._structure, spans[0][0]
        stop = min(spans[0][1], first - first % packing.HOURS + packing.HOURS)
        filed = self._table(
            self._filed(from_records.holding(structure, first, stop), first, stop), first, stop
        )
        streamed = self._table(from_stream.traces(structure, self.slow, first, stop), first, stop)
        np.copyto(filed.values, streamed.values, where=np.isnan(filed.values))
        with self._committing():
            writing.write(structure, filed, Origin.CHANNEL, self._units)
            self.ledger.stale = _merged([(stop, spans[0][1]), *spans[1:]])
        return True

    def _new_in(self, record: Record, first_hour: int, stop_hour: int) -> Iterator[Span]:
        """A logger's file is sent again each day: what it only repeats is not worked out again."""
        rows = reading.listed(self._structure, [channel.name for channel in self.slow])
        for begin in packing.firsts(first_hour, stop_hour):
            first, stop = max(begin, first_hour), min(begin + packing.HOURS, stop_hour)
            own = self._table(self._filed([record], first, stop), first, stop).values
            stored = self._in_order(reading.table_of(rows, first, stop)).values
            hours = np.flatnonzero((writing.differs(stored, own) & ~np.isnan(own)).any(axis=0))
            if len(hours):
                yield first + int(hours[0]), first + int(hours[-1]) + 1

    def _filed(self, records: Sequence[Record], first: int, stop: int) -> Iterator[Trace]:
        for record in records:
            for trace in from_records.traces(record, self._channels, first, stop):
                self._units.setdefault(trace.name, trace.unit)
                yield trace

    def _table(self, traces: Iterable[Trace], first: int, stop: int) -> Hourly:
        return self._in_order(from_traces(traces).between(first, stop))

    def _in_order(self, table: Hourly) -> Hourly:
        """With one row for each slow channel."""
        return table.with_series({channel.name: channel.quantity for channel in self.slow})

    @contextmanager
    def _committing(self, *stale: Span) -> Iterator[None]:
        with transaction.atomic():
            store.locked(self._structure.pk)
            self._confirm()
            yield
            self.ledger.stale = _merged([*self.ledger.stale, *stale])
            self.ledger.save()


def _merged(spans: Iterable[Span]) -> list[list[int]]:
    """As they are stored: in order, with none empty and no two touching."""
    return [list(span) for span in joined(span for span in spans if span[0] < span[1])]
