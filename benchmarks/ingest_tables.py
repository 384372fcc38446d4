"""Reading generated tables, beside the bare library that parses their cells."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import python_calamine
import xlsxwriter

import ingest
from benchmarks.timing import Row, side_by_side_s
from ingest.source import Hints, SourceFile

_CHANNELS = 13
_POLARS = "polars to arrays, no checks"


def rows() -> list[Row]:
    large, dated = _frame(600_000, is_dated=False), _frame(600_000, is_dated=True)
    return [
        _row("csv_small", _csv(large.head(6_000)), _bare_csv, f"6,000; peer: {_POLARS}"),
        _row("csv_large", _csv(large), _bare_csv, f"600,000; peer: {_POLARS}"),
        _row("csv_large_dated", _csv(dated), _bare_csv, f"600,000; peer: {_POLARS}"),
        _row("parquet", _parquet(dated), _bare_parquet, f"600,000; peer: {_POLARS}"),
        _row("xlsx", _xlsx(large.head(20_000)), _bare_xlsx, "20,000; peer: calamine to an array"),
    ]


def _row(name: str, content: bytes, peer: Callable[[bytes], object], note: str) -> Row:
    ours = partial(ingest.read, [SourceFile(name, content)], Hints())
    return Row(name, *side_by_side_s(ours, partial(peer, content), 11), f"{_CHANNELS} x {note}")


def _frame(length: int, is_dated: bool) -> pl.DataFrame:
    noise = np.random.default_rng(0).normal(0, 1, (_CHANNELS, length)).round(6)
    channels = {f"ch{n} (m/s2)": values for n, values in enumerate(noise)}
    if not is_dated:
        return pl.DataFrame({"time (s)": np.arange(length) / 100} | channels)
    times = np.datetime64("2024-03-01", "us") + np.arange(length) * 10_000
    return pl.DataFrame({"time (UTC)": times} | channels)


def _csv(frame: pl.DataFrame) -> bytes:
    return frame.write_csv(datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ").encode()


def _parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def _xlsx(frame: pl.DataFrame) -> bytes:
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for place, cells in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(place, 0, cells)
    return content.getvalue()


def _bare_csv(content: bytes) -> object:
    return [column.to_numpy() for column in pl.read_csv(content, try_parse_dates=True)]


def _bare_parquet(content: bytes) -> object:
    return [column.to_numpy() for column in pl.read_parquet(content)]


def _bare_xlsx(content: bytes) -> object:
    book = python_calamine.load_workbook(io.BytesIO(content))
    return np.array(book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:])
