"""Bringing the stored alarms into line with the scores, and the state with the alarms."""

from collections.abc import Set
from datetime import datetime, timedelta
from math import isclose
from typing import Any

import numpy as np
from django.db.models import Q
from django.utils import timezone

from domain import novelty
from domain.departures import CLEARLY_LARGER
from domain.errors import listed
from domain.hourly import hour_at, start_of
from shm_portal.audit import log
from shm_portal.everyday.planning import Plan
from shm_portal.monitoring import stretches
from shm_portal.monitoring.models import Alarm, Baseline, Stretch
from shm_portal.monitoring.status import when
from shm_portal.series import reading
from shm_portal.structures.models import Structure
from shm_portal.triage import states

LONG_AGO = timedelta(days=90)  # before the last reading; a logger may be read once a quarter
SAME_ONSET_HOURS = 7 * 24

Found = tuple[Baseline, novelty.Alarm, Alarm.Course]


def settle(structure: Structure, plan: Plan, from_hour: int) -> None:
    """After scoring from that hour has reached the last reading. Call under the lock."""
    found = _found(structure, plan, from_hour)
    rows = Alarm.objects.filter(structure=structure).exclude(course=Alarm.Course.RENEWED)
    near = Q(last_at__gte=start_of(from_hour - stretches.HOURS)) | Q(course=Alarm.Course.OPEN)
    near |= Q(
        first_hour__in=[alarm.first_hour for _, alarm, _ in found if alarm.first_hour < from_hour]
    )
    # Those that mark are matched first, so that two alarms that become one keep the mark.
    left = sorted(
        rows.filter(near).judged(), key=lambda row: (not row.marks, bool(row.withdrawn_at))
    )
    series = reading.listed(structure)
    read = {each.name for each in series}
    long_ago = min(start_of(reading.span(series)[1]), timezone.now()) - LONG_AGO
    for baseline, alarm, course in sorted(found, key=lambda each: not each[1].lasting):
        row = next((row for row in left if _is_same(row, baseline, alarm, read)), None)
        if row:
            left.remove(row)
            names = _new_names(row, alarm, read)
            sizes = {names.get(name, name): size for name, size in row.reviewed_sizes.items()}
            _update(row, reviewed_sizes=sizes)
        _take(row or Alarm(structure=structure), baseline, alarm, course, long_ago)
    for row in left:
        if not row.withdrawn_at and (row.first_hour >= from_hour or row.is_open):
            _lose(structure, plan, row, read)
    if found or left:
        states.refresh(structure)


def _found(structure: Structure, plan: Plan, from_hour: int) -> list[Found]:
    """Each as the last stretch that has it left it."""
    versions = {version.pk: version for version in plan.versions}
    stored = Stretch.objects.filter(structure=structure).order_by("first_hour")
    earlier = stored.filter(first_hour__lt=from_hour).values_list("first_hour", flat=True).last()
    rows = list(
        stored.filter(first_hour__gte=from_hour if earlier is None else earlier).values_list(
            "baseline", "alarms"
        )
    )
    latest = {(pk, alarm["first_hour"]): alarm for pk, alarms in rows for alarm in alarms}
    found = []
    for (pk, _), said in latest.items():
        alarm = novelty.Alarm.model_validate(said)
        course = Alarm.Course.OPEN if versions[pk] == plan.in_force else Alarm.Course.SUPERSEDED
        found.append((versions[pk], alarm, Alarm.Course.ENDED if alarm.ended else course))
    return found


def _is_same(row: Alarm, baseline: Baseline, alarm: novelty.Alarm, read: Set[str]) -> bool:
    if alarm.first_hour >= hour_at(row.last_at) or alarm.last_hour < row.first_hour:
        return False
    if set(alarm.names).isdisjoint(row.found.names) and not _new_names(row, alarm, read):
        return False
    if row.baseline_id != baseline.pk and row.marks and not alarm.lasting:
        return False  # a new baseline may not talk a mark down
    is_untouched = row.baseline_id == baseline.pk and not (row.finding or row.withdrawn_at)
    # Otherwise an old review, or an old alert, would stand for a change that began later.
    return is_untouched or alarm.first_hour <= row.first_hour + SAME_ONSET_HOURS


