"""Alerts in the Common Alerting Protocol 1.2, and an Atom feed of them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.utils import timezone
from lxml import etree
from lxml.builder import ElementMaker

from domain.notices import Kind, grade_of
from domain.state import Basis
from shm_portal.agencies.models import Agency
from shm_portal.alerts import wording
from shm_portal.alerts.models import Alert

CAP_TYPE = "application/cap+xml"
ATOM_TYPE = "application/atom+xml"
LONGEST_HEADLINE = 160  # the standard's advice
_SEVERITIES = {"severe": "Severe", "moderate": "Moderate", "minor": "Minor"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _add_text(element: Any, text: str) -> None:
    element.text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def _maker(namespace: str) -> Any:
    return ElementMaker({str: _add_text}, namespace, {None: namespace})


_cap = _maker("urn:oasis:names:tc:emergency:cap:1.2")
_atom = _maker("http://www.w3.org/2005/Atom")


def message(agency: Agency, alert: Alert, own_url: str) -> bytes:
    return _document(_alert(agency, alert, own_url))


def feed(agency: Agency, alerts: Sequence[Alert], own_url: str, links: dict[str, str]) -> bytes:
    """`links` are by relation. Prefetch each alert's `corrects`."""
    updated = max((alert.published_at for alert in alerts), default=timezone.now())
    return _document(
        _atom.feed(
            _atom.id(wording.link(own_url, "api:alert-feed") + f"#agency-{agency.pk}"),
            _atom.title(f"Alerts of {agency}"),
            _atom.updated(_time(updated, "+00:00")),
            _atom.author(_atom.name(agency.name)),
            *(_atom.link(rel=relation, href=address) for relation, address in links.items()),
            *(_entry(agency, alert, own_url) for alert in alerts),
        )
    )


def _entry(agency: Agency, alert: Alert, own_url: str) -> Any:
    return _atom.entry(
        _atom.id(alert.pk.urn),
        _atom.title(wording.headline(alert)),
        _atom.updated(_time(alert.published_at, "+00:00")),
        _atom.summary(alert.reason),
        _atom.link(type=CAP_TYPE, href=wording.link(own_url, "api:alert-cap", alert.pk)),
        _atom.content(_alert(agency, alert, own_url), type=CAP_TYPE),
    )


def _alert(agency: Agency, alert: Alert, own_url: str) -> Any:
    sender = f"agency-{agency.pk}@{settings.PUBLIC_URL.hostname or 'localhost'}"
    message_type, optional = "Alert", []
    if alert.is_drill:
        optional.append(_cap.note(f"Drill {alert.earthquake_id}: the earthquake is simulated."))
    if alert.kind == Kind.LOWERED or alert.provisional_class:
        message_type = "Update" if grade_of(alert.damage_class) else "Cancel"
        earlier = (f"{sender},{old.pk},{_time(old.raised_at)}" for old in alert.corrects.all())
        optional.append(_cap.references(" ".join(earlier)))
    if alert.earthquake_id:
        optional.append(_cap.incidents(str(alert.earthquake_id)))
    return _cap.alert(
        _cap.identifier(str(alert.pk)),
        _cap.sender(sender),
        _cap.sent(_time(alert.raised_at)),
        _cap.status("Exercise" if alert.is_drill else "Actual"),
        _cap.msgType(message_type),
        _cap.scope("Restricted"),
        _cap.restriction(f"For {agency} and those with whom it shares its alerts."),
        *optional,
        _info(agency, alert, own_url),
    )


def _info(agency: Agency, alert: Alert, own_url: str) -> Any:
    structure, is_lowered = alert.structure, alert.kind == Kind.LOWERED
    is_of_data = alert.kind in (Kind.UNASSESSED, Kind.SILENT)
    is_change = alert.kind == Kind.CHANGED
    certainty = "Observed" if alert.basis in (Basis.INSPECTION, Basis.REPAIR) else "Likely"
    certainty = "Possible" if alert.is_provisional or is_change else certainty
    urgency = "Expected" if is_change else "Immediate"
    severity = "Unknown" if is_of_data or is_change else _SEVERITIES.get(alert.damage_class)
    place = []
    if structure.latitude is not None and structure.longitude is not None:
        place.append(_cap.circle(f"{structure.latitude:.6f},{structure.longitude:.6f} 0"))
    parameters = {
        "kind": alert.kind,
        "structure": structure.slug,
        "damage_class": alert.damage_class,
        "provisional": str(alert.is_provisional).lower(),
    }
    return _cap.info(
        _cap.language("en"),
        _cap.category("Infra"),
        _cap.event(wording.title(alert)),
        _cap.responseType("Monitor" if is_lowered else "Assess"),
        _cap.urgency(urgency if alert.wakes and not is_lowered else "Past"),
        _cap.severity(severity or "Unknown"),
        _cap.certainty("Unknown" if is_of_data else certainty),
        *([] if alert.is_undated else [_cap.onset(_time(alert.happened_at))]),
        _cap.senderName(agency.name),
        _cap.headline(wording.headline(alert)[:LONGEST_HEADLINE]),
        _cap.description(alert.reason),
        _cap.web(wording.alarm_link(own_url, alert) or wording.link(own_url, "alert", alert.pk)),
        *(
            _cap.parameter(_cap.valueName(name), _cap.value(said))
            for name, said in parameters.items()
        ),
        _cap.area(_cap.areaDesc(structure.name), *place),
    )


def _time(moment: datetime, utc: str = "-00:00") -> str:
    """CAP has no `Z` and no fraction of a second, and writes UTC as -00:00."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + utc


def _document(root: Any) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True)
