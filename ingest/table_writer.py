"""Traces to a CSV file that reads back the same."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from domain.ticks import EPOCH
from domain.timing import Timed, origin
from domain.trace import Samples, Trace

_SPELT_OUT = {"N": "newtons", "V": "volts"}  # alone, these letters may be directions
# A spreadsheet may part cells at semicolons, whatever the quotes around them.
_FORMULA_START = re.compile(r""";(?=[ "]*[=+\-@'＝＋－＠])""")


class Described(Timed, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def unit(self) -> str: ...


def write_csv(traces: Sequence[Trace]) -> bytes:
    return b"".join(csv_blocks([traces]))


def csv_blocks(
    blocks: Iterable[Sequence[Trace]], channels: Sequence[Described] | None = None
) -> Iterator[bytes]:
    """Consecutive blocks of one record, by ISO time in UTC or, when undated, elapsed seconds.

    There is a row for each time at which any channel has a sample. A gap is NaN, and a cell is
    empty where its channel takes no sample. `channels` are the columns, else the first block's.
    """
    filled: Iterator[Sequence[Trace]] = filter(None, blocks)
    if channels is None:
        channels = next(filled, ())
        filled = itertools.chain([channels], filled)
    header, zero = io.StringIO(), origin(channels)
    headings = ["time" if zero else "time (s)", *map(_heading, channels)]
    csv.writer(header, lineterminator="\n").writerow(headings)
    yield header.getvalue().encode()
    names = [channel.name for channel in channels]
    for block in filter(None, filled):
        yield _rows(block, names, zero)


def shortest(block: Sequence[Trace]) -> list[Trace]:
    """What was stored in single precision is written as 0.1, and not as 0.10000000149011612."""
    traces = []
    for trace in block:
        with np.errstate(over="ignore"):
            single = cast(Samples, trace.values.astype(np.float32))
        is_same = np.array_equal(single, trace.values, equal_nan=True)
        traces.append(replace(trace, values=single) if is_same else trace)
    return traces


def _rows(block: Sequence[Trace], names: Sequence[str], zero: datetime | None) -> bytes:
    import polars as pl

    alike = {_timing(trace): trace for trace in block}
    own_ticks = {timing: _ticks(trace, zero) for timing, trace in alike.items()}
    ticks, *others = own_ticks.values()
    if others:
        ticks = np.unique(np.concatenate([ticks, *others]))
    columns = dict.fromkeys(names, pl.repeat(None, len(ticks), dtype=pl.Float64, eager=True))
    for trace in block:
        values = pl.Series(trace.values)
        if len(values) < len(ticks):
            rows = np.searchsorted(ticks, own_ticks[_timing(trace)])
            values = columns[trace.name].clone().scatter(rows, values)
        columns[trace.name] = values
    times = ticks.astype("datetime64[us]") if zero else ticks / 1e9
    frame = pl.DataFrame({str(n): c for n, c in enumerate([times, *map(columns.get, names)])})
    text = io.BytesIO()
    frame.write_csv(text, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")
    return text.getvalue()


def _timing(trace: Trace) -> tuple[object, ...]:
    return trace.rate_hz, trace.start, trace.elapsed_start_s, len(trace.values)


def _ticks(trace: Trace, zero: datetime | None) -> NDArray[np.int64]:
    """Microseconds since 1970, or elapsed nanoseconds."""
    elapsed_s = np.arange(len(trace.values)) / trace.rate_hz
    if zero is None:
        return np.rint((trace.elapsed_start_s + elapsed_s) * 1e9).astype(np.int64)
    start = trace.start or zero + timedelta(seconds=trace.elapsed_start_s)
    return (start - EPOCH) // timedelta(microseconds=1) + np.rint(elapsed_s * 1e6).astype(np.int64)


def _heading(channel: Described) -> str:
    unit = _SPELT_OUT.get(channel.unit, channel.unit)
    return inert(f"{channel.name} ({unit})" if unit else channel.name)


def inert(text: str) -> str:
    """On one line, and with a quote before whatever a spreadsheet would run as a formula."""
    # A semicolon stands for the start, as a search for one character is many times as fast.
    return _FORMULA_START.sub(";'", ";" + " ".join(text.split()))[1:]
