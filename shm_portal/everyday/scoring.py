"""Scoring what is new or has changed, a year at most in a turn."""

from collections.abc import Callable, Iterator
from itertools import groupby, pairwise, takewhile

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from domain.hourly import hour_at
from inference.novelty import scoring
from inference.novelty.model import MEMORY_HOURS
from shm_portal.everyday import alarming, growing, planning
from shm_portal.everyday.planning import Plan, Span
from shm_portal.monitoring import stretches, weights
from shm_portal.monitoring.models import Stretch, Watch
from shm_portal.series import reading
from shm_portal.structures import store
from shm_portal.structures.models import Structure

TURN_STRETCHES = 12

Scored = tuple[Span, scoring.Scores, scoring.State]


def catch_up(structure: Structure, confirm: Callable[[], None] = lambda: None) -> bool:
    """Gives whether more is left. Alarms and the state wait until none is."""
    if (
        not (watch := Watch.objects.filter(pk=structure.pk).first())
        or not structure.baselines.exists()
    ):
        return False
    revision, changed_hour = reading.changed_since(structure, watch.revision)
    planning.check_data(structure, changed_hour)
    with transaction.atomic():
        store.locked(structure.pk)
        confirm()
        plan = planning.arrange(structure)

    # The present hour is still filling, and a later one has a wrong clock.
    stop_hour = min(reading.span(reading.listed(structure))[1], hour_at(timezone.now()))
    wanted = list(_cut(plan, stop_hour))
    stored = Stretch.objects.filter(structure=structure).order_by("first_hour")
    kept = _count_sound(wanted, stored, changed_hour)
    last = stored[kept - 1] if kept else None
    from_hour = last.stop_hour if last else min(v.first_hour for v in plan.versions)
    turn = list(_scored(structure, wanted[kept : kept + TURN_STRETCHES], last))
    is_more_left = len(wanted) > kept + len(turn)

    with transaction.atomic():
        structure = store.locked(structure.pk)
        confirm()
        stretches.drop(structure.pk, from_hour)
        for span, scores, state in turn:
            before = last.last_hours if last else {}
            last = stretches.write(
                span.baseline, scores, state.model_dump_json(), span.is_healthy, before
            )
        hours = (from_hour, changed_hour, watch.unsettled_hour)
        from_hour = min(hour for hour in hours if hour is not None)
        note = "" if is_more_left else _conclude(structure, plan, from_hour, last)
        Watch.objects.filter(pk=structure.pk).update(
            baseline=plan.in_force,
            revision=revision,
            note=note,
            unsettled_hour=from_hour if is_more_left else None,
        )
    return is_more_left


def _cut(plan: Plan, stop_hour: int) -> Iterator[Span]:
    for span in plan.spans:
        first, stop = span.first_hour, min(span.stop_hour, stop_hour)
        inner = range(first - first % stretches.HOURS + stretches.HOURS, stop, stretches.HOURS)
        for low, high in pairwise((first, *inner, stop) if first < stop else ()):
            yield span._replace(first_hour=low, stop_hour=high)


def _count_sound(wanted: list[Span], stored: QuerySet[Stretch], changed_hour: int | None) -> int:
    """How many of the first stretches are stored as the plan has them, from unchanged data."""
    rows = stored.values_list("first_hour", "stop_hour", "baseline", "is_healthy")
    if changed_hour is not None:
        rows = rows.filter(stop_hour__lte=changed_hour)
    keys = ((s.first_hour, s.stop_hour, s.baseline.pk, s.is_healthy) for s in wanted)
    return sum(takewhile(bool, (key == row for key, row in zip(keys, rows, strict=False))))


def _scored(structure: Structure, spans: list[Span], last: Stretch | None) -> Iterator[Scored]:
    """A model's state carries on from one stretch to the next of the same span."""
    owner = (last.baseline_id, last.is_healthy) if last else None
    state = scoring.State.model_validate_json(last.state) if last else None
    for key, group in groupby(spans, lambda span: (span.baseline.pk, span.is_healthy)):
        run = list(group)
        baseline, first_hour = run[0].baseline, run[0].first_hour
        model = weights.load(baseline)
        table = reading.table(
            structure, first_hour - MEMORY_HOURS, run[-1].stop_hour, baseline.series
        )
        if state is None or key != owner:
            state = scoring.start(model, table, first_hour)
        for span in run:
            scores, state = scoring.score(
                model, table.between(span.first_hour, span.stop_hour), state
            )
            yield span, scores, state


def _conclude(structure: Structure, plan: Plan, from_hour: int, last: Stretch | None) -> str:
    alarming.settle(structure, plan, from_hour)
    if not plan.in_force:
        return growing.restart(structure, plan)
    scored_hours = last.last_hours.values() if last else ()
    return growing.grow(plan, plan.in_force, max(scored_hours, default=plan.in_force.stop_hour) + 1)