def _new_names(row: Alarm, alarm: novelty.Alarm, read: Set[str]) -> dict[str, str]:
    """A series that has gone, and a new one that changes just as it did, are one renamed."""
    new = [change for change in alarm.changes if change.name not in row.found.names]
    names = {}
    for old in (change for change in row.found.changes if change.name not in read):
        alike = [
            change
            for change in new
            if change.quantity == old.quantity and isclose(change.level, old.level, rel_tol=0.01)
        ]
        if alike:
            names[old.name] = alike[0].name
            new.remove(alike[0])
    return names


def _take(
    row: Alarm, baseline: Baseline, alarm: novelty.Alarm, course: Alarm.Course, long_ago: datetime
) -> None:
    if row.withdrawn_at:
        _set_withdrawn(row, None)
    last_at = start_of(alarm.last_hour + 1)
    started_at = start_of(alarm.first_hour)
    lasted_at = None if alarm.lasting_hour is None else start_of(alarm.lasting_hour)
    if row.finding and (hours := _unexplained_hours(row, alarm)):
        _update(row, course=Alarm.Course.RENEWED)
        row = Alarm(structure_id=row.structure_id, renews=row, reviewed_sizes=row.reviewed_sizes)
        started_at, lasted_at = start_of(min(hours)), last_at
    elif row.renews_id:
        started_at, lasted_at = (
            min(row.started_at, last_at),
            lasted_at and (row.lasted_at or last_at),
        )
    was_present = row.lasted_at is not None and not row.is_past
    is_long_over = course != Alarm.Course.OPEN and last_at < long_ago
    _update(
        row,
        baseline_id=baseline.pk,
        result=alarm.model_dump_json(),
        first_hour=alarm.first_hour,
        started_at=started_at,
        last_at=last_at,
        lasted_at=lasted_at,
        course=course,
        is_past=is_long_over and not was_present,
    )


def _unexplained_hours(row: Alarm, alarm: novelty.Alarm) -> list[int]:
    """When each lasting change began that its review did not see, or saw otherwise."""
    seen = row.reviewed_sizes
    return [
        change.last_hour if change.name in seen else change.first_hour
        for change in alarm.changes
        if change.hours_beyond >= novelty.LASTING_HOURS
        and (
            abs(change.size) > CLEARLY_LARGER * abs(size := seen.get(change.name, 0))
            or is_reversed(change, size)
        )
    ]


def is_reversed(change: novelty.Change, seen_size: float) -> bool:
    """The residual of a stuck or spiking sensor has no side."""
    has_side = change.pattern not in ("stuck", "spikes") and not change.ended
    return has_side and change.size * seen_size < 0


def _lose(structure: Structure, plan: Plan, row: Alarm, read: Set[str]) -> None:
    """The scores no longer show it. A mark or a review goes only if the data is why."""
    if not (row.lasted_at or row.finding):
        _set_withdrawn(row, timezone.now())
    elif _is_disproved(structure, plan, row, read):
        _set_withdrawn(row, timezone.now())
        log.entry(
            structure.agency_id,
            None,
            "alarm.withdrawn",
            f"The readings, as they now are, no longer show the alarm in "
            f"{listed(row.found.names)} of {when(row.started_at, structure)}.",
            structure_id=structure.pk,
            target=row.pk,
        ).save()
    elif row.is_open:
        _update(row, course=Alarm.Course.SUPERSEDED)


def _is_disproved(structure: Structure, plan: Plan, row: Alarm, read: Set[str]) -> bool:
    """Its readings are gone, or its own baseline, if need be fitted again, finds them sound."""
    hours, names = (row.first_hour, hour_at(row.last_at)), row.found.names
    channels = structure.channels.values_list("name", flat=True)
    if not set(names) <= {*read, *channels, *structure.tracks.values_list("name", flat=True)}:
        return False  # removing or renaming a channel says nothing of what it read
    if not np.isfinite(reading.table(structure, *hours, names).values).any():
        return True
    own = next(version for version in plan.versions if version.pk == row.baseline_id)
    judge = plan.judge_of(row.first_hour)
    if not judge or judge.line != own.line or not (judge == own or own.is_outdated):
        return False
    if judge.stop_hour < own.stop_hour:  # a shorter one has wider limits
        return False
    return any(np.isfinite(stretches.scores(structure, name, *hours).ratio).any() for name in names)


def _set_withdrawn(row: Alarm | None, moment: datetime | None) -> None:
    while row:
        _update(row, withdrawn_at=moment)
        row = row.renews


def _update(row: Alarm, **fields: Any) -> None:
    """`updated_at` moves only if something else does."""
    if any(getattr(row, name) != value for name, value in fields.items()):
        vars(row).update(fields)
        row.save()
