"""What an engineer does in everyday monitoring. The caller has already checked the role.

Each raises `FieldFault`, and has the effect of once if it is sent twice.
"""

from datetime import timedelta
from enum import Enum
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from pydantic import Field, WithJsonSchema

from domain.channel import Text
from domain.damage import Value
from domain.errors import listed
from domain.hourly import WEATHER, hour_at, start_of
from domain.inspection import Moment, Note
from domain.novelty import FEWEST_READINGS, SHORTEST_BASELINE_DAYS
from shm_portal.agencies.acting import FieldFault
from shm_portal.agencies.models import User
from shm_portal.audit import log
from shm_portal.everyday import alarming, obstacles, versions
from shm_portal.monitoring.models import Alarm, Baseline, Finding
from shm_portal.monitoring.status import when
from shm_portal.series import asking, reading
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import states

LONGEST_PERIOD = timedelta(days=5 * 366)


def spelt_out(words: type[Enum]) -> WithJsonSchema:
    """For one whose class name another of the API's bodies has."""
    return WithJsonSchema({"type": "string", "enum": [word.value for word in words]})


NamedFinding = Annotated[Finding, spelt_out(Finding)]


class Choice(Value):
    healthy_from: Moment
    healthy_until: Moment = Field(description="Alarms may begin from here on.")
    reason: Annotated[Note, Field(min_length=1, description="Why it is known to be healthy.")]
    grows: bool = Field(False, description="It takes in quiet weeks until it spans a year.")
    omitted: tuple[Text, ...] = Field((), max_length=1000, description="Series to leave out.")


class Review(Value):
    finding: NamedFinding
    note: Annotated[Note, Field(min_length=1)]


@transaction.atomic
def choose_period(structure: Structure, choice: Choice, user: User | None) -> Baseline:
    """The period is cut to whole hours, and to where there are readings."""
    structure = store.locked(structure.pk)
    if choice.healthy_until <= choice.healthy_from:
        raise FieldFault("healthy_until", "the period must end after it begins")
    if choice.healthy_until > timezone.now():
        raise FieldFault("healthy_until", "this time is in the future")
    rows = reading.listed(structure)
    if unknown := set(choice.omitted) - {row.name for row in rows}:
        raise FieldFault("omitted", f"it has no series named {listed(sorted(unknown))}")
    rows = [row for row in rows if row.name not in choice.omitted]
    if not (watched := [row for row in rows if row.quantity not in WEATHER]):
        raise FieldFault("omitted", "there is no series to watch, other than the weather")
    first, stop = reading.span(watched)
    start = max(versions.next_whole_hour(choice.healthy_from), start_of(first))
    end = start_of(min(hour_at(choice.healthy_until), stop))
    if end - start < timedelta(days=SHORTEST_BASELINE_DAYS):
        raise FieldFault(
            "healthy_until",
            f"the period must hold {SHORTEST_BASELINE_DAYS} days of readings, and they run from "
            f"{when(start_of(first), structure)} to {when(start_of(stop), structure)}",
        )
    if end - start > LONGEST_PERIOD:
        raise FieldFault("healthy_from", "the period may be five years long at most")
    if obstacle := obstacles.first_within(obstacles.of(structure), start, end):
        raise FieldFault("healthy_until", f"the period spans {obstacle.words}")
    if not (names := versions.series_to_learn(structure, start, end, choice.omitted)):
        raise FieldFault("healthy_until", f"no series has {FEWEST_READINGS} readings in the period")

    fields = {"healthy_from": start, "healthy_until": end, "series": names, "grows": choice.grows}
    latest = structure.baselines.filter(status=Baseline.Status.FITTING, chosen_by=user).first()
    if latest and all(getattr(latest, name) == value for name, value in fields.items()):
        return latest
    return versions.add(
        structure,
        Baseline.Origin.CHOSEN,
        choice.reason,
        chosen_by=user,
        omitted=sorted(set(choice.omitted)),
        **fields,
    )


@transaction.atomic
def review(alarm: Alarm, said: Review, user: User) -> None:
    """A second review replaces the first, which stays in the history."""
    structure = store.locked(alarm.structure_id)
    alarm.refresh_from_db()
    if (alarm.finding, alarm.note) == (said.finding, said.note):
        return
    if alarm.withdrawn_at:
        raise FieldFault("finding", "the data no longer shows this alarm")
    found, before = alarm.found, alarm.finding
    alarm.finding, alarm.note = said.finding, said.note
    alarm.reviewed_by, alarm.reviewed_at = user, timezone.now()
    for change in found.changes:
        seen = alarm.reviewed_sizes.get(change.name, 0.0)
        is_reversed = alarming.is_reversed(change, seen)
        sizes = (change.size,) if is_reversed else (seen, change.size)
        alarm.reviewed_sizes[change.name] = max(sizes, key=abs)
    alarm.save()
    log.entry(
        structure.agency_id,
        user,
        "alarm.reviewed",
        f"Reviewed the alarm in {listed(found.names)} of {when(alarm.started_at, structure)} as "
        f"{said.finding.label.lower()}: {said.note}",
        structure_id=structure.pk,
        target=alarm.pk,
        changes=log.differences({"finding": before}, {"finding": said.finding.value}),
    ).save()
    states.refresh(structure, user=user)
    asking.ask([structure.pk])  # it may have held up the baseline's growth
