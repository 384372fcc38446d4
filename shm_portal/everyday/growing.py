"""The versions that come by themselves: a longer one every few weeks, a new one after a repair.

Each function is called under the structure's lock, and says what it is waiting for.
"""

import numpy as np
from django.utils import timezone

from domain.hourly import WEATHER, hour_at, start_of
from domain.novelty import FEWEST_READINGS
from shm_portal.everyday import obstacles, versions
from shm_portal.everyday.planning import FOREVER, Plan
from shm_portal.monitoring.models import REPAIR_WORKS, Alarm, Baseline
from shm_portal.series import reading
from shm_portal.structures.models import Structure

STEP_DAYS = 28
STEP_HOURS = 24 * STEP_DAYS
MARGIN_HOURS = 24 * 28  # slow damage has this long to raise an alarm before it would be learnt
FULL_HOURS = 24 * 365


def grow(plan: Plan, present: Baseline, scored_stop_hour: int) -> str:
    full_hour = present.first_hour + FULL_HOURS
    if not present.grows or present.stop_hour >= full_hour:
        return ""
    alarms = Alarm.objects.filter(structure=present.structure_id, baseline__line=present.line)
    standing = list(alarms.filter(withdrawn_at=None).judged())
    changes = [(alarm, change) for alarm in standing for change in alarm.found.changes]
    # One whose series has stopped would stay open for ever.
    recent = start_of(scored_stop_hour - MARGIN_HOURS)
    blocking = [c for a, c in changes if a.marks or (a.is_open and a.last_at > recent)]
    obstacle = obstacles.first_within(plan.obstacles, present.healthy_from)
    stop_hour = min(
        full_hour,
        obstacle.hour if obstacle else FOREVER,
        min([scored_stop_hour, *(change.began_hour for change in blocking)]) - MARGIN_HOURS,
    )
    tried = max(v.stop_hour for v in plan.versions if v.line == present.line and not v.set_aside)
    if tried < stop_hour >= min(tried + STEP_HOURS, full_hour):
        skipped = [
            (change.name, change.began_hour, change.last_hour + 1 if change.ended else stop_hour)
            for _, change in changes
            if change.began_hour < stop_hour
        ]
        if not present.repair_id and present.learnt:  # what could not be judged may have changed
            unjudged = (each.name for each in present.learnt.series if each.left_out)
            root = next(v for v in plan.versions if v.number == present.line)
            skipped += [(name, root.stop_hour, stop_hour) for name in unjudged]
        reason = f"It adds the weeks that {present} scored without an alarm."
        until = start_of(stop_hour)
        versions.follow(
            present, Baseline.Origin.GROWN, reason, healthy_until=until, skipped=skipped
        )
    if obstacle:
        return f"The baseline is frozen at {obstacle.words}."
    return "The baseline does not grow while an alarm stands." if blocking else ""


def restart(structure: Structure, plan: Plan) -> str:
    """From the first readings after the last repair, if it was being watched before that."""
    repair = next((each for each in reversed(plan.obstacles) if each.repair_id), None)
    before = [v for v in plan.versions if repair and v.healthy_from < repair.at and v.sha256]
    if not repair or not before:
        return ""
    own = (None, repair.repair_id)
    since = [v for v in plan.versions if v.healthy_from >= repair.at and v.repair_id in own]
    if any(version.status != Baseline.Status.FAILED for version in since):
        return ""
    start, omitted = versions.next_whole_hour(repair.at + REPAIR_WORKS), before[-1].omitted
    obstacle = obstacles.first_within(plan.obstacles, repair.at)
    rows = [
        r for r in reading.listed(structure) if r.quantity not in WEATHER and r.name not in omitted
    ]
    limit = min(
        reading.span(rows)[1], hour_at(timezone.now()), obstacle.hour if obstacle else FOREVER
    )
    table = reading.table_of(rows, hour_at(start), limit)
    read = [table.first_hour + np.flatnonzero(np.isfinite(row)) for row in table.values]
    if enough := [hours for hours in read if len(hours) >= FEWEST_READINGS]:
        first_hour, stop_hour = min(
            ((int(h[0]), int(max(h[0] + STEP_HOURS, h[FEWEST_READINGS - 1] + 1))) for h in enough),
            key=lambda period: period[1],
        )
        stop_hour = max([stop_hour, *(failed.stop_hour + STEP_HOURS for failed in since)])
        if stop_hour <= limit and len(since) < FULL_HOURS // STEP_HOURS:
            start, end = start_of(first_hour), start_of(stop_hour)
            versions.add(
                structure,
                Baseline.Origin.RESTARTED,
                f"It holds the first weeks after {repair.words}.",
                repair_id=repair.repair_id,
                healthy_from=start,
                healthy_until=end,
                series=versions.series_to_learn(structure, start, end, omitted),
                omitted=omitted,
                grows=True,
            )
            return ""
    if obstacle:
        return f"Too little was read before {obstacle.words}. Choose a healthy period."
    return f"A baseline is fitted by itself once there are {STEP_DAYS} days of readings."
