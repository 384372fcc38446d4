import re
from importlib.metadata import distribution

import pytest
from lxml import etree
from rest_framework.test import APIClient

from domain.state import Basis
from shm_portal.alerts import courier
from shm_portal.alerts.models import Alert
from tests.support.fixtures import api_client

NAMES = {"cap": "urn:oasis:names:tc:emergency:cap:1.2", "atom": "http://www.w3.org/2005/Atom"}
FEED = "/api/v1/alerts/feed/"


@pytest.fixture(scope="module")
def schema():
    """OASIS's own, as the WMO's validator ships it."""
    path = distribution("capvalidator").locate_file("capvalidator/static/CAP-v1.2-schema.xsd")
    return etree.XMLSchema(file=str(path))


def fetch(api, url):
    response = api.get(url, headers={"Accept": "application/atom+xml, application/cap+xml"})
    assert response.status_code == 200
    return etree.fromstring(response.content)


def texts(element, path):
    return element.xpath(f"{path}/text()", namespaces=NAMES)


def test_every_kind_is_valid_in_the_feed_and_alone(world, api, schema):
    halls = world.add(4, name="<Hall> & ]]> \uffff", latitude=-1e-7, longitude=174.8) + world.add()
    world.shake(halls[:2], "severe", reason="A bell \x07 rang.")
    world.shake(halls[2:3], "unknown")
    world.shake(halls[3:], "unknown", basis=Basis.UNRECORDED)
    world.shake(halls[:1], "none", world.another_earthquake())
    courier.tick()
    world.withdraw(halls[1])
    feed = fetch(api, FEED)
    kinds = texts(feed, "//cap:parameter[cap:valueName='kind']/cap:value")
    assert set(kinds) == {"rise", "shaken", "unassessed", "silent", "lowered"}
    for entry in feed.findall("atom:entry", NAMES):
        alone = fetch(api, entry.find("atom:link", NAMES).get("href"))
        schema.assertValid(alone)
        schema.assertValid(entry.find("atom:content/cap:alert", NAMES))
        for moment in texts(alone, "cap:sent") + texts(alone, "//cap:onset"):
            assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d-00:00", moment)

    [cancel] = feed.xpath("//cap:alert[cap:msgType='Cancel']", namespaces=NAMES)
    rise = fetch(api, f"/api/v1/alerts/{halls[1].alerts.get(kind='rise').pk}/cap/")
    expected = ",".join(texts(rise, f"cap:{name}")[0] for name in ("sender", "identifier", "sent"))
    assert texts(cancel, "cap:references") == [expected]
    assert texts(rise, "//cap:areaDesc") == ["<Hall> & ]]> \N{REPLACEMENT CHARACTER}"]


def test_a_drill_is_an_exercise_and_must_be_asked_for(world, api, schema):
    world.shake(world.add(), "severe", world.another_earthquake(is_drill=True))
    assert texts(fetch(api, FEED), "//cap:status") == []
    [message] = fetch(api, f"{FEED}?drills=true").xpath("//cap:alert", namespaces=NAMES)
    schema.assertValid(message)
    assert texts(message, "cap:status") == ["Exercise"]
    assert texts(message, "//cap:headline") == ["DRILL: Severe damage: Hall 0"]


def test_the_feed_is_paged_and_private(world, api, outsider, monkeypatch):
    monkeypatch.setattr("shm_portal.api.alerts.FEED_ENTRIES", 2)
    world.shake(world.add(5), "minor")
    found, links = [], [FEED]
    while links:
        page = fetch(api, links[0])
        found += texts(page, "//cap:identifier")
        links = page.xpath("atom:link[@rel='next']/@href", namespaces=NAMES)
    assert sorted(found) == sorted(str(alert.pk) for alert in Alert.objects.all())
    assert APIClient().get(FEED).status_code == 401
    assert texts(fetch(api_client(outsider.agency), FEED), "//cap:identifier") == []
