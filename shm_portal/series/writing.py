"""Changing hours of series. Only what differs is written, and makes a revision."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from domain.hourly import Hourly
from domain.trace import SI_UNITS, Samples
from shm_portal.series import packing, reading
from shm_portal.series.models import Ledger, Origin, Revision, Series, Stretch
from shm_portal.structures import store
from shm_portal.structures.models import Structure


@transaction.atomic
def write(
    structure: Structure,
    table: Hourly,
    origin: Origin = Origin.DERIVED,
    units: Mapping[str, str] | None = None,
) -> None:
    """Replaces the table's hours of its series: NaN takes a reading away."""
    store.locked(structure.pk)
    Ledger.objects.bulk_create([Ledger(structure=structure)], ignore_conflicts=True)
    known = {row.name: row for row in _alike(structure, origin)}
    values = np.where(np.isfinite(table.values), table.values, np.nan)
    rows, numbers = [], []
    for number, (name, quantity) in enumerate(zip(table.names, table.quantities, strict=True)):
        row = known.get(name)
        if len(read := np.flatnonzero(~np.isnan(values[number])) + table.first_hour):
            row = row or Series(
                structure=structure, name=name, first_hour=read[0], stop_hour=read[0]
            )
            row.origin, row.quantity = origin, quantity
            row.unit = SI_UNITS.get(quantity, (units or {}).get(name, row.unit))
            row.first_hour = int(min(row.first_hour, read[0]))
            row.stop_hour = int(max(row.stop_hour, read[-1] + 1))
        if row and row.origin == origin:
            rows.append(row)
            numbers.append(number)
    fields = ["origin", "quantity", "unit", "first_hour", "stop_hour"]
    Series.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["id"], update_fields=fields
    )
    changed = [
        hour
        for first in packing.firsts(table.first_hour, table.stop_hour)
        for hour in _write_stretch(rows, first, values[numbers], table.first_hour)
    ]
    for row, own in zip(rows, values[numbers], strict=True):
        ends = np.array([row.first_hour, row.stop_hour - 1]) - table.first_hour
        if np.isnan(own[ends[(ends >= 0) & (ends < len(own))]]).any():
            _shrink(row)
    _revise(structure, origin, changed)


@transaction.atomic
def drop(structure: Structure, names: Sequence[str], origin: Origin = Origin.DERIVED) -> None:
    store.locked(structure.pk)
    doomed = Series.objects.filter(structure=structure, origin=origin, name__in=names)
    _revise(structure, origin, list(doomed.values_list("first_hour", flat=True)))
    doomed.delete()


def differs(stored: Samples, values: Samples) -> np.ndarray:
    """By more than storing would make them."""
    is_same = (stored == values) | (stored == packing.in_single(values))
    return ~(is_same | (np.isnan(stored) & np.isnan(values)))


def _alike(structure: Structure, origin: Origin) -> QuerySet[Series]:
    """Among which a name stands for one series."""
    rows = Series.objects.filter(structure=structure)
    return (rows.filter if origin == Origin.STREAM else rows.exclude)(origin=Origin.STREAM)


def _write_stretch(rows: Sequence[Series], first: int, values: Samples, begin: int) -> list[int]:
    """Gives the earliest hour that changed, if any did."""
    low, high = max(first, begin), min(first + packing.HOURS, begin + values.shape[1])
    whole = reading.table_of(rows, first, first + packing.HOURS).values
    stored, new = whole[:, low - first : high - first], values[:, low - begin : high - begin]
    is_changed = differs(stored, new)
    stored[is_changed] = new[is_changed]
    stretches, emptied = [], []
    for number in np.flatnonzero(is_changed.any(axis=1)).tolist():
        if np.isnan(whole[number]).all():
            emptied.append(rows[number])
        else:
            packed = dict(
                zip(("dtype", "days", "hours"), packing.packed(whole[number]), strict=True)
            )
            stretches.append(Stretch(series=rows[number], first_hour=first, **packed))
    Stretch.objects.filter(series__in=emptied, first_hour=first).delete()
    Stretch.objects.bulk_create(
        stretches,
        update_conflicts=True,
        unique_fields=["series", "first_hour"],
        update_fields=["dtype", "days", "hours"],
    )
    return [low + int(at) for at in np.flatnonzero(is_changed.any(axis=0))[:1]]


def _shrink(row: Series) -> None:
    """Its first or last reading has gone."""
    stretches = row.stretches.order_by("first_hour")
    if not (ends := list(filter(None, (stretches.first(), stretches.last())))):
        row.delete()
        return
    first, last = (
        end.first_hour + np.flatnonzero(~np.isnan(packing.hours_in(end.dtype, bytes(end.hours))))
        for end in ends
    )
    row.first_hour, row.stop_hour = int(first[0]), int(last[-1]) + 1
    row.save()


def _revise(structure: Structure, origin: Origin, hours: Sequence[int]) -> None:
    if hours and origin != Origin.STREAM:
        Revision.objects.create(structure=structure, first_hour=min(hours))
