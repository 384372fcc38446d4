"""An engineer's changes to earthquakes: describing, merging and moving their records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from domain.earthquake import CLOCK_DRIFT, SAME_EARTHQUAKE, UNDATED_DELAY, Details
from domain.errors import InputError
from domain.shaking import Grid
from domain.windows import Kind
from shm_portal.agencies.models import Agency, User
from shm_portal.audit import log
from shm_portal.audit.models import Entry
from shm_portal.earthquakes.models import Earthquake, ShakeMap
from shm_portal.records.models import Record, Window
from shm_portal.series import asking
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import exposures, placing, states
from shm_portal.triage.models import IS_FEARED, Exposure


def add(agency: Agency, details: Details, user: User | None) -> Earthquake:
    """Describes the one that records have already made at that time, if no one else has."""
    with transaction.atomic():
        _lock_all(agency.pk)
        known = placing.nearest(agency.pk, details.start, SAME_EARTHQUAKE)
        if not known or known.is_described:
            known = placing.begin(agency.pk, details.start, is_dated=True, created_by=user)
        return describe(known, details, user)


def describe(earthquake: Earthquake, details: Details, user: User | None) -> Earthquake:
    """It takes the records that would have joined it, had it been described before they came."""
    with _changing(earthquake.agency_id, [earthquake]):
        is_retimed = not earthquake.is_described or earthquake.start != details.start
        _describe(earthquake, _checked(details), user)
        strays = _strays(earthquake)
        for stray in strays:
            records = Record.objects.filter(windows__earthquake=stray)
            records.update(updated_at=timezone.now())
            _absorb(stray, earthquake, user)
        if is_retimed or strays:
            _refresh_exposed(earthquake, user)
    return earthquake


def set_shakemap(
    earthquake: Earthquake, name: str, sha256: str, grid: Grid, user: User | None
) -> None:
    bounds = ("west_deg", "east_deg", "south_deg", "north_deg")
    with _changing(earthquake.agency_id, [earthquake]):
        ShakeMap(
            earthquake=earthquake,
            name=name,
            sha256=sha256,
            **{bound: getattr(grid, bound) for bound in bounds},
            columns=grid.peaks_m_s2.shape[1],
            peaks_m_s2=grid.peaks_m_s2.astype("<f4").tobytes(),
        ).save()
        _log(earthquake, user, "shakemap.set", f"Gave {earthquake} the ShakeMap {name}.")


def remove_shakemap(earthquake: Earthquake, user: User | None) -> None:
    with _changing(earthquake.agency_id, [earthquake]):
        if ShakeMap.objects.filter(earthquake=earthquake).delete()[0]:
            _log(earthquake, user, "shakemap.removed", f"Removed the ShakeMap of {earthquake}.")


def move(windows: Sequence[Window], target: Earthquake | None, user: User | None) -> Earthquake:
    """To another earthquake, or to a new one. This also confirms when the windows were recorded."""
    if not windows or any(w.record.drill_id or w.kind != Kind.EARTHQUAKE for w in windows):
        raise InputError("records", "choose at least one real record of an earthquake")
    owners = {window.record.structure_id for window in windows}
    agency_id = windows[0].record.structure.agency_id
    with _changing(agency_id, [target] if target else []):
        if target is None:
            first = min(windows, key=lambda window: (not window.is_dated, window.ended_by))
            start = first.start if first.start and first.is_dated else first.ended_by
            target = placing.begin(agency_id, start, first.is_dated, created_by=user)
        if not target.is_dated and any(window.is_dated for window in windows):
            raise _undated(target)
        copies = Window.objects.filter(event__in=[w.event for w in windows], superseded=False)
        touched = {target.pk, *copies.exclude(earthquake=None).values_list("earthquake", flat=True)}
        _take(copies, target, user)
        states.refresh_locked(store.all_locked(owners), user=user, only=touched)
        asking.ask(owners)  # a record that is dated at last can be compared across
    return target


def merge(earthquake: Earthquake, target: Earthquake, user: User | None) -> Earthquake:
    """Moves all its windows. Its own address then leads to the target."""
    if earthquake == target:
        raise InputError(str(earthquake), "it cannot be merged with itself")
    with _changing(target.agency_id, [earthquake, target]):
        if earthquake.is_dated and not (target.is_dated or earthquake.is_described):
            raise _undated(target)
        # Records of the one would pass for records of the other, and clear structures unseen.
        are_described = earthquake.is_described and target.is_described
        if are_described and abs(earthquake.start - target.start) > SAME_EARTHQUAKE:
            cause = f"its time shows it to be another earthquake than {target}"
            raise InputError(str(earthquake), f"{cause}; if one time is wrong, correct it first")
        _take(earthquake.windows.filter(superseded=False), target, user)
        if earthquake.is_described and not target.is_described:
            _describe(target, earthquake.details(), user)
        _absorb(earthquake, target, user)
        _refresh_exposed(target, user)
    return target


def dismiss(earthquake: Earthquake, user: User | None) -> None:
    """For one that was entered by mistake. One that records show goes when they are withdrawn."""
    with _changing(earthquake.agency_id, [earthquake]):
        if earthquake.exposures.exclude(assessment=None).exists():
            cause = "it has records; merge it with another earthquake, or withdraw them"
            raise InputError(str(earthquake), cause)
        _log(earthquake, user, "earthquake.dismissed", f"Dismissed {earthquake}.")
        ShakeMap.objects.filter(earthquake=earthquake).delete()
        shaken = list(earthquake.exposures.filter(IS_FEARED).values_list("structure", flat=True))
        earthquake.exposures.update(estimate_m_s2=None, source="")
        earthquake.magnitude = earthquake.depth_km = None
        earthquake.latitude = earthquake.longitude = None
        earthquake.name, earthquake.is_described = "", False
        earthquake.save()
        _refresh_exposed(earthquake, user, shaken)


@contextmanager
def _changing(agency_id: int, earthquakes: Sequence[Earthquake]) -> Iterator[None]:
    """Uploads wait meanwhile. New estimates follow from the scheduler."""
    with transaction.atomic():
        _lock_all(agency_id)
        for earthquake in earthquakes:
            earthquake.refresh_from_db()
            if earthquake.is_drill or earthquake.merged_into_id:
                what = "is a drill" if earthquake.is_drill else "has been merged with another"
                raise InputError(str(earthquake), f"it {what}, and cannot be changed")
        yield
        exposures.mark_stale(earthquake.pk for earthquake in earthquakes)


def _refresh_exposed(earthquake: Earthquake, user: User | None, also: Iterable[int] = ()) -> None:
    """A state draws on an earthquake's own row only for a harmful estimate, and for the time of
    a record that was placed by hand. The records of one that it has absorbed have moved.
    """
    absorbed = list(Earthquake.objects.filter(merged_into=earthquake).values_list("pk", flat=True))
    exposed = Exposure.objects.filter(
        Q(IS_FEARED | Q(is_placed_by_hand=True), earthquake=earthquake)
        | Q(earthquake__in=absorbed, assessment__isnull=False)
    )
    if ids := {*also, *exposed.values_list("structure", flat=True)}:
        states.refresh_locked(store.all_locked(ids), user=user, only={earthquake.pk, *absorbed})


def _strays(earthquake: Earthquake) -> list[Earthquake]:
    """Those that only records made, at its time."""
    agency_id, start = earthquake.agency_id, earthquake.start
    made = Earthquake.objects.filter(
        agency=agency_id, is_drill=False, is_described=False, created_by=None, merged_into=None
    )
    undated = made.filter(
        is_dated=False, start__range=(start - SAME_EARTHQUAKE, start + UNDATED_DELAY)
    )
    strays = [
        e for e in undated if placing.nearest(agency_id, e.start, UNDATED_DELAY) == earthquake
    ]
    if not earthquake.exposures.exclude(assessment=None).exists():
        near = made.filter(
            is_dated=True, start__range=(start - SAME_EARTHQUAKE, start + SAME_EARTHQUAKE)
        )
        strays += sorted(near, key=lambda e: abs(e.start - start))[:1]
    return strays


def _absorb(earthquake: Earthquake, target: Earthquake, user: User | None) -> None:
    earthquake.windows.update(earthquake=target)  # the superseded too, which a new cut may revive
    # The larger estimate stands until the scheduler's, or a silent structure would turn green.
    held = dict(target.exposures.values_list("structure", "estimate_m_s2"))
    estimated = earthquake.exposures.exclude(estimate_m_s2=None)
    larger = [
        Exposure(earthquake=target, structure_id=pk, estimate_m_s2=peak_m_s2, source=source)
        for pk, peak_m_s2, source in estimated.values_list("structure", "estimate_m_s2", "source")
        if (peak_m_s2 or 0) > (held.get(pk) or 0)
    ]
    exposures.write(larger, ["estimate_m_s2", "source"])
    estimated.update(estimate_m_s2=None, source="")
    moved = Earthquake.objects.filter(Q(pk=earthquake.pk) | Q(merged_into=earthquake))
    moved.update(merged_into=target, updated_at=timezone.now())
    if not ShakeMap.objects.filter(earthquake=target).exists():
        ShakeMap.objects.filter(earthquake=earthquake).update(earthquake=target)
    _log(target, user, "earthquake.merged", f"Merged {earthquake} into {target}.")


def _undated(target: Earthquake) -> InputError:
    """The structures that sent nothing would owe it no record, and turn green."""
    cause = "it has no date; give it its time first, or move its records to the dated one"
    return InputError(str(target), cause)


def _describe(earthquake: Earthquake, details: Details, user: User | None) -> None:
    before = earthquake.details().model_dump(mode="json")
    earthquake.start, earthquake.name = details.start, details.name or ""
    earthquake.magnitude, earthquake.depth_km = details.magnitude, details.depth_km
    earthquake.latitude, earthquake.longitude = details.latitude, details.longitude
    earthquake.is_dated = earthquake.is_described = True
    earthquake.save()
    changes = log.differences(before, details.model_dump(mode="json"))
    _log(earthquake, user, "earthquake.described", f"Described {earthquake}.", changes=changes)


def _checked(details: Details) -> Details:
    if details.start > timezone.now() + CLOCK_DRIFT:
        raise InputError("start", "the time is in the future; is its zone right?")
    return details


def _take(windows: QuerySet[Window], target: Earthquake, user: User | None) -> None:
    owners = windows.values_list("record__structure", "record", "record__uploaded_at")
    summary, entries = f"Placed a record in {target}.", []
    for structure_id, record_id, uploaded_at in set(owners):
        if uploaded_at < target.start - CLOCK_DRIFT and target.is_dated:
            raise InputError(f"record {record_id}", "it was uploaded before that earthquake")
        entry = log.entry(target.agency_id, user, "record.placed", summary, target=record_id)
        entry.structure_id = structure_id
        entries.append(entry)
    Entry.objects.bulk_create(entries)
    Record.objects.filter(pk__in=windows.values("record")).update(updated_at=timezone.now())
    windows.update(earthquake=target, is_placed_by_hand=True)


def _log(earthquake: Earthquake, user: User | None, action: str, summary: str, **more: Any) -> None:
    log.entry(earthquake.agency_id, user, action, summary, target=earthquake.pk, **more).save()


def _lock_all(agency_id: int) -> None:
    """Or a worker could put a record in an earthquake while it is being merged or dismissed."""
    rows = Structure.objects.filter(agency=agency_id).order_by("pk")
    list(rows.select_for_update(no_key=True).values_list("pk"))
    placing.lock_agency(agency_id)
