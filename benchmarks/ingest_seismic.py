"""Seismic formats through `ingest.read`, beside a line-by-line parse or the bare library."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain, zip_longest

import numpy as np

import ingest
from benchmarks import ingest_files as made
from benchmarks.timing import Row, side_by_side_s
from ingest.source import Hints, SourceFile

_PLAIN = "peer: line by line, accelerations only"
_HOUR = 720_000  # samples at 200 Hz


def rows() -> list[Row]:
    noise = np.random.default_rng(0).normal(0, 100, (13, 12_000))
    numbered = [(list(row), number) for number, row in enumerate(noise, 1)]
    v1 = b"".join(made.csmip_v1(list(np.divide(row, 1000)), n) for row, n in numbered)
    v2 = b"".join(made.csmip_v2(row, n) for row, n in numbered)
    cosmos = b"".join(made.cosmos(row, n) for row, n in numbered)
    one, many = f"1 x 12,000; {_PLAIN}", f"13 x 12,000; {_PLAIN}"
    return [
        _row("csmip_v1", v1, partial(_plain_blocks, "Accelerogram points", "/&", 9), many),
        _row("csmip_v2", v2, partial(_plain_blocks, "of accel data", "points of", 10), many),
        _row("cosmos", cosmos, partial(_plain_blocks, "pts, approx", "End-of", 10), many),
        _row("usgs_smc", made.usgs_smc(list(noise[0])), _plain_smc, one),
        _row("peer_at2", made.peer_at2(list(noise[0] / 1000)), partial(_plain_words, 4), one),
        _row("esm", made.esm(list(noise[0])), partial(_plain_words, 13), one),
        *_library_rows(),
    ]


def multiplexed(channels: int, samples: int, version: int = 2, start: str = made.START) -> bytes:
    """Noise at 200 Hz in 512-byte records, the channels taking turns as a logger writes them."""
    counts = np.random.default_rng(0).normal(0, 300, samples)
    streams = (
        made.miniseed_records(counts, f"XX.SIM.{n:02}.HNE", version, start, 200)
        for n in range(channels)
    )
    return b"".join(chain.from_iterable(zip_longest(*streams, fillvalue=b"")))


def _library_rows() -> list[Row]:
    counts = np.random.default_rng(0).normal(0, 300, 10 * _HOUR)
    knet = made.knet(list(counts[:30_000]))
    evt = made.kinemetrics_evt(counts[:360_000].reshape(-1, 12), bitmap=0xFFF)
    version_2, version_3 = (multiplexed(32, _HOUR, version) for version in (2, 3))
    obspy, pymseed = "peer: obspy.read, to doubles", "32 x 720,000; peer: pymseed, to doubles"
    return [
        _row("knet", knet, partial(_obspy, "KNET"), f"1 x 30,000; {obspy}"),
        _row("evt", evt, partial(_obspy, "KINEMETRICS_EVT"), f"12 x 30,000; {obspy}", 2),
        _row("sac", made.sac(counts), partial(_obspy, "SAC"), f"1 x 7,200,000; {obspy}"),
        _row("miniseed_2_obspy", version_2, partial(_obspy, "MSEED"), f"32 x 720,000; {obspy}", 3),
        _row("miniseed_2", version_2, _pymseed, pymseed, 3),
        _row("miniseed_3", version_3, _pymseed, pymseed, 3),
    ]


def _row(
    name: str, content: bytes, peer: Callable[[bytes], object], note: str, repeats: int = 9
) -> Row:
    ours = partial(ingest.read, [SourceFile(name, content)], Hints(unit="cm/s2"))
    return Row(name, *side_by_side_s(ours, partial(peer, content), repeats), note)


def _obspy(format_name: str, content: bytes) -> object:
    import obspy

    with warnings.catch_warnings(action="ignore"):
        stream = obspy.read(io.BytesIO(content), format=format_name)
    return [np.multiply(trace.data, trace.stats.calib, dtype=np.float64) for trace in stream]


def _pymseed(content: bytes) -> object:
    from pymseed import MS3TraceList

    with MS3TraceList.from_buffer(content, unpack_data=True) as streams:
        return [part.np_datasamples.astype(np.float64) for stream in streams for part in stream]


def _fields(line: str, width: int) -> list[float]:
    return [float(line[n : n + width]) for n in range(0, len(line), width)]


def _plain_blocks(opening: str, closing: str, width: int, content: bytes) -> object:
    channels: list[list[float]] = []
    is_inside = False
    for line in content.decode().splitlines():
        if not is_inside:
            if is_inside := opening in line:
                channels.append([])
        elif is_inside := closing not in line:
            channels[-1] += _fields(line, width)
    return [np.array(values) for values in channels]


def _plain_smc(content: bytes) -> object:
    return np.array([x for line in content.decode().splitlines()[28:] for x in _fields(line, 10)])


def _plain_words(header_lines: int, content: bytes) -> object:
    lines = content.decode().splitlines()[header_lines:]
    return np.array([float(word) for line in lines for word in line.split()])
