"""Adding a version of a structure's baseline, and asking for its fit."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Max

from domain.hourly import HOUR, WEATHER, Hourly, hour_at, start_of
from domain.novelty import FEWEST_READINGS
from shm_portal.audit import log
from shm_portal.jobs import queue
from shm_portal.jobs.models import Queue
from shm_portal.monitoring.models import Baseline, Watch
from shm_portal.monitoring.status import when
from shm_portal.series import reading
from shm_portal.structures.models import Structure

FIT_KIND = "baseline"
FIT_PRIORITY = 1.0  # a minute's work goes before a training of hours
_INHERITED = ("line", "repair_id", "healthy_from", "healthy_until", "omitted", "skipped", "grows")


def add(structure: Structure, origin: Baseline.Origin, reason: str, **fields: Any) -> Baseline:
    """Call with the structure locked. Without a `line`, it begins one."""
    number = (structure.baselines.aggregate(last=Max("number"))["last"] or 0) + 1
    baseline = Baseline.objects.create(
        structure=structure,
        number=number,
        origin=origin,
        reason=reason,
        **{"line": number} | fields,
    )
    Watch.objects.get_or_create(structure=structure)
    period = " to ".join(
        when(at, structure) for at in (baseline.healthy_from, baseline.healthy_until)
    )
    log.entry(
        structure.agency_id,
        baseline.chosen_by,
        f"baseline.{origin.value}",
        f"Baseline {number} takes {period} as healthy. {reason}".strip(),
        structure_id=structure.pk,
        target=baseline.pk,
    ).save()
    queue.enqueue(FIT_KIND, [str(baseline.pk)], Queue.TRAIN, FIT_PRIORITY)
    return baseline


def follow(parent: Baseline, origin: Baseline.Origin, reason: str, **changed: Any) -> Baseline:
    inherited = {name: getattr(parent, name) for name in _INHERITED}
    series = series_of_line(parent) or parent.series
    return add(parent.structure, origin, reason, **inherited | {"series": series} | changed)


def series_of_line(version: Baseline) -> list[str]:
    """As of now: one may have been renamed, or its history uploaded, since the line began."""
    root = _root_of(version)
    return series_to_learn(version.structure, root.healthy_from, root.healthy_until, root.omitted)


def count_grown(version: Baseline, table: Hourly) -> int:
    """The healthy readings of watched series that follow the line's first period."""
    grown = table.between(_root_of(version).stop_hour, version.stop_hour)
    return int(np.isfinite(grown.values[~np.isin(grown.quantities, WEATHER)]).sum())


def _root_of(version: Baseline) -> Baseline:
    return Baseline.objects.defer("report").get(structure=version.structure_id, number=version.line)


def next_whole_hour(moment: datetime) -> datetime:
    start = start_of(hour_at(moment))
    return start if start == moment else start + HOUR


def series_to_learn(
    structure: Structure, start: datetime, end: datetime, omitted: Sequence[str]
) -> list[str]:
    """Those with a reading in the period; none, unless one that can be watched has enough."""
    table = reading.table(structure, hour_at(start), hour_at(end))
    counts = np.isfinite(table.values).sum(axis=1)
    read = [
        (name, quantity not in WEATHER and count >= FEWEST_READINGS)
        for name, quantity, count in zip(table.names, table.quantities, counts, strict=True)
        if count and name not in omitted
    ]
    return [name for name, _ in read] if any(is_enough for _, is_enough in read) else []
