"""Reading generated files, beside a plain line-by-line parse and beside bare polars."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np
import polars as pl

import ingest
from benchmarks import ingest_files
from benchmarks.timing import Row, best_s
from domain.trace import Trace
from ingest.source import Hints, SourceFile
from ingest.table_writer import write_csv

_PLAIN = "peer: line by line, accelerations only"


def rows() -> list[Row]:
    noise = np.random.default_rng(0).normal(0, 100, (13, 12_000))
    v2 = b"".join(ingest_files.csmip_v2(list(row), n) for n, row in enumerate(noise, 1))
    smc = ingest_files.usgs_smc(list(noise[0]))
    at2 = ingest_files.peer_at2(list(noise[0] / 1000))
    return [
        _row("csmip_v2", v2, _plain_v2, f"13 x 12,000; {_PLAIN}"),
        _row("usgs_smc", smc, _plain_smc, f"1 x 12,000; {_PLAIN}"),
        _row("peer_at2", at2, _plain_at2, f"1 x 12,000; {_PLAIN}"),
        _csv_row("csv_small", 6_000, None),
        _csv_row("csv_large", 600_000, None),
        _csv_row("csv_large_dated", 600_000, datetime(2024, 3, 1, tzinfo=UTC)),
    ]


def _row(name: str, content: bytes, peer: Callable[[bytes], object], note: str) -> Row:
    ours = partial(ingest.read, [SourceFile(name, content)], Hints())
    return Row(name, best_s(ours, 9), best_s(partial(peer, content), 9), note)


def _csv_row(name: str, length: int, start: datetime | None) -> Row:
    noise = np.random.default_rng(0).normal(0, 1, (13, length)).round(6)
    content = write_csv([Trace(f"ch{n}", row, 100.0, start=start) for n, row in enumerate(noise)])
    return _row(name, content, _bare_polars, f"13 x {length:,}; peer: polars to arrays, no checks")


def _bare_polars(content: bytes) -> object:
    return [column.to_numpy() for column in pl.read_csv(content, try_parse_dates=True)]


def _fields(line: str) -> list[float]:
    return [float(line[n : n + 10]) for n in range(0, len(line), 10)]


def _plain_v2(content: bytes) -> object:
    channels: list[list[float]] = []
    is_acceleration = False
    for line in content.decode().splitlines():
        if "points of" in line:
            is_acceleration = "accel data" in line
            channels += [[]] if is_acceleration else []
        elif is_acceleration:
            channels[-1] += _fields(line)
    return [np.array(values) for values in channels]


def _plain_smc(content: bytes) -> object:
    return np.array([x for line in content.decode().splitlines()[28:] for x in _fields(line)])


def _plain_at2(content: bytes) -> object:
    return np.array([float(x) for line in content.decode().splitlines()[4:] for x in line.split()])
