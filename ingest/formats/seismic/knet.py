"""K-NET and KiK-net ASCII: 17 lines of text, then one channel's counts."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC

from domain.trace import Samples
from ingest import fixed_width, limits
from ingest.formats.seismic import spaced
from ingest.formats.seismic.directions import pointing, printable
from ingest.formats.seismic.files import each_file
from ingest.formats.seismic.sensitivity import converted
from ingest.reading import Reading, damage_reported
from ingest.source import Hints, SourceFile

_MARK = re.compile(rb"Origin Time .*\nLat\. ")
_HEADER_LINES = 17
_WIDTH = 9
_KIK_NET_PLACES = {"1": "Borehole", "2": "Surface"}


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    return each_file(files, _channel)


def _channel(file: SourceFile) -> Iterator[Reading]:
    import obspy

    *lines, data = file.content.split(b"\n", _HEADER_LINES)
    # ObsPy takes any number of samples for a whole file, so it is given only the header.
    with damage_reported(file.name, "K-NET"):
        text = b"\n".join(lines[:-1]) + b"\nMemo.\n"
        (trace,) = obspy.read(io.BytesIO(text), format="KNET")
        stats = trace.stats
        count = round(stats.knet.duration * stats.sampling_rate)
        start, counts_per_m_s2 = stats.starttime.datetime.replace(tzinfo=UTC), 1 / stats.calib
    limits.check_size(file.name, 1, count)
    counts = _counts(data, count)
    header = replace(
        pointing(stats.channel[:2]),
        place=_KIK_NET_PLACES.get(stats.channel[2:], ""),
        logger=printable(stats.station),
    )
    # The network defines its accelerations, and the header's peak, about the mean.
    reading = Reading(
        printable(trace.id),
        counts - counts.mean(),
        file.name,
        "counts",
        stats.sampling_rate,
        start,
        header=header,
    )
    yield converted(reading, counts_per_m_s2, "m/s2")


def _counts(data: bytes, count: int) -> Samples:
    with suppress(ValueError):
        # Each field ends in a blank, which is here moved to the front of the next.
        return fixed_width.parse(b" " + data.translate(None, b"\r\n"), count, _WIDTH)
    return spaced.parse(data[: data.rfind(b"\n") + 1], count)
