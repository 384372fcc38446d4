"""Keeping a structure's events up to date. Call each with the structure locked."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

import domain.live
from domain.damage import DamageClass, worst
from domain.earthquake import is_believable
from domain.notices import grade_of
from domain.ticks import moment_of
from shm_portal.live.models import Event
from shm_portal.structures.models import Structure
from shm_portal.triage import placing

SETTLING = timedelta(seconds=5)  # of no more late data, before an event is cut again
FOUND_AGAIN_IN = timedelta(seconds=20)  # by a new state, or else it is cut as it stands
SAME_END = timedelta(seconds=10)  # two passes of the trigger end one event within this


def note(structure: Structure, found: domain.live.Event, is_second_pass: bool = False) -> bool:
    """Joins it to whatever it overlaps. Returns whether the structure's state may have changed."""
    onset, until = moment_of(found.onset_tick), moment_of(found.stop_tick or found.tick)
    known = _triggered(structure).filter(Q(end=None) | Q(end__gt=onset), onset__lte=until)
    event, *others = [*known.order_by("onset")] or [_begun(structure, found)]
    if is_second_pass and not others and not event._state.adding and _holds(event, found):
        return False
    before = _bearing(event)
    for other in others:
        _absorb(event, other)
    event.start, event.onset = (
        min(event.start, moment_of(found.first_tick)),
        min(event.onset, onset),
    )
    # Only the cursor's own pass opens an event, and closes one that is open.
    if found.stop_tick is None:
        event.end, event.ending = None, ""
    elif event.end is None:
        if not is_second_pass:
            event.end, event.ending = until, found.end or ""
    elif until >= event.end or (_was_not_lost(event, found) and not others):
        event.end, event.ending = until, found.end or ""
    event.is_cut, event.cut_due_at = False, event.end and timezone.now()
    event.is_felt |= found.is_felt or found.damage_class is not None
    event.shaking_m_s2 = max(event.shaking_m_s2, found.shaking_m_s2)
    _take_class(event, found)
    event.save()
    return event.is_felt and _bearing(event) != before


def close_open(structure: Structure, tick: int) -> bool:
    """Its monitor's state is gone. The next one opens it again, if it too sees shaking."""
    due_at = timezone.now() + FOUND_AGAIN_IN
    closed = {"end": moment_of(tick), "ending": Event.Ending.LOST, "cut_due_at": due_at}
    return bool(_triggered(structure).filter(end=None).update(**closed, updated_at=timezone.now()))


def complete(structure: Structure, first_tick: int, stop_tick: int) -> bool:
    """Late data has come for that span, so the closed events in it are cut again."""
    touched = structure.live_events.filter(
        start__lt=moment_of(stop_tick), end__gt=moment_of(first_tick)
    )
    was_cut = touched.filter(is_cut=True).exists()
    touched.update(is_cut=False, cut_due_at=timezone.now() + SETTLING)
    return was_cut


def _triggered(structure: Structure) -> QuerySet[Event]:
    return structure.live_events.exclude(ending=Event.Ending.ASKED)


def _begun(structure: Structure, found: domain.live.Event) -> Event:
    return Event(
        structure=structure,
        start=moment_of(found.first_tick),
        onset=moment_of(found.onset_tick),
        end=moment_of(found.onset_tick),
        damage_class=DamageClass.UNKNOWN,
        reason=found.reason,
    )


def _holds(event: Event, found: domain.live.Event) -> bool:
    """A second pass has nothing to add to it."""
    if _was_not_lost(event, found):
        return False
    slack = timedelta() if event.ending == Event.Ending.LOST else SAME_END
    ends_within = event.end is None or moment_of(found.stop_tick or found.tick) <= event.end + slack
    return ends_within and moment_of(found.onset_tick) + SAME_END >= event.onset


def _was_not_lost(event: Event, found: domain.live.Event) -> bool:
    return (event.ending, found.end) == (Event.Ending.LOST, Event.Ending.CUT)


def _absorb(event: Event, later: Event) -> None:
    """Late data has shown the two to be one shaking."""
    event.end, event.ending = later.end, later.ending
    event.partial_records += later.partial_records
    if event.record_id and later.record_id:
        event.partial_records.append(str(later.record_id))
    event.record_id = event.record_id or later.record_id
    if later.is_standing and (
        not event.is_standing or grade_of(later.damage_class) > grade_of(event.damage_class)
    ):
        for name in ("is_standing", "damage_class", "reason", "signal_lost", "earthquake_id"):
            setattr(event, name, getattr(later, name))
    event.is_felt |= later.is_felt
    event.shaking_m_s2 = max(event.shaking_m_s2, later.shaking_m_s2)
    later.delete()


def _take_class(event: Event, found: domain.live.Event) -> None:
    """It never falls. One that a verdict has answered counts again only if it rises."""
    if found.damage_class is None:
        return
    was = DamageClass(event.damage_class)
    event.damage_class = worst(was, found.damage_class)
    event.is_standing |= event.damage_class != was or found.signal_lost > event.signal_lost
    event.signal_lost = found.signal_lost
    if event.damage_class == found.damage_class:
        event.reason = found.reason
    if grade_of(event.damage_class) and not event.earthquake_id:  # which groups its alerts
        now = timezone.now()
        is_dated = is_believable(event.onset, now)
        moment = min(moment_of(found.tick), now) if is_dated else now
        event.earthquake_id = placing.earthquake_at(event.structure.agency_id, moment, is_dated)


def _bearing(event: Event) -> tuple[object, ...]:
    facts = (event.damage_class, event.signal_lost, event.is_standing, event.is_felt, event.is_cut)
    return *facts, event.end, event.shaking_m_s2
