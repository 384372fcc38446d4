"""National Instruments' TDMS."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from domain.errors import InputError, listed
from domain.units import seconds_in
from ingest import limits
from ingest.formats.laboratory import clock, facts, labels
from ingest.formats.laboratory.guard import guarded
from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables.codes import without_codes

if TYPE_CHECKING:
    from ingest.formats.laboratory.tdms_segments import Segments

_DATA, _INDEX = b"TDSm", b"TDSh"
_ZERO = datetime(1904, 1, 1, tzinfo=UTC)
_UNSET_S = 366 * 86400  # a clock that was never set counts from LabVIEW's zero
_NO_SAMPLES = ("String", "Boolean", "Complex")
_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6


def recognises(file: SourceFile) -> bool:
    return file.head.startswith((_DATA, _INDEX))


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    indexes = {file.name: file for file in files if file.head.startswith(_INDEX)}
    if len(indexes) == len(files):
        raise InputError(files[0].name, "is only the index of a TDMS file; send the .tdms file")
    for file in (file for file in files if file.name not in indexes):
        index = indexes.get(f"{file.name}_index")
        yield from guarded(file.name, "TDMS", _of_file(file, index, hints))


def _of_file(file: SourceFile, index: SourceFile | None, hints: Hints) -> Iterator[Reading]:
    from ingest.formats.laboratory.tdms_segments import Segments

    with file.open() as stream:
        segments = Segments(file, stream)
        is_cut = segments.is_cut or (index and _indexed_bytes(index) > file.size_bytes)
        for reading in _readings(file.name, segments, hints):
            yield replace(reading, flags=(*reading.flags, "truncated")) if is_cut else reading


def _indexed_bytes(index: SourceFile) -> int:
    """Only the index shows a cut that falls exactly between two segments."""
    total_bytes = 0
    with index.open() as stream:
        while len(lead_in := stream.read(_LEAD_IN_BYTES)) == _LEAD_IN_BYTES:
            order = ">" if lead_in[4] & _BIG_ENDIAN else "<"
            size_bytes, metadata_bytes = struct.unpack_from(f"{order}QQ", lead_in, 12)
            if not lead_in.startswith(_INDEX) or metadata_bytes > index.size_bytes:
                break
            total_bytes += _LEAD_IN_BYTES + size_bytes
            stream.seek(metadata_bytes, 1)
    return total_bytes


def _readings(source: str, segments: "Segments", hints: Hints) -> Iterator[Reading]:
    channels = [c for group in segments.groups() for c in group.channels() if _is_history(c)]
    if not channels:
        why = ", and was cut short" if segments.is_cut else " against time"
        raise InputError(source, f"holds no samples{why}")
    for channel in channels:
        limits.check_size(source, 1, len(channel))
        if changed := segments.changed.get(channel.path):
            cause = f"changes the {changed} of {channel.name} part-way; send each part on its own"
            raise InputError(source, cause)
    limits.check_samples(source, sum(map(len, channels)))
    plan = [timed for group in segments.groups() for timed in _by_time(source, group, segments)]
    signals = [channel for _, own in plan for channel in own]
    limits.check_size(source, len(signals), 0)
    paths = [(labels.tidy(channel.group_name), _heading(channel)[0]) for channel in signals]
    names = iter(labels.told_apart(paths))
    columns = segments.columns([c for time, own in plan for c in (time, *own) if c is not None])

    for time, own in plan:
        times = None if time is None else _times(time, next(columns))
        found = (
            _reading(source, segments, channel, next(names), values, hints)
            for channel, values in zip(own, islice(columns, len(own)), strict=True)
        )
        if times is None:
            for reading, channel in zip(found, own, strict=True):
                yield from _runs(reading, segments.starts.get(channel.path, []))
            continue
        # A cut leaves the last rows of some channels without their times, or the reverse.
        length = min(len(channel) for channel in (time, *own))
        rows = (
            replace(
                _runs(reading, segments.starts.get(channel.path, [])[:1])[0],
                values=reading.values[:length],
                rate_hz=None if times.is_seconds else reading.rate_hz,
            )
            for reading, channel in zip(found, own, strict=True)
        )
        yield from clock.on_times(rows, replace(times, values=times.values[:length]), hints)


def _is_history(channel: Any) -> bool:
    """Not text, a single result or a spectrum."""
    kind = getattr(channel.data_type, "__name__", "")
    axis, unit = (str(channel.properties.get(f"wf_x{n}", "")) for n in ("name", "unit_string"))
    is_against_time = bool(seconds_in(unit or "s")) and not axis.casefold().startswith("freq")
    return len(channel) > 1 and is_against_time and not kind.startswith(_NO_SAMPLES)


def _is_stamps(channel: Any) -> bool:
    return bool(channel.data_type.__name__ == "TimeStamp")


def _by_time(source: str, group: Any, segments: "Segments") -> list[tuple[Any, list[Any]]]:
    """Each time channel (or None) with the signals that it times."""
    channels = [channel for channel in group.channels() if _is_history(channel)]
    times = [channel for channel in channels if _is_time(channel, segments)]
    timed: dict[str | None, tuple[Any, list[Any]]] = {}
    for place, channel in enumerate(channels):
        if any(channel is time for time in times):
            continue
        # A cut takes more from some channels than from others.
        slack = segments.last_chunk_length if segments.is_cut else 0
        fitting = [time for time in times if abs(len(time) - len(channel)) <= slack]
        if len(fitting) > 1 and channels[0] is not times[0]:
            names = listed([time.name for time in fitting])
            raise InputError(source, f"does not say which of {names} times {channel.name}")
        # Several time channels each stand before their own signals.
        before = [t for t in fitting if any(t is earlier for earlier in channels[:place])]
        time = (before or fitting or [None])[-1]
        timed.setdefault(None if time is None else time.path, (time, []))[1].append(channel)
    return list(timed.values())


def _is_time(channel: Any, segments: "Segments") -> bool:
    name, unit = _heading(channel)
    if _is_stamps(channel):
        return True
    if not (clock.is_named_time(name) or seconds_in(unit or "")):
        return False
    return clock.is_time(name, unit, segments.peek(channel, clock.PEEK))


def _times(channel: Any, values: Any) -> clock.Times:
    times = clock.times_of(values, *_heading(channel))
    if not (_is_stamps(channel) and times.origin):
        return times
    origin = times.origin.replace(tzinfo=UTC)
    since_zero_s = (origin - _ZERO).total_seconds()
    is_unset = abs(since_zero_s) < _UNSET_S
    return clock.Times(times.values + since_zero_s * is_unset, None if is_unset else origin)


def _heading(channel: Any) -> tuple[str, str | None]:
    """Its name and unit."""
    own = {facts.key(name): text for name, text in channel.properties.items()}
    spellings = (own.get(key) for key in ("unitstring", "niunitdescription", *facts.UNITS))
    stated = next(filter(None, map(labels.unit, spellings)), None)
    return labels.split_unit(labels.tidy(channel.name), stated)


def _reading(
    source: str, segments: "Segments", channel: Any, names: Sequence[str], values: Any, hints: Hints
) -> Reading:
    levels = (channel.properties, segments[channel.group_name].properties, segments.properties)
    stated = facts.Facts(source, [facts.scope(_plain(properties)) for properties in levels])
    own, step = channel.properties, channel.properties.get("wf_increment")
    scale_s = seconds_in(own.get("wf_xunit_string") or "s") or 1.0
    stamp = getattr(own.get("wf_start_time"), "seconds", 0)
    # A step of 1 with no start is what LabVIEW writes for a plain array.
    has_step = step is not None and (step != 1 or abs(stamp) > _UNSET_S)
    reading = Reading(
        name=names[0],
        values=without_codes(values),
        source=source,
        unit=_heading(channel)[1],
        rate_hz=clock.rate_of(float(step) * scale_s) if has_step else stated.rate_hz(),
        aliases=tuple(dict.fromkeys((*names, labels.tidy(channel.name))))[1:],
        header=stated.header(),
        is_counts=values.dtype.kind in "iu",
    )
    return reading if abs(stamp) > _UNSET_S else stated.started(reading, hints)


def _plain(properties: dict[str, Any]) -> dict[str, Any]:
    """Time stamps, which are in UTC, become text that says so."""
    return {
        name: f"{value.as_datetime64()}Z" if hasattr(value, "seconds") else value
        for name, value in properties.items()
        if not name.startswith(("wf_", "NI_")) and abs(getattr(value, "seconds", 1e9)) > _UNSET_S
    }


def _runs(reading: Reading, starts: Sequence[tuple[int, Any]]) -> list[Reading]:
    """A logger that stops and starts again writes a new start, and the time between is a gap."""
    starts = [start for start in starts if start[0] < len(reading.values)]
    if not starts:
        return [reading]
    whole_s = (starts[0][1][0] or (0, 0))[0]
    begins_s = [
        (stamp[0] - whole_s + stamp[1] / 2**64 if stamp else 0.0) + (offset_s or 0.0)
        for _, (stamp, offset_s) in starts
    ]
    counts = np.diff([*(count for count, _ in starts), len(reading.values)]).tolist()
    runs = [(0, slice(None))]
    if reading.rate_hz:
        runs = clock.unbroken(begins_s, counts, 1 / reading.rate_hz)
    if abs(whole_s) > _UNSET_S:
        reading, whole_s = replace(reading, start=_ZERO + timedelta(seconds=whole_s)), 0
    return [
        clock.later(replace(reading, values=reading.values[samples]), whole_s + begins_s[first])
        for first, samples in runs
    ]
