"""FDSN StationXML: each channel's sensitivity and direction, through time."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from math import ceil
from xml.etree import ElementTree

import numpy as np

from domain.errors import InputError
from domain.trace import Header
from domain.units import find_unit
from ingest.formats.seismic.directions import pointing_by_angles, printable
from ingest.formats.seismic.sensitivity import converted
from ingest.reading import Reading, damage_reported
from ingest.source import SourceFile

_MARK = re.compile(rb"(\xef\xbb\xbf)?\s*<[^\0]{0,2000}?(?<=[<:])FDSNStationXML[\s>]")
_EARLIEST, _LATEST = (moment.replace(tzinfo=UTC) for moment in (datetime.min, datetime.max))  # noqa: DTZ901
_LARGEST_CONVERTED = 100


@dataclass(frozen=True)
class Epoch:
    start: datetime
    end: datetime = field(compare=False)
    counts_per_unit: float
    unit: str
    header: Header
    source: str = field(compare=False)


Inventory = dict[str, list[Epoch]]  # by SEED id


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head) is not None


def inventory(files: Iterable[SourceFile]) -> Inventory:
    epochs: Inventory = {}
    for file in files:
        content = file.content
        if b"<!DOCTYPE" in content or b"\0" in content:
            raise InputError(file.name, "has a DOCTYPE or binary data, which StationXML never has")
        with damage_reported(file.name, "StationXML"):
            for seed_id, channel in _channels(content):
                epochs.setdefault(seed_id, []).append(_epoch(channel, file.name))
    return epochs


def explained(reading: Reading, epochs: Sequence[Epoch]) -> Iterator[Reading]:
    """In physical units where an epoch covers it; in parts where a new one begins within it."""
    start, rate_hz = reading.start, reading.rate_hz
    if not (epochs and start and rate_hz) or reading.unit:
        yield reading
        return
    begins = {ceil((epoch.start - start).total_seconds() * rate_hz) for epoch in epochs}
    edges = sorted({0, len(reading.values)} | {n for n in begins if 0 < n < len(reading.values)})
    for first, stop in pairwise(edges):
        part_start = start + timedelta(seconds=first / rate_hz)
        part = replace(reading, values=reading.values[first:stop], start=part_start)
        epoch = _in_force(epochs, part_start, reading.name)
        yield _applied(part, epoch) if epoch else part


def _in_force(epochs: Sequence[Epoch], moment: datetime, seed_id: str) -> Epoch | None:
    covering = [epoch for epoch in epochs if epoch.start <= moment < epoch.end]
    # A file made at the channel level has no response, and must not hide one that has.
    covering = [epoch for epoch in covering if epoch.counts_per_unit] or covering
    latest = max(covering, key=lambda epoch: epoch.start, default=None)
    for epoch in covering:
        if latest and epoch.start == latest.start and epoch != latest:
            raise InputError(
                epoch.source, f"gives {seed_id} a second, different response on {moment:%Y-%m-%d}"
            )
    return latest


def _applied(reading: Reading, epoch: Epoch) -> Reading:
    header = epoch.header if epoch.header != Header() else reading.header
    reading = replace(reading, header=replace(header, logger=reading.header.logger))
    # Small fractions are no digitiser's counts: somebody has applied the sensitivity already.
    if not reading.is_counts and abs(epoch.counts_per_unit) > _LARGEST_CONVERTED:
        with np.errstate(all="ignore"):
            if not (np.abs(reading.values) > _LARGEST_CONVERTED).any():
                return reading
    return converted(reading, epoch.counts_per_unit, epoch.unit)


def _channels(content: bytes) -> Iterator[tuple[str, ElementTree.Element]]:
    codes: dict[str, str] = {}
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if tag not in ("Network", "Station", "Channel"):
            continue
        if event == "start":
            codes[tag] = element.get("code", "").strip()
            continue
        if tag == "Channel":
            location = element.get("locationCode", "").strip("- ")
            yield f"{codes['Network']}.{codes['Station']}.{location}.{codes[tag]}", element
        element.clear()


def _epoch(channel: ElementTree.Element, source: str) -> Epoch:
    def text(*path: str) -> str:
        return printable(channel.findtext("/".join(f"{{*}}{tag}" for tag in path)) or "")

    overall = ("Response", "InstrumentSensitivity")
    output = text(*overall, "OutputUnits", "Name")
    gives_counts = not output or "count" in output.lower() or find_unit(output) == find_unit("cts")
    azimuth, dip = text("Azimuth"), text("Dip")
    header = pointing_by_angles(float(azimuth) if azimuth else None, float(dip or 0))
    return Epoch(
        start=_moment(channel.get("startDate"), _EARLIEST),
        end=_moment(channel.get("endDate"), _LATEST),
        counts_per_unit=float(text(*overall, "Value") or 0) if gives_counts else 0.0,
        unit=text(*overall, "InputUnits", "Name").lower(),
        header=replace(header, place=text("Description")),
        source=source,
    )


def _moment(text: str | None, default: datetime) -> datetime:
    moment = datetime.fromisoformat(text.strip()) if text else default
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
