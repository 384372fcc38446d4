"""ESM and ITACA (DYNA 1.2): lines of "KEY: value", then one sample on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ingest import limits
from ingest.formats.seismic import spaced
from ingest.formats.seismic.directions import pointing_by_code, printable
from ingest.formats.seismic.files import each_file, without_twins
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_MARK = re.compile(rb"(\xef\xbb\xbf)?EVENT_NAME:.*\nEVENT_ID:")
_FIRST_SAMPLE = re.compile(rb"\n[ \t]*[-+.\d][-+.\deE]*\s")
_START = re.compile(r"(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d(?:\.\d*)?)")


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> list[Reading]:
    return without_twins(each_file(files, _channel))


def _channel(file: SourceFile) -> Iterator[Reading]:
    first = _FIRST_SAMPLE.search(file.head)
    if not first:
        raise ValueError("was cut short inside its header")
    lines = file.head[: first.start()].decode(errors="replace").splitlines()
    fields = {key: printable(value) for key, _, value in (line.partition(":") for line in lines)}
    if "SPECTRUM" in fields.get("DATA_TYPE", "").upper():
        return
    try:
        count, rate_hz = int(fields["NDATA"]), 1 / float(fields["SAMPLING_INTERVAL_S"])
        network, station, code = (fields[key] for key in ("NETWORK", "STATION_CODE", "STREAM"))
        start = _start(fields.get("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS", ""))
    except (KeyError, ValueError, ArithmeticError):
        raise ValueError("is damaged: its header lacks the station, time, NDATA or step") from None
    limits.check_size(file.name, 1, count)
    yield Reading(
        name=f"{network}.{station}.{fields.get('LOCATION', '')}.{code}",
        values=spaced.parse(file.content[first.start() :], count),
        source=file.name,
        unit=fields.get("UNITS"),
        rate_hz=rate_hz,
        start=start,
        aliases=(f"{network}.{station}.{code}",),
        header=replace(pointing_by_code(code), logger=f"{network}.{station}"),
        is_uncorrected=fields.get("PROCESSING", "").lower() in ("", "none"),
    )


def _start(text: str) -> datetime | None:
    if not (match := _START.match(text)):
        return None
    year, month, day, hour, minute = map(int, match.groups()[:5])
    return datetime(year, month, day, hour, minute, tzinfo=UTC) + timedelta(seconds=float(match[6]))
