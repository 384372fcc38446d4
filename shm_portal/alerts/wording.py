"""What an alert is called, in every page and message."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, cast

from django.conf import settings
from django.db.models import Count, QuerySet
from django.urls import reverse

from domain.notices import Kind, grade_of
from domain.state import Basis, Urgency
from shm_portal.alerts.models import Alert

KIND_WORDS = {
    Kind.RISE: "A rise in class",
    Kind.SHAKEN: "Strong shaking of a damaged or inspected structure",
    Kind.UNASSESSED: "A failed or unknown assessment",
    Kind.SILENT: "A silent station",
    Kind.CHANGED: "A lasting change that the weather does not explain",
    Kind.LOWERED: "A lowered class",
    Kind.CONFIRMED: "Provisional damage, confirmed",
}
DRILL = "DRILL"


def title(alert: Alert) -> str:
    damage_class, foretold = alert.damage_class, alert.provisional_class
    damage = f"{damage_class.capitalize()} damage"
    match alert.kind, alert.basis:
        case Kind.RISE, Basis.PROVISIONAL:
            return f"Provisional {damage_class} damage"
        case Kind.CONFIRMED, _ if damage_class == foretold:
            return f"{damage} confirmed"
        case Kind.CONFIRMED, _:
            return f"{damage}, lowered from provisional {foretold}"
        case Kind.RISE, _ if foretold:
            return f"{damage}, raised from provisional {foretold}"
        case Kind.LOWERED, Basis.PROVISIONAL if grade_of(damage_class):
            return f"Lowered from {alert.class_before} to provisional {damage_class}"
        case Kind.LOWERED, _ if foretold:
            return f"Provisional {foretold} damage withdrawn, now {damage_class}"
        case Kind.RISE, Basis.INSPECTION:
            return f"{damage} found on inspection"
        case Kind.RISE, _:
            return damage
        case Kind.LOWERED, _:
            return f"Lowered from {alert.class_before} to {damage_class}"
        case Kind.SHAKEN, _ if grade_of(damage_class):
            return f"Shaken again with {damage_class} damage"
        case Kind.SHAKEN, _:
            return "Shaken since inspection"
        case Kind.CHANGED, _:
            return "Change detected"
        case _, Basis.FREQUENCY:
            return "Frequency stays down"
        case _, Basis.STUCK:
            return "Record not assessed"
        case _, Basis.OVERDUE:
            return "Station silent"
        case _, Basis.UNRECORDED:
            return "Shaking not recorded"
    return "Signal lost in shaking" if alert.urgency == Urgency.SIGNAL_LOST else "Damage unknown"


def headline(alert: Alert) -> str:
    return f"{f'{DRILL}: ' * alert.is_drill}{title(alert)}: {alert.structure.name}"


def tally(alerts: QuerySet[Alert]) -> list[str]:
    """Worst first. One that has ended is not counted as damage."""
    classes = ("damage_class", "class_before", "provisional_class")
    alike = alerts.values("kind", "basis", "urgency", *classes)
    alike = alike.annotate(count=Count("pk"), ended=Count("ended_at")).order_by("urgency", "kind")
    counts: Counter[str] = Counter()
    ended = 0
    for facts in cast(Iterable[dict[str, Any]], alike):
        count, over = facts.pop("count"), facts.pop("ended")
        counts[title(Alert(**facts)).lower()] += count - over
        ended += over
    counts["ended since"] = ended
    return [f"{words}: {count:,}" for words, count in counts.items() if count]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def alarm_link(own_url: str, alert: Alert) -> str | None:
    if not alert.alarm_id:
        return None
    return f"{link(own_url, 'monitoring', alert.structure.slug)}#alarm-{alert.alarm_id}"


def link(own_url: str, route: str, *arguments: object) -> str:
    """`own_url` is where the server listens, which serves if it has no public address."""
    return (settings.PUBLIC_URL.geturl() or own_url).rstrip("/") + reverse(route, args=arguments)
