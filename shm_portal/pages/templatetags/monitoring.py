"""What templates use to show slow series, baselines and alarms."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import template

from domain import novelty
from domain.errors import listed
from domain.hourly import HOUR, start_of
from shm_portal.display import slow, times
from shm_portal.monitoring import status
from shm_portal.monitoring.models import Alarm
from shm_portal.monitoring.status import Kind, Status
from shm_portal.structures.models import Structure

register = template.Library()

ANSWERS = {  # and the class whose colour each takes
    Kind.CHANGED: ("Yes", "severe"),
    Kind.ALARM: ("Possibly", "moderate"),
    Kind.UNCHANGED: ("No", "none"),
}

register.filter(status.when)
register.filter(start_of)
register.simple_tag(status.status, name="monitoring_status")


@register.filter
def answer(kind: Kind) -> dict[str, str]:
    return dict(zip(("word", "tone"), ANSWERS.get(kind, ("Not known", "unknown")), strict=True))


@register.filter
def day(moment: datetime, structure: Structure) -> str:
    return f"{times.in_zone(moment, times.zone_of(structure)):%Y-%m-%d}"


@register.filter
def last_day(end: datetime, structure: Structure) -> str:
    return day(end - HOUR, structure)


@register.filter
def size(value: float | None, series: Any) -> str:
    """In the unit of anything that has a quantity."""
    return slow.amount(value, series.quantity, written=getattr(series, "unit", ""))


@register.filter
def change_size(change: novelty.Change, now: Status) -> str:
    units = (each.series.unit for each in now.series if each.series.name == change.name)
    words = slow.amount(change.size, change.quantity, sign="+", written=next(units, ""))
    if change.quantity != "frequency" or not change.level:
        return words
    share = slow.amount(100 * change.size / change.level, "other", 2, "+", "%")
    return f"{words} ({share})"


@register.filter
def pattern_words(change: novelty.Change) -> str:
    return novelty.PATTERN_WORDS[change.pattern]


@register.filter
def followed_in(alarm: Alarm, others: Sequence[Alarm]) -> str:
    """The series whose alarms began while this one was fresh, so that it no longer stands alone."""
    own, later = (
        set(alarm.found.names),
        [o.found for o in others if o.started_at > alarm.started_at],
    )
    names = [name for found in later if own & set(found.alongside) for name in found.names]
    return listed(names) if names else ""


@register.filter
def test_figures(test: novelty.Stationarity) -> str:
    chance = "< 0.001" if test.p_value < 0.001 else f"= {test.p_value:.3f}"
    return f"Dickey-Fuller statistic {test.statistic:.2f}, p {chance}".replace(" -", " −")
