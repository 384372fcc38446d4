import csv
import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from shm_portal.alerts import courier
from shm_portal.alerts.models import Alert, Maintenance, Recipient

CHOICES = {"kinds": ["rise", "silent"], "least_class": "moderate"}


@pytest.fixture
def admin(client, chief):
    client.force_login(chief)
    return client


def rows_of(response):
    return list(csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines()))


def test_the_page_says_when_no_one_would_be_alerted(admin, world, settings):
    [hall, _] = world.add(2)
    admin.post(reverse("recipient-mine"), CHOICES | {"structures": hall.name})
    page = admin.get("/alerts/").text
    assert "Email is not set up" in page and "No one would be alerted." in page
    settings.CAN_SEND_EMAIL = True
    page = admin.get("/alerts/").text
    assert "Email is not set up" not in page and "alerted of damage to 1 structure." in page
    admin.post(reverse("recipient-mine"), CHOICES)
    assert "No one would be" not in admin.get("/alerts/").text


def test_acknowledging_all_leaves_what_came_since(admin, world):
    halls = world.add(4)
    world.shake(halls[:1], "minor")
    world.shake(halls[1:2], "severe")
    world.shake(halls[2:3], "minor", world.another_earthquake())
    query = f"?earthquake={world.earthquake.pk}"
    page = admin.get(f"/alerts/{query}").text
    assert re.findall(r">(Hall \d)</a>", page) == ["Hall 1", "Hall 0"]
    world.shake(halls[3:], "severe")
    seen_at = re.search(r'name="seen_at" value="(.+?)"', page)[1]
    admin.post(reverse("alerts-acknowledge") + query, {"seen_at": seen_at})
    assert [row["name"] for row in rows_of(admin.get("/alerts/list.csv"))] == ["Hall 3", "Hall 2"]
    assert admin.post(reverse("alerts-acknowledge") + "?earthquake=x").status_code == 400


def test_an_alert_shows_who_is_told(admin, world, subscribe):
    subscribe("duty"), subscribe("director", escalate_after_min=15)
    world.shake(world.add(name="<b>Hall</b>"), "severe", world.another_earthquake(is_drill=True))
    courier.tick()
    alert_id = Alert.objects.get().pk
    page = admin.get(reverse("alert", args=[alert_id])).text
    assert "<b>Hall" not in page and "DRILL" in page and "unless it is acknowledged" in page
    escalate = reverse("alert-escalate", args=[alert_id])
    assert "Escalated to director." in admin.post(escalate, follow=True).text
    assert "escalated already" in admin.post(escalate, follow=True).text


def test_a_webhook_is_added_tested_and_removed(admin, receiver):
    add, hook = reverse("recipient-webhook"), CHOICES | {"name": "Dispatch", "url": receiver.url}
    assert "private address" in admin.post(add, hook | {"url": "https://10.0.0.1/"}).text
    assert "none called Nowhere" in admin.post(add, hook | {"structures": "Nowhere"}).text
    shown, recipient = admin.post(add, hook).text, Recipient.objects.get()
    assert recipient.secret in shown
    assert recipient.secret not in admin.get(reverse("recipient", args=[recipient.pk])).text
    admin.post(reverse("recipient-test", args=[recipient.pk]))
    courier.tick()
    admin.post(reverse("recipient-remove", args=[recipient.pk]))
    assert "HTTP 204" in admin.get(reverse("deliveries")).text
    [row] = rows_of(admin.get(reverse("delivery-list", args=["csv"])))
    assert (row["to"], row["status"], row["last_result"]) == ("Dispatch", "sent", "HTTP 204")


def test_a_member_manages_only_their_own(client, subscribe, outsider):
    own, other = subscribe("one"), subscribe("other")
    client.force_login(own.user)
    assert "other@example.org" not in client.get(reverse("recipients")).text
    for route in ("recipient", "recipient-test", "recipient-remove"):
        codes = [
            client.post(reverse(route, args=[r.pk]), CHOICES).status_code for r in (other, own)
        ]
        assert codes == [403, 302]
    assert client.get(reverse("recipient-webhook")).status_code == 403
    client.force_login(outsider)
    assert client.get(reverse("recipient", args=[other.pk])).status_code == 404


def test_maintenance_is_typed_in_the_structures_zone(admin, world):
    [hall], year = world.add(timezone="Asia/Tokyo"), timezone.now().year + 1
    span = {"start": f"{year}-02-01T09:00", "end": f"{year}-02-01T17:00", "note": "New cable"}
    url = reverse("maintenance-new", args=[hall.slug])
    assert "must be after the start" in admin.post(url, span | {"end": "0001-01-01T00:00"}).text
    admin.post(url, span)
    assert Maintenance.objects.get().start == datetime(year, 2, 1, tzinfo=UTC)
    assert "New cable" in admin.get(reverse("maintenance")).text


@pytest.mark.parametrize(
    "url", ["/alerts/?status=all", "/alerts/deliveries/", "/alerts/recipients/"]
)
def test_lists_take_a_fixed_number_of_queries(admin, world, subscribe, url):
    counts = []
    for count in (1, 4):
        for number in range(count):
            subscribe(f"duty-{count}-{number}")
            world.shake(world.add(), "severe", world.another_earthquake())
        courier.tick()
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
