"""Which baseline scores which hours.

A line of versions begins when an engineer chooses a period, or after a repair. It scores from its
healthy period until a later line's begins, or until the next repair. The plan is worked out anew
from the repairs, earthquakes and data as they now stand, so none of them needs undoing.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from domain.hourly import start_of
from shm_portal.everyday import obstacles, versions
from shm_portal.everyday.obstacles import Obstacle
from shm_portal.monitoring import weights
from shm_portal.monitoring.models import Baseline
from shm_portal.structures.models import Structure

FOREVER = 2**31 - 1


class Span(NamedTuple):
    first_hour: int
    stop_hour: int
    baseline: Baseline
    is_healthy: bool


@dataclass(frozen=True)
class Plan:
    spans: list[Span]  # in order of time
    versions: list[Baseline]  # the earliest first
    obstacles: list[Obstacle]

    @property
    def in_force(self) -> Baseline | None:
        last = self.spans[-1] if self.spans else None
        return last.baseline if last and last.stop_hour == FOREVER else None

    def judge_of(self, hour: int) -> Baseline | None:
        within = (span for span in self.spans if span.first_hour <= hour < span.stop_hour)
        return next((span.baseline for span in within if not span.is_healthy), None)


def check_data(structure: Structure, changed_hour: int | None) -> None:
    """Notes which versions learnt from readings that are now different. It needs no lock."""
    for version in structure.baselines.exclude(status=Baseline.Status.FITTING).defer("report"):
        is_touched = changed_hour is not None and changed_hour < version.stop_hour
        if is_touched or version.is_outdated is None:
            differs = weights.digest(weights.healthy_readings(version)) != version.data_sha256
            differs |= not set(versions.series_of_line(version)) <= set(version.series)
            Baseline.objects.filter(pk=version.pk).update(is_outdated=differs)


def arrange(structure: Structure) -> Plan:
    """Asks for the fits that a correction or a late obstacle calls for. Call under the lock."""
    found = obstacles.of(structure)
    repairs = [obstacle for obstacle in found if obstacle.repair_id]
    every = list(structure.baselines.defer("report").order_by("number"))
    lines = defaultdict(list)
    for version in every:
        lines[version.line].append(version)

    spans: list[Span] = []
    taken_from: dict[Obstacle | None, int] = {}  # by a later line, before that repair
    for line in reversed(lines.values()):
        root = line[0]
        obstacle = obstacles.first_within(found, root.healthy_from)
        is_void = root.repair_id not in (None, *(repair.repair_id for repair in repairs))
        for version in line:
            _set_aside(
                version, "Its repair was voided." if is_void else _bar(version, root, obstacle)
            )
        repair = obstacles.first_within(repairs, root.healthy_from)
        stop_hour = taken_from.get(repair, repair.hour if repair else FOREVER)
        if _is_fitted(root) and not is_void and root.first_hour < stop_hour:
            spans += _spans(_usable(line, obstacle), stop_hour)
            if not _has_failed(line):
                taken_from[repair] = root.first_hour
    return Plan(sorted(spans, key=lambda span: span.first_hour), every, found)


def _is_fitted(version: Baseline) -> bool:
    return version.status == Baseline.Status.READY and version.is_outdated is not None


def _has_failed(line: list[Baseline]) -> bool:
    """As when an earthquake cuts it too short. The line before it then scores on."""
    return {v.status for v in line if not v.set_aside} == {Baseline.Status.FAILED}


def _bar(version: Baseline, root: Baseline, obstacle: Obstacle | None) -> str:
    if obstacle and obstacle.at < version.healthy_until:
        return f"Its period spans {obstacle.words}."
    if version.stop_hour < min(root.stop_hour, obstacle.hour if obstacle else FOREVER):
        return "What cut its period short no longer counts."
    return "Readings in its period have changed since." if version.is_outdated else ""


def _set_aside(version: Baseline, why: str) -> None:
    if version.set_aside != why:
        version.set_aside = why
        Baseline.objects.filter(pk=version.pk).update(set_aside=why)


def _usable(line: list[Baseline], obstacle: Obstacle | None) -> list[Baseline]:
    """While a shorter one is left, it scores again and the line grows anew from there."""
    standing = [version for version in line if not version.set_aside]
    if usable := [version for version in standing if _is_fitted(version)]:
        return sorted(usable, key=lambda version: version.stop_hour)
    root, limit = line[0], obstacle.hour if obstacle else FOREVER
    within = [v for v in line if _is_fitted(v) and root.stop_hour <= v.stop_hour <= limit]
    longest = max(within, key=lambda v: (v.stop_hour, v.grown_readings), default=root)
    if _has_unjudged_readings(longest):
        longest = root
    stop_hour = min(longest.stop_hour, limit)
    if any(version.stop_hour == stop_hour for version in standing):  # being fitted, or it failed
        return []
    if obstacle and not within:
        reason = f"It ends at {obstacle.words}."
        versions.follow(root, Baseline.Origin.SHORTENED, reason, healthy_until=start_of(stop_hour))
    else:
        reason = f"Readings that {longest} learnt from were added, corrected or withdrawn."
        versions.follow(longest, Baseline.Origin.CORRECTED, reason)
    return []


def _has_unjudged_readings(version: Baseline) -> bool:
    """Late ones in the weeks that it grew by. Fitting it again would learn any change in them."""
    table = weights.healthy_readings(version, versions.series_of_line(version))
    return versions.count_grown(version, table) > version.grown_readings


def _spans(usable: list[Baseline], stop_hour: int) -> list[Span]:
    """Each takes over where its healthy period ends, so those before it judged what it learnt."""
    if not usable:
        return []
    ends = [min(version.stop_hour, stop_hour) for version in usable] + [stop_hour]
    spans = [Span(usable[0].first_hour, ends[0], usable[0], True)]
    spans += [Span(ends[at], ends[at + 1], version, False) for at, version in enumerate(usable)]
    return [span for span in spans if span.first_hour < span.stop_hour]
