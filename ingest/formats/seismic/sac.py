"""SAC: a binary header in either byte order, then one channel as 32-bit floats."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.trace import Header
from ingest import limits, uneven
from ingest.formats.seismic.directions import pointing_by_angles, pointing_by_code, printable
from ingest.formats.seismic.files import are_whole
from ingest.names import file_names
from ingest.reading import Reading, damage_reported
from ingest.source import SourceFile

_HEADER_BYTES = 632
_VERSION_AT = 304
_FOOTER_BYTES = 176  # version 7 repeats its times and places as doubles
_UNSET = -12345
_TIME_SERIES = 1
_NANOMETRE_UNITS = {6: "nm", 7: "nm/s", 8: "nm/s2"}
_VOLTS = 50
# Many writers name the quantity but keep counts, g, cm/s2 or m/s2, which all stay below this.
_LEAST_NANOMETRE_PEAK = 1e5
_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


def recognises(file: SourceFile) -> bool:
    return _byte_order(file.head) is not None


def channel(file: SourceFile) -> Iterator[Reading]:
    """The ValueError completes "The file ..."."""
    fields = _fields(file)
    count, is_even = int(fields.get("npts", 0)), fields.get("leven", 1)
    if fields.get("iftype", _TIME_SERIES) != _TIME_SERIES:
        raise ValueError("is a SAC file that holds no time series")
    limits.check_size(file.name, 1, count)
    content, order = file.content, _byte_order(file.head)
    promised = count if is_even else 2 * count
    found = min((len(content) - _HEADER_BYTES) // 4, promised)
    footer = content[_HEADER_BYTES + 4 * promised :]
    if found < 1 or (found < promised and not is_even):
        raise ValueError("was cut short before its samples end")
    if len(footer) > (_FOOTER_BYTES if fields["nvhdr"] == 7 else 0):
        raise ValueError("is damaged: it is longer than its header says")
    numbers = np.frombuffer(content, f"{order}f4", found, _HEADER_BYTES)
    step_s, first_s = (float(str(fields.get(key, 0))) for key in ("delta", "b"))
    if len(footer) == _FOOTER_BYTES:
        step_s, first_s = struct.unpack_from(f"{order}2d", footer)

    with np.errstate(all="ignore"):
        values = numbers[:count]
        is_counts = are_whole(values) and _peak(values) <= 1 << 24
        reading = Reading(
            name=_name(fields) or file_names(file.name)[0],
            values=values,
            source=file.name,
            unit=None if is_counts else _unit(fields, values),
            rate_hz=_rate_hz(step_s) if is_even else None,
            header=_header(fields),
            flags=("truncated",) if found < promised else (),
            is_counts=is_counts,
        )
        if not is_even:
            rate_hz, first_s, (values,), marks = uneven.evened(numbers[count:], [values])
            reading = replace(reading, values=values, rate_hz=rate_hz, marks=marks)
    yield _dated(reading, fields, first_s)


def _byte_order(head: bytes) -> str | None:
    """The format has no mark, but no file fills every field."""
    for order in "<>" if len(head) >= _HEADER_BYTES else "":
        integers = struct.unpack_from(f"{order}34i", head, _VERSION_AT)
        if integers[0] in (6, 7) and integers.count(_UNSET) > 2:
            return order
    return None


def _fields(file: SourceFile) -> dict[str, Any]:
    """Only those that are set."""
    from obspy.io.sac import arrayio

    order = "little" if _byte_order(file.head) == "<" else "big"
    with damage_reported(file.name, "SAC"), warnings.catch_warnings(action="ignore"):
        *arrays, _ = arrayio.read_sac(io.BytesIO(file.head), headonly=True, byteorder=order)
        fields = arrayio.header_arrays_to_dict(*arrays)
    return {
        key: printable(value.partition("\0")[0]) if isinstance(value, str) else value
        for key, value in fields.items()
        if not (isinstance(value, str) and value.startswith(str(_UNSET)))
    }


def _name(fields: dict[str, Any]) -> str | None:
    parts = [fields.get(key, "") for key in ("knetwk", "kstnm", "khole", "kcmpnm")]
    return ".".join(part.strip("-") for part in parts) if parts[1] and parts[3] else None


def _unit(fields: dict[str, Any], values: NDArray[np.float32]) -> str | None:
    # The scale is a multiplier to some writers, a divisor to others, and to others already applied.
    if fields.get("scale", 1) not in (0, 1):
        return None
    if fields.get("idep") == _VOLTS:
        return "V"
    unit = _NANOMETRE_UNITS.get(fields.get("idep", 0))
    return unit if unit and _peak(values) >= _LEAST_NANOMETRE_PEAK else None


def _peak(values: NDArray[np.float32]) -> float:
    return float(max(np.fmax.reduce(values), -np.fmin.reduce(values)))


def _rate_hz(step_s: float) -> float:
    """The round rate or step that a 32-bit float stands for."""
    if not 1e-9 < step_s < 1e9:
        raise ValueError("is damaged: its header lacks the time step")
    for rate_hz in (round(1 / step_s), 1 / float(f"{step_s:.5g}")):
        if abs(rate_hz * step_s - 1) < 2e-7:
            return rate_hz
    return 1 / step_s


def _header(fields: dict[str, Any]) -> Header:
    azimuth_deg = float(fields["cmpaz"]) if "cmpaz" in fields else None
    header = pointing_by_code(fields.get("kcmpnm", ""))
    # Two zeros mean straight up, but are also what some writers leave on every channel.
    if "cmpinc" in fields and (fields["cmpinc"] or azimuth_deg or header == Header()):
        header = pointing_by_angles(azimuth_deg, float(fields["cmpinc"]) - 90)
    elif azimuth_deg and not header.vertical:
        header = pointing_by_angles(azimuth_deg, 0)
    station = ".".join(fields[key] for key in ("knetwk", "kstnm") if fields.get(key))
    return replace(header, logger=station)


def _dated(reading: Reading, fields: dict[str, Any], first_s: float) -> Reading:
    with suppress(ValueError, OverflowError):
        after = timedelta(seconds=first_s)
        if "nzyear" not in fields:
            return replace(reading, elapsed_start_s=first_s)
        year, day, hour, minute, second, millisecond = (
            int(fields.get(f"nz{part}", 0))
            for part in ("year", "jday", "hour", "min", "sec", "msec")
        )
        reference = datetime(year + 1900 * (year < 100), 1, 1, hour, minute, tzinfo=UTC)
        reference += timedelta(days=max(day - 1, 0), seconds=second, milliseconds=millisecond)
        if reference == _UNDATED:
            return replace(reading, elapsed_start_s=first_s)
        return replace(reading, start=reference + after)
    raise ValueError("is damaged: its header's time is not a date")
