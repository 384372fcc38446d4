"""A Parquet file's typed columns as a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ingest import limits
from ingest.source import SourceFile
from ingest.tables import cells, store
from ingest.tables.clock import may_be_time
from ingest.tables.header import heading
from ingest.tables.sheets import library_faults
from ingest.tables.table import HEAD_ROWS, Column, Heading, Stated, Table, faults_reported

_TEXT_BLOCK_ROWS = 1 << 20
_SAMPLE_CELLS = 50


@dataclass(frozen=True)
class _InFile:
    source: str
    scan: pl.LazyFrame  # of the one column
    rows: int
    is_text: bool

    def blocks(self) -> Iterator[pl.Series]:
        step = _TEXT_BLOCK_ROWS if self.is_text else self.rows
        for first in range(0, self.rows, step):
            with library_faults(self.source, "Parquet"):
                block = self.scan.slice(first, step).collect().to_series()
            yield block


def read_parquet(file: SourceFile) -> Table:
    with library_faults(file.name, "Parquet"):
        scan = pl.scan_parquet(file.data, glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
        numeric = [name for name, dtype in schema.items() if dtype.is_numeric()]
        rows = scan.select(pl.len()).collect().item()
        limits.check_size(file.name, sum(not may_be_time(heading(n)) for n in numeric), rows)
        limits.check_size(file.name, len(schema) // 2, 0)
        # Under numbers, since polars takes some names for patterns.
        names = {str(place): name for place, name in enumerate(schema)}
        scan = scan.rename({name: place for place, name in names.items()})
        scan = scan.select(place for place, name in names.items() if not schema[name].is_nested())
        is_small = 8 * rows * len(schema) <= store.IN_MEMORY_BYTES
        first = (scan if is_small else scan.head(HEAD_ROWS)).collect()
    with faults_reported(file.name):
        if not rows:
            raise ValueError("holds fewer than two rows of samples")
        found = [_reading(series, heading(names[series.name])) for series in first]
    columns: list[Column] = []
    labels: list[Column] = []
    readable = list(filter(None, found))
    with library_faults(file.name, "Parquet"):
        first = first.select(cast for cast, _, _ in readable)
    for values, (cast, own_heading, is_label) in zip(first, readable, strict=True):
        is_text = values.dtype == pl.String
        stored = None if is_small else _InFile(file.name, scan.select(cast), rows, is_text)
        (labels if is_label else columns).append(Column(own_heading, values, stored))
    lines = np.arange(1, rows + 1, dtype=np.int32)
    return Table(file.name, tuple(columns), lines, Stated(), False, tuple(labels))


def _reading(series: pl.Series, own: Heading) -> tuple[pl.Expr, Heading, bool] | None:
    """How a column's cells are taken, its heading, and whether it holds words."""
    column, dtype = pl.col(series.name), series.dtype
    if dtype.is_numeric():
        return column.cast(pl.Float64), own, False
    if dtype == pl.Datetime:
        return column, own, False
    if dtype == pl.Duration:
        return column.dt.total_nanoseconds() / 1e9, Heading(own.text, "time", "s"), False
    if dtype in (pl.Date, pl.Time):
        return column.dt.to_string("%F" if dtype == pl.Date else "%T%.9f"), own, False
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    text = column.cast(pl.String)
    sample = (
        series.head(HEAD_ROWS).drop_nulls().head(_SAMPLE_CELLS).cast(pl.String).str.strip_chars()
    )
    kinds = Counter(kind for kind in map(cells.kind, sample) if kind != "missing")
    kind = kinds.most_common(1)[0][0] if kinds else "words"
    if kind != "number":
        return text, own, kind == "words"
    if sample.str.contains(",", literal=True).any():
        raise ValueError(
            f"column {own.name} holds numbers as text with commas; store them as numbers"
        )
    return text.str.strip_chars().cast(pl.Float64, strict=False), own, False
