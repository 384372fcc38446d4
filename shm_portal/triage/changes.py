"""What everyday monitoring adds to a state: the "changed" mark, and frequencies that stay down."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from domain import novelty
from domain.damage import DamageClass
from domain.departures import Departure
from domain.hourly import HOUR
from domain.state import Basis, Outcome
from shm_portal.assessments.models import LastingChange
from shm_portal.display import slow, units
from shm_portal.display.quantities import percent
from shm_portal.display.times import in_zone, zone_of, zone_words
from shm_portal.monitoring import reading
from shm_portal.monitoring.models import Alarm
from shm_portal.series.models import Series
from shm_portal.structures.models import Structure
from shm_portal.triage.exposures import Showing

NAMED_SERIES = 4


def departures(structures: Sequence[Structure]) -> dict[int, list[Departure]]:
    by_id = {structure.pk: structure for structure in structures}
    if not Alarm.objects.filter(structure__in=by_id).exists():  # far quicker, and usually so
        return {}
    found = defaultdict(list)
    others = Series.objects.filter(structure__in=by_id, quantity="other")
    written = {(row.structure_id, row.name): row.unit for row in others}
    for alarm in reading.marking(list(by_id)):
        result = alarm.found
        with units.shown_in(units.System.SI):  # it is stored, whoever's request this is
            reason = _reason(alarm, result, zone_of(by_id[alarm.structure_id]), written)
        found[alarm.structure_id].append(
            Departure(
                alarm_id=alarm.pk,
                series=result.names,
                since=alarm.started_at,
                until=alarm.last_at,
                is_over=alarm.course == Alarm.Course.ENDED,
                is_renewal=alarm.renews_id is not None,
                is_reviewed=bool(alarm.finding),
                reason=reason,
                peak_ratio=max(abs(change.peak_ratio) for change in result.changes),
            )
        )
    return found


def softenings(shown: Sequence[Showing]) -> Iterator[tuple[int, Outcome]]:
    """Found by time, so that assessing a record again leaves no green moment."""
    rows = LastingChange.objects.filter(
        structure__in={showing.structure_id for showing in shown}, counts_at__isnull=False
    )
    for row in rows:
        shocks = [
            showing.outcome
            for showing in shown
            if showing.structure_id == row.structure_id
            and (began_at := showing.began_at)
            and row.first_shock <= began_at < row.last_shock + HOUR
        ]
        if shocks:
            first = min(shocks, key=lambda shock: (shock.happened_at, shock.assessment_id))
            outcome = Outcome(
                DamageClass.UNKNOWN,
                row.reason,
                basis=Basis.FREQUENCY,
                shaking_m_s2=max(shock.shaking_m_s2 for shock in shocks),
                happened_at=first.happened_at,
                counts_at=row.counts_at,
                record_id=first.record_id,
                assessment_id=first.assessment_id,
                earthquake_id=first.earthquake_id,
            )
            yield row.structure_id, outcome


def _reason(
    alarm: Alarm, result: novelty.Alarm, zone_name: str, written: Mapping[tuple[int, str], str]
) -> str:
    start, end = (in_zone(at, zone_name) for at in (alarm.started_at, alarm.last_at))
    since = f"{start:%Y-%m-%d %H:%M}\N{NO-BREAK SPACE}{zone_words(start)}"
    span = f"Since {since}, last seen on {end:%Y-%m-%d}"
    if alarm.course == Alarm.Course.ENDED:
        span = f"From {since} until {end:%Y-%m-%d}"
    changes = sorted(result.changes, key=lambda change: -abs(change.peak_ratio))
    sizes = [
        _size(change, written.get((alarm.structure_id, change.name), ""))
        for change in changes[:NAMED_SERIES]
    ]
    sizes += [f"{len(changes) - NAMED_SERIES} more"] * (len(changes) > NAMED_SERIES)
    sentences = [f"Not explained by the weather: {', '.join(sizes)}. {span}."]
    sentences.append(result.cause_words)
    sentences += ["An engineer found the change real."] * bool(alarm.finding)
    return " ".join(sentences)


def _size(change: novelty.Change, written: str) -> str:
    if change.pattern in ("stuck", "spikes"):
        return f"{change.name} {novelty.PATTERN_WORDS[change.pattern]}"
    amount = slow.amount(change.size, change.quantity, digits=2, sign="+", written=written)
    size = f"{change.name} {amount}"
    is_share = change.quantity == "frequency" and change.level
    return f"{size} ({percent(abs(change.size / change.level))})" if is_share else size
