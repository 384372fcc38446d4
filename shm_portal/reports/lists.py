"""Any list as a CSV or GeoJSON download, written as its rows arrive.

    COLUMNS: Columns[Visit] = {
        "name": lambda visit: visit.structure.name,
        "latitude": lambda visit: visit.structure.latitude,
        "longitude": lambda visit: visit.structure.longitude,
        "crack_width_mm": lambda visit: visit.crack_width_mm,
    }
    download("visits", "csv", COLUMNS, lean(visits, "structure", "crack_width_mm"))

A column's name carries its unit, which never follows the user's choice, and times are in UTC.
`latitude` and `longitude` place a GeoJSON feature. A list that may hold a drill's rows has a
`drill` column.
"""

import codecs
import csv
import io
import json
import math
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from types import NoneType
from typing import Any, TypeVar
from uuid import UUID

import numpy as np
from django.db.models import QuerySet
from django.http import Http404, StreamingHttpResponse

from ingest.table_writer import inert
from shm_portal.display.downloads import saved_as

T = TypeVar("T")
Columns = Mapping[str, Callable[[T], object]]
Cell = str | float | bool | None

BATCH_ROWS = 900  # SQLite takes 999 parameters in one query
MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "geojson": "application/geo+json"}
_TO_THE_SECOND = len("2024-01-01T00:00:00")
_NEVER_FORMULAS = (datetime, UUID, float)


def download(name: str, form: str, columns: Columns[T], rows: Iterable[T]) -> StreamingHttpResponse:
    """`form` is "csv" or "geojson"; any other is a 404. `name` has no extension."""
    if form not in MEDIA_TYPES:
        raise Http404
    write = _csv if form == "csv" else _geojson
    return StreamingHttpResponse(
        write(columns, rows), MEDIA_TYPES[form], headers=saved_as(f"{name}.{form}")
    )


def batches(rows: Iterable[T]) -> Iterator[list[T]]:
    """For rows that need more looked up: one query a batch, and not one a row."""
    left = iter(rows)
    while batch := list(islice(left, BATCH_ROWS)):
        yield batch


def lean(rows: QuerySet[Any], *names: str) -> Iterator[Any]:
    """The rows as named tuples, which cost a fraction of a model each.

    A foreign key's name gives its object, which is loaded once for all the rows that share it.
    """
    row_type: Any = namedtuple("Row", names)  # type: ignore[misc]
    keys = [
        key for key in rows.model._meta.concrete_fields if key.is_relation and key.name in names
    ]
    loaded: dict[str, dict[Any, Any]] = {key.name: {None: None} for key in keys}
    for batch in batches(rows.values_list(*names).iterator(BATCH_ROWS)):
        columns: dict[str, Any] = dict(zip(names, zip(*batch, strict=True), strict=True))
        for key in keys:
            ids, known = columns[key.name], loaded[key.name]
            known |= key.related_model._base_manager.in_bulk(set(ids).difference(known))
            columns[key.name] = map(known.__getitem__, ids)
        yield from map(row_type, *columns.values())


def _cells(
    columns: Columns[T], batch: list[T], cell_of: Callable[[object], Cell]
) -> Iterator[tuple[Cell, ...]]:
    """Row by row, though worked out column by column."""
    return zip(*(_column([*map(read, batch)], cell_of) for read in columns.values()), strict=True)


def _column(values: list[object], cell_of: Callable[[object], Cell]) -> Iterator[Cell]:
    """Words repeat down a column, so each is turned into a cell once."""
    if all(issubclass(kind, str | bool | NoneType) for kind in set(map(type, values))):
        cell_of = {value: cell_of(value) for value in set(values)}.__getitem__
    return map(cell_of, values)


def _cell(value: object) -> Cell:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()[:_TO_THE_SECOND] + "Z"
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return str(value) or None


def _csv(columns: Columns[T], rows: Iterable[T]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _csv_lines([[*columns]])  # or Excel would read a local code page
    for batch in batches(rows):
        yield _csv_lines(_cells(columns, batch, _csv_cell))


def _csv_lines(rows: Iterable[Sequence[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_cell(value: object) -> Cell:
    cell = _cell(value)
    if isinstance(value, _NEVER_FORMULAS):
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return inert(cell) if isinstance(cell, str) else cell


def _geojson(columns: Columns[T], rows: Iterable[T]) -> Iterator[bytes]:
    yield b'{"type": "FeatureCollection", "features": ['
    for number, batch in enumerate(batches(rows)):
        cells = _cells(columns, batch, _cell)
        features = [_feature(dict(zip(columns, row, strict=True))) for row in cells]
        yield (", " * bool(number) + json.dumps(features, ensure_ascii=False)[1:-1]).encode()
    yield b"]}\n"


def _feature(properties: dict[str, Cell]) -> dict[str, Any]:
    position = [properties.pop("longitude", None), properties.pop("latitude", None)]
    point = None if None in position else {"type": "Point", "coordinates": position}
    return {"type": "Feature", "geometry": point, "properties": properties}
