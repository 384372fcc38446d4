"""Keeps each earthquake's lasting change of frequency up with the readings and the records."""

from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db import transaction
from django.utils import timezone

from domain import lasting
from domain.hourly import WEATHER, hour_at
from domain.notices import grade_of
from inference.novelty.lasting import lasting_change
from inference.novelty.step import Hours
from shm_portal.assessments.models import LastingChange
from shm_portal.display.lasting import reason
from shm_portal.display.times import zone_of
from shm_portal.records.models import Record, Window
from shm_portal.series import reading
from shm_portal.series.models import Series
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import outcomes, states


class _Case(NamedTuple):
    episode: lasting.Episode
    limit: float
    assessment_ids: list[UUID]
    earlier: dict[str, float]  # what earlier earthquakes left

    @property
    def sha256(self) -> str:
        return sha256(repr(self).encode()).hexdigest()


def catch_up(structure: Structure, confirm: Callable[[], None] = lambda: None) -> None:
    """Call outside a transaction. Whatever changes meanwhile asks for another run."""
    own = LastingChange.objects.filter(structure=structure)
    stored = {hour_at(row.first_shock): row for row in own}
    seen = min((row.revision for row in stored.values()), default=0)
    revision, changed_hour = reading.changed_since(structure, seen)
    series = [row for row in reading.listed(structure) if row.quantity in ("frequency", *WEATHER)]
    frequencies = [row for row in series if row.quantity == "frequency"]
    shocks = _shocks(structure) if frequencies else {}
    found: list[lasting.LastingChange] = []
    repair_hours, limit = _repair_hours(structure), lasting.limit_of(structure.describe())
    for episode in lasting.episodes(shocks.values(), repair_hours, _day_counter(frequencies)):
        hour = episode.shocks[0].hour
        since = max([hour - lasting.LOOKS_BACK_HOURS, *(at for at in repair_hours if at < hour)])
        earlier = lasting.left_by(each for each in found if hour_at(each.first_shock) > since)
        ids = sorted(pk for pk, shock in shocks.items() if shock in episode.shocks)
        case, row = _Case(episode, limit, ids, earlier), stored.pop(hour, None)
        has_news = changed_hour is not None and changed_hour < episode.stop_hour
        if row and not has_news and row.inputs_sha256 == case.sha256:
            found.append(row.found())
        else:
            found.append(_compare(series, case, row))
            _store(structure, case, found[-1], row, seen, confirm)
    if stored:
        with transaction.atomic():
            locked = store.locked(structure.pk)
            confirm()
            own.filter(pk__in=[row.pk for row in stored.values()]).delete()
            states.refresh(locked)
    if found and revision != seen:
        own.update(revision=revision)


def _shocks(structure: Structure) -> dict[UUID, lasting.Shock]:
    """By assessment."""
    return {
        assessment_id: lasting.Shock(
            hour_at(showing.began_at),
            outcome.shaking_m_s2,
            outcome.is_strong or grade_of(outcome.damage_class) > 0,
        )
        for showing in outcomes.shown_by([structure.pk], None)
        if showing.began_at and (assessment_id := (outcome := showing.outcome).assessment_id)
    }


def _repair_hours(structure: Structure) -> list[int]:
    repairs = structure.repairs.filter(voided_at=None)
    return [hour_at(at) for at in repairs.values_list("repaired_at", flat=True)]


def _day_counter(frequencies: Sequence[Series]) -> Callable[[int, int], int]:
    """The readings are fetched once, and only if a second earthquake asks."""

    @cache
    def read_hours() -> Hours:
        table = reading.table_of(frequencies)
        return table.first_hour + np.flatnonzero(np.isfinite(table.values).any(axis=0))

    def days_read(first_hour: int, stop_hour: int) -> int:
        hours = read_hours()[slice(*read_hours().searchsorted([first_hour, stop_hour]))]
        return len(np.unique((hours - first_hour) // 24))

    return days_read


def _compare(
    series: Sequence[Series], case: _Case, earlier: LastingChange | None
) -> lasting.LastingChange:
    episode = case.episode
    table = reading.table_of(series, episode.first_hour, episode.stop_hour)
    mattered = [one.name for one in earlier.found().frequencies if one.matters] if earlier else []
    return lasting_change(table, episode, case.limit, mattered, case.earlier)


def _store(
    structure: Structure,
    case: _Case,
    change: lasting.LastingChange,
    earlier: LastingChange | None,
    revision: int,
    confirm: Callable[[], None],
) -> None:
    """The evidence, the state and any alert commit together."""
    known = (one.known_at for one in change.frequencies if one.matters and one.known_at)
    fields = {
        "last_shock": change.last_shock,
        "result": change.model_dump_json(),
        "reason": reason(change, zone_of(structure)),
        "counts_at": min(known, default=None),
        "inputs_sha256": case.sha256,
    }
    if earlier and all(getattr(earlier, name) == value for name, value in fields.items()):
        return
    with transaction.atomic():
        locked = store.locked(structure.pk)
        confirm()
        row, _ = LastingChange.objects.update_or_create(
            structure=structure,
            first_shock=change.first_shock,
            defaults=fields | {"revision": revision},
        )
        windows = Window.objects.filter(assessments__in=case.assessment_ids)
        # A window may have moved here from another earthquake's sequence.
        LastingChange.windows.through.objects.filter(window__in=windows).delete()
        row.windows.set(windows)
        Record.objects.filter(windows__in=windows).update(updated_at=timezone.now())
        if row.reason or (earlier and earlier.reason):
            states.refresh(locked)
