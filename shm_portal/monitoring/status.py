"""The one answer to "has anything changed?", for the page and the API alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import Q
from django.utils import timezone

from domain.errors import listed
from domain.hourly import HOUR, WEATHER, start_of
from shm_portal.display.times import in_zone, zone_of, zone_words
from shm_portal.jobs.models import Job
from shm_portal.monitoring import caveats, reading
from shm_portal.monitoring.models import Alarm, Baseline, Finding, Stretch, Watch
from shm_portal.series import asking
from shm_portal.series import reading as series_reading
from shm_portal.series.models import Series
from shm_portal.structures.models import Structure

STALE_AFTER = timedelta(days=2)
MISSED_READINGS = 3  # or after so many, of a series that is seldom read
LOST = "This mode is no longer found, though others are."


class Kind(StrEnum):
    NO_SERIES = "no_series"
    NO_BASELINE = "no_baseline"
    FITTING = "fitting"  # or scoring what went before
    LEARNING = "learning"  # after a repair
    FAILED = "failed"
    WAITING = "waiting"  # for a first reading after the healthy period
    STALE = "stale"
    UNCHANGED = "unchanged"
    ALARM = "alarm"  # which has not lasted yet
    CHANGED = "changed"


class Standing(StrEnum):
    WEATHER = "weather"
    NOT_WATCHED = "not_watched"
    WAITING = "waiting"
    STALE = "stale"
    UNCHANGED = "unchanged"
    EXPLAINED = "explained"  # beyond its limit, by a sensor's fault or by weather or use
    ALARMED = "alarmed"


@dataclass(frozen=True)
class SeriesStatus:
    series: Series
    standing: Standing
    why: str = ""  # it is not watched
    scored_until: datetime | None = None


@dataclass(frozen=True)
class Status:
    kind: Kind
    words: str
    notes: tuple[str, ...]  # what the answer does not cover
    scored_until: datetime | None  # the latest of any series
    is_updating: bool  # a job is waiting or running
    baseline: Baseline | None  # in force
    fitting: Baseline | None
    series: tuple[SeriesStatus, ...]
    alarms: tuple[Alarm, ...]  # open, or behind the mark; the latest first


def status(structure: Structure) -> Status:
    """In a fixed number of queries."""
    watches = Watch.objects.select_related("baseline__chosen_by")
    watch = watches.filter(pk=structure.pk).first() or Watch()
    latest = reading.baselines(structure).defer("report").first()
    repairs = structure.repairs.filter(voided_at=None).order_by("repaired_at")
    repaired_at = repairs.values_list("repaired_at", flat=True).last()
    baseline = watch.baseline
    if baseline and repaired_at and repaired_at > baseline.healthy_from:
        baseline = None  # before the job has caught up with it
    stretches = Stretch.objects.filter(structure=structure).order_by("first_hour")
    last = stretches.only("last_hours", "outside_hour").last() if baseline else None
    live = reading.alarms(structure.agency_id).filter(structure=structure, withdrawn_at=None)
    is_unseen = Q(is_past=True, finding="", lasted_at__isnull=False)
    is_wanted = Q(marks=True) | Q(course=Alarm.Course.OPEN) | is_unseen
    wanted = live.filter(is_wanted & Q(is_repaired=False))
    alarms = tuple(alarm for alarm in wanted if alarm.marks or alarm.is_open)
    series = _of_series(structure, baseline, last.last_hours if last else {}, alarms)
    scored_until = max((each.scored_until for each in series if each.scored_until), default=None)
    fitting = latest if latest and latest.status == Baseline.Status.FITTING else None

    failure = ""
    if latest and latest.status == Baseline.Status.FAILED and not latest.set_aside:
        failure = f"Baseline {latest.number} could not be fitted: {latest.message}."
    if watch.fault:
        kind, words = Kind.FAILED, watch.fault
    elif baseline and watch.unsettled_hour is None:
        kind, words = _of_scores(structure, series, scored_until)
    elif not any(each.standing != Standing.WEATHER for each in series):
        kind, words = Kind.NO_SERIES, "It has no strain, crack, tilt or frequency series yet."
    elif baseline:
        kind, words = Kind.FITTING, "Its readings are being scored."
    elif fitting or (
        latest and latest.status == latest.Status.READY and latest.is_outdated is None
    ):
        kind, words = Kind.FITTING, "A baseline is being fitted. Nothing is judged until then."
    elif latest and repaired_at and repaired_at > latest.healthy_from:
        since = when(repaired_at, structure)
        kind, words = Kind.LEARNING, f"Learning since the repair of {since}. Nothing is judged yet."
    elif failure:
        kind, words = Kind.FAILED, failure
    else:
        kind, words = Kind.NO_BASELINE, "Nothing is judged until a healthy period is chosen."

    notes = [
        failure if failure != words else "",
        watch.note,
        *(_gaps(series, kind) if baseline else ()),
        *caveats.of_past([alarm for alarm in wanted if alarm not in alarms]),
        *caveats.of_records(structure),
    ]
    if baseline and baseline.learnt:
        notes += caveats.of_weather(baseline.learnt, [each.series for each in series])
    outside_at = last and last.outside_hour is not None and start_of(last.outside_hour)
    if outside_at and scored_until and scored_until - outside_at <= STALE_AFTER:
        notes.append("In the last days scored, the weather was outside the baseline's range.")
    if alarmed := _of_alarms(structure, alarms):
        if kind not in (Kind.UNCHANGED, Kind.WAITING):
            notes.insert(0, words)
        kind, words = alarmed
    in_hand = (Job.Status.QUEUED, Job.Status.RUNNING)
    jobs = Job.objects.filter(kind=asking.KIND, key=str(structure.pk), status__in=in_hand)
    return Status(
        kind=kind,
        words=words,
        notes=tuple(filter(None, notes)),
        scored_until=scored_until,
        is_updating=bool(fitting) or jobs.exists(),
        baseline=baseline,
        fitting=fitting,
        series=series,
        alarms=alarms,
    )


def when(moment: datetime, structure: Structure) -> str:
    local = in_zone(moment, zone_of(structure))
    return f"{local:%Y-%m-%d %H:%M}\N{NO-BREAK SPACE}{zone_words(local)}"


def _of_alarms(structure: Structure, alarms: Sequence[Alarm]) -> tuple[Kind, str] | None:
    marking = [alarm for alarm in alarms if alarm.marks]
    if not (chosen := marking or [alarm for alarm in alarms if not alarm.finding]):
        return None
    names = list(dict.fromkeys(name for alarm in reversed(chosen) for name in alarm.found.names))
    what = chosen[0].found.words
    if len(names) > len(chosen[0].found.names):  # so no one alarm's "one sensor alone" holds
        what = f"{listed(names)} changed, in {len(chosen)} alarms."
    since = when(chosen[-1].started_at, structure)
    if marking:
        return Kind.CHANGED, f"Since {since}: {what}"
    return Kind.ALARM, f"An alarm since {since} has not lasted a day: {what}"


def _of_scores(
    structure: Structure, series: Sequence[SeriesStatus], scored_until: datetime | None
) -> tuple[Kind, str]:
    standings = [each.standing for each in series]
    until = when(scored_until, structure) if scored_until else "the healthy period"
    if count := standings.count(Standing.UNCHANGED):
        every = len(standings) - standings.count(Standing.WEATHER)
        some = f"{count} of {every}" if count < every else str(count)
        return Kind.UNCHANGED, f"No change in {some} series, up to {until}."
    if Standing.WAITING in standings:
        return Kind.WAITING, "No reading has been scored since the healthy period."
    is_recent = scored_until and timezone.now() - scored_until <= STALE_AFTER
    if Standing.STALE in standings and not is_recent:
        return Kind.STALE, f"Nothing is known of the present: no series is scored after {until}."
    if Standing.ALARMED in standings:
        return Kind.ALARM, f"Scored up to {until}."
    return Kind.STALE, "Nothing is known of the present: each series is stale, faulty or unwatched."


def _gaps(series: Sequence[SeriesStatus], kind: Kind) -> list[str]:
    phrases = {
        Standing.EXPLAINED: "Beyond the limit, as reviewed",
        Standing.STALE: "Not scored lately",
        Standing.WAITING: "Not scored yet",
        Standing.NOT_WATCHED: "Not watched",
    }
    lost = [each.series.name for each in series if each.why == LOST]
    doubts = [f"No longer found, which damage too can cause: {listed(lost)}."] if lost else []
    series = [each for each in series if each.why != LOST]
    return doubts + [
        f"{phrase}: {listed(names)}."
        for standing, phrase in phrases.items()
        if (names := [each.series.name for each in series if each.standing == standing])
        and standing.value != kind.value  # which the answer itself says
    ]


def _of_series(
    structure: Structure,
    baseline: Baseline | None,
    last_hours: dict[str, int],
    alarms: Sequence[Alarm],
) -> tuple[SeriesStatus, ...]:
    now = timezone.now()
    retired = structure.channels.filter(settings__retired_on__lte=now.date().isoformat())
    gone = set(retired.values_list("name", flat=True))
    lost = set(structure.tracks.filter(is_lost=True).values_list("name", flat=True))
    reports = (
        {each.name: each for each in baseline.learnt.series} if baseline and baseline.learnt else {}
    )
    alarmed = {
        change.name: Standing.EXPLAINED if _is_explained(alarm) else Standing.ALARMED
        for alarm in sorted(alarms, key=lambda alarm: not _is_explained(alarm))
        for change in alarm.found.changes
        if alarm.marks or not change.ended
    }

    def of(row: Series) -> SeriesStatus:
        until = start_of(last_hours[row.name] + 1) if row.name in last_hours else None
        if row.quantity in WEATHER:
            return SeriesStatus(row, Standing.WEATHER)
        if alarmed.get(row.name) == Standing.ALARMED:
            return SeriesStatus(row, Standing.ALARMED, "", until)
        report = reports.get(row.name)
        if not baseline:
            why = "No baseline is in force."
        elif row.name in gone:
            why = "Its channel is retired."
        elif row.name in baseline.omitted:
            why = "It was left out of the baseline."
        elif row.name in lost:
            why = LOST
        elif not report:
            why = "It is new since the healthy period. Choose one that it has readings in."
        elif report.left_out:
            why = f"It has {report.left_out}."
        else:
            interval = HOUR * (baseline.stop_hour - baseline.first_hour) / report.readings
            standing = alarmed.get(row.name, Standing.UNCHANGED if until else Standing.WAITING)
            if now - (until or baseline.healthy_until) > max(
                STALE_AFTER, MISSED_READINGS * interval
            ):
                standing = Standing.STALE
            return SeriesStatus(row, standing, "", until)
        return SeriesStatus(row, Standing.NOT_WATCHED, why)

    return tuple(map(of, series_reading.listed(structure)))


def _is_explained(alarm: Alarm) -> bool:
    return alarm.finding in (Finding.SENSOR_FAULT, Finding.WEATHER_OR_USE)
