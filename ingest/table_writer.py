"""Traces to a CSV file that reads back the same."""

import csv
import io
from collections.abc import Sequence
from datetime import UTC

import numpy as np

from domain.trace import SI_UNITS, Trace

_FORMULA_MARKS = ("=", "+", "-", "@", "'")


def write_csv(traces: Sequence[Trace]) -> bytes:
    """SI values under `name (unit)`, by ISO time in UTC or, when undated, elapsed seconds.

    The traces must share a rate and a start. Gaps, and the end of a shorter trace, are NaN.
    """
    import polars as pl

    if len({(trace.rate_hz, trace.start, trace.elapsed_start_s) for trace in traces}) != 1:
        raise ValueError("a table needs traces that share one rate and one start")
    first = traces[0]
    length = max(len(trace.values) for trace in traces)
    elapsed_s = np.arange(length) / first.rate_hz
    if first.start is None:
        time_heading, times = "time (s)", np.round(first.elapsed_start_s + elapsed_s, 9)
    else:
        start = np.datetime64(first.start.astimezone(UTC).replace(tzinfo=None), "us")
        time_heading, times = "time", start + np.rint(elapsed_s * 1e6).astype("timedelta64[us]")

    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([time_heading, *map(_heading, traces)])
    columns = [
        np.pad(trace.values, (0, length - len(trace.values)), constant_values=np.nan)
        for trace in traces
    ]
    rows = pl.DataFrame([times, *columns], orient="col").write_csv(
        include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ"
    )
    return (header.getvalue() + rows).encode()


def _heading(trace: Trace) -> str:
    name = " ".join(trace.name.split())
    quote = "'" if name.startswith(_FORMULA_MARKS) else ""
    return f"{quote}{name} ({SI_UNITS[trace.quantity]})"
