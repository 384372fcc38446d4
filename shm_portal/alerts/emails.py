"""A delivery as an email, in plain text that a pager gateway can read too."""

from collections.abc import Iterator, Sequence
from email.utils import parseaddr
from functools import partial
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.utils.encoding import punycode

from shm_portal.alerts import queries, wording
from shm_portal.alerts.models import Alert, Delivery
from shm_portal.alerts.sending import Result, Send
from shm_portal.display.quantities import worded
from shm_portal.display.times import local_time, zone_of

LISTED_ALERTS = 300  # about 100 kB, past which mail programs cut a message short
_FOR_PAGERS = {"\N{NO-BREAK SPACE}": " ", "−": "-", "µε": "microstrain"}  # they have only ASCII


def prepare(delivery: Delivery, address: str, own_url: str) -> Send:
    alerts = queries.carried_by(delivery, LISTED_ALERTS)
    tally = wording.tally(Alert.objects.filter(parcels__delivery=delivery))
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    headers = {"Message-ID": f"<{delivery.pk}@{domain}>", "Auto-Submitted": "auto-generated"}
    # A name must neither end the header, nor be decoded as an encoded word.
    subject = " ".join(_subject(delivery, alerts, tally).split()).replace("=?", "= ?")
    body = "\n\n".join(_paragraphs(delivery, alerts, tally, own_url)) + "\n"
    for sign, plain in _FOR_PAGERS.items():
        body = body.replace(sign, plain)
    return partial(_send, EmailMessage(subject, body, to=[address], headers=headers))


def _send(message: EmailMessage) -> Result:
    try:
        message.send()
    except SMTPRecipientsRefused as error:
        [(code, answer)] = error.recipients.values()
        return Result(False, f"{code} {answer.decode(errors='replace')}", is_final=code >= 500)
    return Result(True, "The mail server took it.")


def _subject(delivery: Delivery, alerts: Sequence[Alert], tally: Sequence[str]) -> str:
    if not alerts:
        return "Test of alerts from SHM Portal"
    marks = f"{wording.DRILL}: " * delivery.is_drill + "Escalated: " * delivery.is_escalation
    if len(alerts) > 1:
        return f"{marks}{delivery.alert_count:,} alerts ({', '.join(tally[:3])})"
    [alert] = alerts
    ended = "Ended since: " * bool(alert.ended_at)
    return f"{marks}{ended}{wording.title(alert)}: {alert.structure.name}"


def _paragraphs(
    delivery: Delivery, alerts: Sequence[Alert], tally: Sequence[str], own_url: str
) -> Iterator[str]:
    link, earthquake = partial(wording.link, own_url), delivery.earthquake
    if not alerts:
        yield "This is a test. Nothing has happened. Alerts will reach you as this message did."
    if delivery.is_drill:
        yield "THIS IS A DRILL. The earthquake is simulated, and no structure is affected."
    if delivery.is_escalation:
        yield "This was escalated to you, by a colleague or because no one acknowledged it in time."
    if earthquake:
        start = local_time(earthquake.start, zone_of(delivery.agency))
        yield f"{earthquake}, {start}\nInspection order: {link('earthquake', earthquake.pk)}"
    if len(alerts) > 1:
        query = f"?earthquake={earthquake.pk}" if earthquake else ""
        counts = "\n".join(f"  {line.capitalize()}" for line in tally)
        yield f"{delivery.alert_count:,} alerts, worst first:\n{counts}"
        yield f"Acknowledge them: {link('alerts')}{query}"
    for alert in alerts:
        yield "\n".join([*_lines(alert, own_url), link("alert", alert.pk)])
    if delivery.alert_count > len(alerts):
        yield f"The other {delivery.alert_count - len(alerts):,} are in the portal."
    yield (
        "-- \nThe portal supports an inspection and does not replace one.\n"
        f"Change or stop your alerts from {delivery.agency}: {link('recipients')}"
    )


def _lines(alert: Alert, own_url: str) -> Iterator[str]:
    zone = zone_of(alert.structure)
    yield wording.headline(alert)
    if alert.is_provisional and alert.ended_by_id:
        yield "A later alert has replaced this provisional one."
    elif alert.ended_at:
        yield f"This has not been so since {local_time(alert.ended_at, zone)}."
    yield worded(alert.reason)
    if alert.is_provisional and not alert.ended_at:
        yield "This is provisional. You will be told whether the final verdict confirms it."
    when = local_time(alert.happened_at, zone)
    if alarm := wording.alarm_link(own_url, alert):
        yield f"See the readings, and review the alarm: {alarm}"
    else:
        yield f"{'Uploaded at' if alert.is_undated else 'At'} {when}."
    if alert.acknowledged_by:
        yield f"Acknowledged by {alert.acknowledged_by.display_name}."
