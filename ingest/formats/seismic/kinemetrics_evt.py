"""Kinemetrics EVT: a header, then a frame of every channel's counts each tenth of a second."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.trace import Header
from ingest.formats.seismic.directions import pointing, pointing_by_angles, printable
from ingest.formats.seismic.files import each_file
from ingest.formats.seismic.sensitivity import converted
from ingest.reading import Reading, damage_reported
from ingest.source import Hints, SourceFile

_MARK = re.compile(rb"K\x01..\0\0\0\x01.{8}KMI", re.S)
_TAG_BYTES, _HEADER_BYTES, _FRAME_HEADER_BYTES = 16, 2040, 32
_FRAME_FIELDS = {  # of a frame with its tag, by their offsets
    "sync": ("S1", 0),
    "data_bytes": (">u2", 10),
    "checksum": (">u2", 14),
    "second": (">u4", 22),
    "channels": (">u2", 26),
    "stream": (">u2", 28),
    "millisecond": (">u2", 32),
}
_FRAME_MS = 100
_MOST_CHANNELS = 12
_EPOCH = datetime(1980, 1, 1, tzinfo=UTC)
_FULL_SCALE_COUNTS = 1 << 23
_ACCELEROMETERS = (*range(10, 20), 32)  # FBA and EpiSensor
_DAMAGED = "is damaged: a frame of its samples fails its check"
# ObsPy keeps the header that it last read in its class.
_ONE_AT_A_TIME = threading.Lock()


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    return each_file(files, _channels)


def _channels(file: SourceFile) -> Iterator[Reading]:
    content = file.content
    settings = _settings(file.name, content)
    recorder = settings[0]
    frames, data = _frames(content, promised=recorder["duration"])
    numbers = [n for n in range(_MOST_CHANNELS) if int(frames["channels"][0]) >> n & 1]
    rate_hz = int(frames["stream"][0]) & 0xFFF
    sample_bytes, left_over = divmod(data.shape[1], max(len(numbers) * rate_hz // 10, 1))
    if left_over or rate_hz % 10 or sample_bytes not in (2, 3, 4) or not numbers:
        raise ValueError("is damaged or compressed: its frames do not fit its channels and rate")
    samples = data.reshape(len(frames), -1, len(numbers), sample_bytes)

    times_ms = frames["second"].astype(np.int64) * 1000 + frames["millisecond"]
    breaks = [0, *(np.flatnonzero(np.diff(times_ms) != _FRAME_MS) + 1).tolist(), len(frames)]
    # A recorder that is set to local time says so, but not reliably in which zone.
    epoch = _EPOCH.replace(tzinfo=None) if recorder["localoffset"] else _EPOCH
    logger = printable(f"{recorder['stnid']} s/n {recorder['serialnumber']}")
    for column, number in enumerate(numbers):
        channel = settings[number]
        for first, stop in pairwise(breaks):
            reading = Reading(
                name=printable(f"{recorder['stnid']}.{recorder['serialnumber']}.{number + 1}"),
                values=_integers(samples[first:stop, :, column]),
                source=file.name,
                unit="counts",
                rate_hz=rate_hz,
                start=epoch + timedelta(milliseconds=int(times_ms[first])),
                aliases=tuple(filter(None, (str(number + 1), printable(channel["chan_id"])))),
                header=replace(_pointing(channel), logger=logger),
                flags=("truncated",) if len(frames) < recorder["duration"] else (),
            )
            yield converted(reading, _counts_per_g(channel) if sample_bytes == 3 else 0, "g")


def _settings(source: str, content: bytes) -> list[dict[str, Any]]:
    """The header, as it applies to each of the recorder's channels."""
    from obspy.io.kinemetrics.evt import EvtHeader

    if int.from_bytes(content[8:10]) != _HEADER_BYTES:
        raise ValueError(
            f"is from a recorder with over {_MOST_CHANNELS} channels, whose EVT files are not "
            "read; export it as miniSEED or COSMOS"
        )
    block = content[_TAG_BYTES : _TAG_BYTES + _HEADER_BYTES]
    if sum(block) & 0xFFFF != int.from_bytes(content[14:_TAG_BYTES]):
        raise ValueError("was cut short or is damaged: its header fails its check")
    with _ONE_AT_A_TIME, damage_reported(source, "EVT"), warnings.catch_warnings(action="ignore"):
        header = EvtHeader()
        header.unset_dict()
        header.read(io.BytesIO(block), _HEADER_BYTES, b">")
        return [header.make_obspy_dict(number) for number in range(_MOST_CHANNELS)]


def _frames(content: bytes, promised: int) -> tuple[NDArray[np.void], NDArray[np.uint8]]:
    """Each whole frame's fields and data. ObsPy checks no sums, and its time grows as n²."""
    body = memoryview(content)[_TAG_BYTES + _HEADER_BYTES :]
    size = _TAG_BYTES + _FRAME_HEADER_BYTES + int.from_bytes(body[10:12])
    count = min(len(body) // size, promised)
    if not count:
        raise ValueError("was cut short before its first samples")
    formats, offsets = zip(*_FRAME_FIELDS.values(), strict=True)
    layout = {"names": [*_FRAME_FIELDS], "formats": formats, "offsets": offsets, "itemsize": size}
    frames: Any = np.frombuffer(body, np.dtype(layout), count)  # type: ignore[call-overload]
    rows = np.frombuffer(body, np.uint8, count * size).reshape(count, size)
    if not (
        (frames["sync"] == b"K").all()
        and (rows[:, _TAG_BYTES:].sum(axis=1, dtype=np.uint16) == frames["checksum"]).all()
        and all((frames[name] == frames[name][0]).all() for name in ("data_bytes", "channels"))
        and not ((frames["stream"] ^ frames["stream"][0]) & 0xFFF).any()
    ):
        raise ValueError(_DAMAGED)
    return frames, rows[:, _TAG_BYTES + _FRAME_HEADER_BYTES :]


def _integers(samples: NDArray[np.uint8]) -> NDArray[np.int32]:
    """From signed big-endian bytes along the last axis."""
    padded = np.zeros((*samples.shape[:-1], 4), np.uint8)
    padded[..., : samples.shape[-1]] = samples
    return padded.view(">i4").ravel() >> 8 * (4 - samples.shape[-1])


def _counts_per_g(channel: dict[str, Any]) -> float:
    """Zero where the header leaves a doubt."""
    is_plain = channel["chan_sensortype"] in _ACCELEROMETERS and channel["chan_gain"] in (0, 1)
    if not (is_plain and channel["chan_fullscale"] > 0):
        return 0.0
    return float(_FULL_SCALE_COUNTS / channel["chan_fullscale"] * channel["chan_sensitivity"])


def _pointing(channel: dict[str, Any]) -> Header:
    """Both angles are zero until an installer sets them."""
    if channel["chan_azimuth"] or channel["chan_altitude"]:
        return pointing_by_angles(channel["chan_azimuth"], -channel["chan_altitude"])
    named = pointing(channel["chan_id"])
    return named if named.azimuth_deg is None or channel["chan_id"].isalpha() else Header()
