from datetime import timedelta

import pytest
from django.utils import timezone

from shm_portal.agencies.models import Role
from shm_portal.alerts import courier
from shm_portal.alerts.models import Alert, Recipient
from shm_portal.audit.models import Entry
from tests.support.fixtures import api_client

V1 = "/api/v1"
HOOK = {"name": "Dispatch", "url": "https://hooks.example.org/private-path"}


@pytest.fixture
def admin(agency):
    return api_client(agency, Role.ADMIN)


def test_alerts_are_filtered_and_acknowledged(world, api, django_assert_max_num_queries):
    halls, drill = world.add(12), world.another_earthquake(is_drill=True)
    world.shake(halls, "severe")
    world.shake(halls[:1], "minor", drill)

    def count(query=""):
        with django_assert_max_num_queries(5):
            return len(api.get(f"{V1}/alerts/?{query}").json()["results"])

    assert (count(), count("drill=true"), count(f"earthquake={drill.pk}")) == (12, 1, 1)
    assert (count("structure=hall-3"), count("kind=silent")) == (1, 0)
    since = f"updated_since={timezone.now():%Y-%m-%dT%H:%M:%S.%fZ}"
    one = api.post(f"{V1}/alerts/{halls[1].alerts.get().pk}/acknowledge/").json()
    assert (one["status"], count(since), count("status=open")) == ("acknowledged", 1, 11)
    every = api.post(f"{V1}/alerts/acknowledge/", {"earthquake": str(world.earthquake.pk)})
    assert every.json() == {"count": 11}
    assert Alert.objects.get(acknowledged_at=None).is_drill


@pytest.mark.parametrize(
    "query", ["alerts/?structure=hal", "maintenance/?structure=hal", f"alerts/?earthquake={0:032}"]
)
def test_a_misspelt_filter_does_not_read_as_all_clear(api, query):
    assert "your agency has none" in api.get(f"{V1}/{query}").json()["detail"]


def test_a_message_and_its_alerts_lead_to_each_other(world, admin, subscribe):
    subscribe(structures=[hall.slug for hall in world.add(2)])
    world.shake([*world.agency.structures.all(), *world.add()], "minor")
    courier.tick()
    told = Alert.objects.get(structure__slug="hall-0")
    [message] = admin.get(f"{V1}/deliveries/?alert={told.pk}").json()["results"]
    carried = admin.get(f"{V1}/alerts/?delivery={message['id']}").json()["results"]
    assert message["alert_count"] == 2
    assert {alert["structure"] for alert in carried} == {"hall-0", "hall-1"}


def test_only_the_right_people_answer_an_alert(world, agency, outsider, subscribe):
    subscribe(escalate_after_min=5)
    world.shake(world.add(), "severe")
    clients = [api_client(outsider.agency), *(api_client(agency, r) for r in Role.values[:2])]
    for verb in ("escalate", "acknowledge"):
        url = f"{V1}/alerts/{Alert.objects.get().pk}/{verb}/"
        assert [client.post(url).status_code for client in clients] == [404, 403, 200]


def test_a_secret_is_shown_once_and_only_to_an_admin(api, admin):
    assert api.post(f"{V1}/recipients/", HOOK).status_code == 403
    made = admin.post(f"{V1}/recipients/", HOOK).json()
    url = f"{V1}/recipients/{made['id']}/"
    changed = admin.patch(url, admin.get(url).json() | {"least_class": "severe"})
    assert changed.json()["least_class"] == "severe"
    assert made["secret"] == Recipient.objects.get().secret
    assert made["secret"] not in changed.text + admin.get(f"{V1}/recipients/").text
    assert (api.get(url).status_code, api.get(f"{V1}/recipients/").json()["results"]) == (403, [])
    assert admin.post(f"{url}secret/").json()["secret"] not in (made["secret"], None)
    history = str(list(Entry.objects.values()))
    assert (
        "hooks.example.org" in history and "private-path" not in history and "whsec" not in history
    )
    assert admin.delete(url).status_code == 204


def test_an_admin_subscribes_a_member_and_reads_the_log(admin, api, chief, settings):
    settings.CAN_SEND_EMAIL = True
    assert api.post(f"{V1}/recipients/", {"username": "chief"}).status_code == 403
    made = admin.post(f"{V1}/recipients/", {"username": "chief", "kinds": ["silent"]}).json()
    assert (made["email"], made["kinds"], made["secret"]) == ("chief@example.org", ["silent"], None)
    assert admin.post(f"{V1}/recipients/{made['id']}/test/").status_code == 202
    courier.tick()
    [logged] = admin.get(f"{V1}/deliveries/?status=sent").json()["results"]
    assert [attempt["succeeded"] for attempt in logged["attempts"]] == [True]
    assert admin.post(f"{V1}/deliveries/{logged['id']}/retry/").status_code == 400
    assert api.get(f"{V1}/deliveries/").json()["results"] == []


@pytest.mark.parametrize(
    "body",
    [
        [],
        {},
        {"username": "outsider"},
        {"username": "owner"},
        {"username": "a\0"},
        HOOK | {"url": "https://10.0.0.1/"},
        HOOK | {"url": "https://example.org/\0"},
        HOOK | {"structures": ["no-such-hall"]},
        HOOK | {"kinds": []},
        HOOK | {"escalate_after_min": 10**30},
    ],
)
def test_a_bad_recipient_is_refused(admin, owner, outsider, body):
    assert admin.post(f"{V1}/recipients/", body).status_code == 400
    assert not Recipient.objects.exists()


def test_maintenance_is_planned_and_ended(api, structure):
    def plan(**span):
        return api.post(f"{V1}/maintenance/", {"structure": structure.slug} | span)

    soon = timezone.now() + timedelta(hours=1)
    for end in (
        "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:00:00-12:00",
        soon + timedelta(days=91),
    ):
        assert plan(end=end).status_code == 400
    made = plan(start="0001-01-01T00:00:00+14:00", end=soon).json()
    assert made["status"] == "running"
    assert api.post(f"{V1}/maintenance/{made['id']}/end/").json()["status"] == "over"
    assert len(api.get(f"{V1}/maintenance/?structure={structure.slug}").json()["results"]) == 1
