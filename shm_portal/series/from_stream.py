"""What a stream adds to series. Its hourly means are kept as pushed, and calibrated on reading."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

import numpy as np
from django.db.models import F, Q, QuerySet

from domain.channel import Channel
from domain.hourly import ANY, HOUR, POSSIBLE, SLOW_QUANTITIES, Hourly, hour_at, start_of
from domain.matching import RAW_QUANTITIES
from domain.trace import Quantity, Samples, Trace, name_key
from ingest.blocks import NS
from ingest.blocks.runs import LONGEST_NS
from shm_portal.series import calibrating, reading
from shm_portal.series.models import Origin, Series
from shm_portal.streams import rows
from shm_portal.streams.models import Block, Kept, Stage
from shm_portal.structures.models import Structure

_HOUR_NS = 3600 * NS


def hours_received(structure: Structure, slow: Sequence[Channel], after_ns: int) -> set[int]:
    """Those that later blocks touch, however late they came."""
    blocks = _blocks(structure, slow).filter(received_ns__gt=after_ns)
    ends = blocks.values_list(F("first_ns") / _HOUR_NS, F("last_ns") / _HOUR_NS)
    # Each half has an index. As one query, it misses no block that is packed meanwhile.
    both = ends.filter(serial__isnull=False).union(ends.filter(serial=None, stage__in=Stage.values))
    return {int(hour) for pair in both for hour in pair}


def means(structure: Structure, slow: Sequence[Channel], first_hour: int, stop_hour: int) -> Hourly:
    """To be stored. Events are left out, and an hour whose blocks have gone keeps its mean."""
    first_ns, stop_ns = first_hour * _HOUR_NS, stop_hour * _HOUR_NS
    kept = Kept.objects.filter(structure=structure, start_ns__lt=stop_ns, end_ns__gte=first_ns)
    events = list(kept.values_list("start_ns", "end_ns"))
    keys = {key for channel in slow for key in channel.name_keys}
    blocks = _blocks(structure, slow).filter(
        last_ns__range=(first_ns, stop_ns + LONGEST_NS), first_ns__lt=stop_ns
    )
    totals: dict[tuple[str, Quantity], Samples] = {}  # sums and counts
    for run in map(rows.run_of, blocks.values_list(*rows.RUN_COLUMNS).iterator(100)):
        if not (own := [row for row, name in enumerate(run.names) if name_key(name) in keys]):
            continue
        run = run.only(own)
        low, high = np.array([POSSIBLE.get(quantity, ANY) for quantity in run.quantities]).T
        is_read = (run.values > low[:, None]) & (run.values < high[:, None])
        for span in events:
            is_read[:, slice(*(max(run.index_from(ns), 0) for ns in span))] = False
        both = np.array([np.where(is_read, run.values, 0), is_read])
        touched = {run.first_ns // _HOUR_NS, run.last_ns // _HOUR_NS}
        for hour in (hour for hour in touched if first_hour <= hour < stop_hour):
            within = slice(*(max(run.index_from(h * _HOUR_NS), 0) for h in (hour, hour + 1)))
            sums = both[:, :, within].sum(axis=2).T
            for name, quantity, pair in zip(run.names, run.quantities, sums, strict=True):
                if (key := (f"{quantity} {name}", quantity)) not in totals:
                    totals[key] = np.zeros((2, stop_hour - first_hour))
                totals[key][:, hour - first_hour] += pair

    stored = reading.table_of(_stored(structure), first_hour, stop_hour)
    before = dict(zip(stored.names, stored.values, strict=True))
    values = np.empty((len(totals), stop_hour - first_hour))
    for row, ((name, _), (sums, counts)) in zip(values, totals.items(), strict=True):
        row[:] = np.where(counts > 0, sums / counts.clip(1), before.get(name, np.nan))
    return Hourly(first_hour, tuple(k[0] for k in totals), tuple(k[1] for k in totals), values)


def hours_of(structure: Structure) -> tuple[int, int]:
    return reading.span(_stored(structure))


def traces(
    structure: Structure, slow: Sequence[Channel], first_hour: int, stop_hour: int
) -> Iterator[Trace]:
    """Calibrated. An hour in which a setting changed has no mean."""
    channels = {key: channel for channel in slow for key in channel.name_keys}
    table = reading.table_of(_stored(structure), first_hour, stop_hour)
    for name, quantity, values in zip(table.names, table.quantities, table.values, strict=True):
        if channel := channels.get(name_key(name.partition(" ")[2])):
            for change in channel.changes:
                hour = hour_at(change.since)
                if first_hour <= hour < stop_hour and change.since > start_of(hour):
                    values[hour - first_hour] = np.nan
            trace = Trace(name, values, 1 / HOUR.total_seconds(), quantity, start_of(first_hour))
            yield from calibrating.pieces(channel, trace)


def _stored(structure: Structure) -> list[Series]:
    return list(Series.objects.filter(structure=structure, origin=Origin.STREAM))


def _blocks(structure: Structure, slow: Sequence[Channel]) -> QuerySet[Block]:
    """Without those that hold only accelerometers."""
    raw = RAW_QUANTITIES if any(c.sensitivity or c.changes for c in slow) else ()
    holds = (Q(channels__contains=f':"{quantity}"') for quantity in (*SLOW_QUANTITIES, *raw))
    return Block.objects.filter(reduce(or_, holds), station_id=structure.pk)
