"""A record's stored traces as its structure's channels read them, with their dated settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import cached_property

import numpy as np

from domain.channel import Channel
from domain.errors import InputError
from domain.flags import FLAGS, Effect
from domain.matching import calibrated, candidates
from domain.timing import begins_s, origin
from domain.trace import Samples, Trace, name_key
from shm_portal.records import samples
from shm_portal.records.chunks import Replaced
from shm_portal.records.models import Record, StoredTrace

TIME_LACKS = frozenset({"rate", "timezone", "date_order"})


def effect_on(flag: str, channel: Channel | None) -> Effect:
    """A verdict rests on the horizontal accelerometers and the gauges."""
    is_used = channel and (channel.is_horizontal_accelerometer or channel.is_gauge)
    return FLAGS[flag].effect if is_used else Effect.HARMLESS


@dataclass(frozen=True)
class Signal:
    """One stored trace, at its place on the record's time axis."""

    row: StoredTrace
    begin_s: float
    channel: Channel | None
    corrected: bool = True

    @cached_property
    def settings(self) -> list[tuple[int, Channel]]:
        """From which sample each of the channel's settings holds. Empty if none is to apply."""
        row, channel = self.row, self.channel
        if not (channel and self.corrected) or "unit" in row.lacks:
            return []
        eras = [(0, channel.at(row.start))]
        for change in channel.changes:
            late_s = (change.since - row.start).total_seconds() if row.start else 0
            if 0 < late_s < row.duration_s:
                eras.append((math.ceil(late_s * row.rate_hz), channel.at(change.since)))
        # Counts before a change and m/s2 after it cannot share an axis or a column.
        quantities = {calibrated(era, self._as_recorded).quantity for _, era in eras}
        return eras if len(quantities) == 1 else []

    @cached_property
    def blank(self) -> Trace:
        """Its trace without the values, in the quantity that it is read as."""
        trace = self._as_recorded
        return calibrated(self.settings[0][1], trace) if self.settings else trace

    @cached_property
    def _as_recorded(self) -> Trace:
        return self.row.as_trace(np.empty(0))

    @property
    def corrections(self) -> list[str]:
        """In words, each set of settings that alters its readings."""
        words, before = [], ""
        for first, era in self.settings:
            parts = [
                f"sensitivity {era.sensitivity}" * (self.blank.quantity != self.row.quantity),
                f"offset {era.offset:g}" * (era.offset != 0),
                f"gain {era.gain:g}" * (era.gain != 1),
                "polarity reversed" * (era.polarity != 1),
            ]
            if (said := ", ".join(filter(None, parts))) != before:
                since = f" from {self._moment(first)}" if first else ""
                words.append((said or "no correction") + since)
            before = said
        return words

    def effect(self, flag: str) -> Effect:
        return effect_on(flag, self.channel)

    @property
    def flags(self) -> list[tuple[str, Effect]]:
        return [(flag, self.effect(flag)) for flag in self.row.flags]

    def read(self, values: Samples, first: int, step: int = 1) -> Samples:
        """Applies the settings to rows of values that lie `step` samples apart, from `first`."""
        if not self.settings:
            return values
        edges = [max(math.ceil((since - first) / step), 0) for since, _ in self.settings[1:]]
        parts = [
            calibrated(era, replace(self._as_recorded, values=part)).values
            for (_, era), part in zip(self.settings, np.split(values, edges), strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _moment(self, sample: int) -> str:
        assert self.row.start
        return f"{self.row.start + timedelta(seconds=sample / self.row.rate_hz):%Y-%m-%d %H:%M} UTC"


class Readings:
    """Cheap for any number of channels, since only the `signals` asked for are loaded in full."""

    def __init__(self, record: Record) -> None:
        self.record = record
        timing = ("start", "elapsed_start_s", "samples", "rate_hz")
        self.rows = list(
            samples.current(record).only("name", "aliases", "quantity", "lacks", *timing)
        )
        self.start = origin(self.rows)
        self.duration_s = samples.duration_s(self.rows)
        self.lacks = {lack for row in self.rows for lack in row.lacks}
        self.lacks_times = bool(self.lacks & TIME_LACKS)
        self.has_clock = bool(self.start) and not self.lacks_times
        self._begins_s = dict(zip(self.rows, begins_s(self.rows), strict=True))

    def named(self, names: Sequence[str]) -> list[StoredTrace]:
        """By the file's name for a trace, or else the structure's. No names mean all."""
        by_key = {name_key(channel.name): row for row, channel in self.channels.items()}
        by_key |= {name_key(row.name): row for row in self.rows}
        for name in names:
            if name_key(name) not in by_key:
                raise InputError("channel", f"the record has none named {name}")
        return list(dict.fromkeys(by_key[name_key(name)] for name in names)) or self.rows

    def signals(self, rows: Sequence[StoredTrace], corrected: bool = True) -> list[Signal]:
        whole = StoredTrace.objects.defer("preview").in_bulk([row.pk for row in rows])
        if len(whole) < len(rows):
            raise Replaced
        return [
            Signal(whole[row.pk], self._begins_s[row], self.channels.get(row), corrected)
            for row in rows
        ]

    @cached_property
    def channels(self) -> dict[StoredTrace, Channel]:
        """The structure's channel for each trace that is clearly one."""
        structure = self.record.structure.describe()
        if self.start:
            serving = [c for c in structure.channels if _serves(c, self.start, self.duration_s)]
        else:
            serving = list(structure.without_changes_after(self.record.uploaded_at).channels)
        found = candidates(serving, self.rows)
        return {found[c.name][0]: c for c in serving if len(found.get(c.name, ())) == 1}


def _serves(channel: Channel, start: datetime, duration_s: float) -> bool:
    day = max(start.date(), channel.installed_on or start.date())
    late_s = (datetime.combine(day, time(), UTC) - start).total_seconds()
    return late_s < duration_s and channel.in_service(day)
