"""A client that follows `next` sees every row once, whatever changes on the way."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from domain.state import Urgency
from shm_portal.api import paging
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure
from shm_portal.triage import actions
from shm_portal.triage.models import StructureState
from tests.support.shaking import building

PRIORITIES, RECORDS = "/api/v1/priorities/", "/api/v1/records/"


@pytest.fixture
def sites(agency):
    return [actions.save_structure(agency, building(f"site-{n:02}")) for n in range(12)]


def pages(api, address, **query):
    page = api.get(address, query).json()
    yield page
    while page["next"]:
        yield (page := api.get(page["next"]).json())


def rank(structure, urgency):
    StructureState.objects.filter(structure=structure).update(urgency=urgency)


@pytest.mark.parametrize("size", [1, 5, 12])
@pytest.mark.parametrize(
    "order", [("latitude", "-longitude"), ("-latitude", "name"), ("-created_at", "-state__score")]
)
def test_keys_cross_ties_and_nulls_in_either_direction(sites, order, size):
    rng, now = random.Random(1), timezone.now()
    for site in sites:
        Structure.objects.filter(pk=site.pk).update(
            latitude=rng.choice([None, 0.1 + 0.2, 0.3, -7]),
            longitude=rng.choice([None, 1, 2]),
            created_at=now + timedelta(microseconds=rng.randrange(3)),
        )
    rows = Structure.objects.all()
    whole, _ = paging.by_key(rows, order, None, 100)
    found, place = paging.by_key(rows, order, None, size)
    while place:
        page, place = paging.by_key(rows, order, place, size)
        found += page
    assert found == whole and len(whole) == 12
    if order[0] == "latitude":
        assert [row.latitude for row in whole] == sorted(
            (row.latitude for row in whole), key=lambda value: 99 if value is None else value
        )


def test_an_upload_between_pages_repeats_and_hides_nothing(api, send):
    sent = [str(send(b"record %d" % n).pk) for n in range(5)]
    seen = []
    for page in pages(api, RECORDS, page_size=2):
        seen += [record["id"] for record in page["results"]]
        send(b"later %d" % len(seen))
    assert seen == sent[::-1]


def test_a_structure_that_turns_severe_heads_the_next_page(api, sites):
    walk = pages(api, PRIORITIES, page_size=5)
    next(walk)
    rank(sites[-1], Urgency.SEVERE)
    assert next(walk)["results"][0]["slug"] == "site-11"


@pytest.mark.parametrize("seed", range(3))
def test_each_structure_comes_once_however_ranks_change(api, agency, outsider, sites, seed):
    rng, seen = random.Random(seed), []
    for number, page in enumerate(pages(api, PRIORITIES, page_size=4)):
        seen += [row["slug"] for row in page["results"]]
        for site in sites:
            rank(site, rng.choice(list(Urgency)))
        if not number:
            actions.save_structure(outsider.agency, building("theirs"))
            sites.append(actions.save_structure(agency, building("added")))
    assert sorted(seen) == sorted(site.slug for site in sites)


def test_a_cursor_serves_only_the_list_that_gave_it(api, sites):
    onward = api.get(PRIORITIES, {"page_size": 1}).json()["next"]
    assert api.get(onward.replace("page_size=1", "page_size=7")).status_code == 200
    others = (onward.replace("priorities", "structures"), f"{onward}&kind=bridge")
    for address in (*others, onward.replace("cursor=", "cursor=x"), f"{PRIORITIES}?cursor=é:1"):
        refused = api.get(address)
        assert (refused.status_code, list(refused.json()["errors"])) == (400, ["cursor"])


def test_the_next_sync_finds_a_row_that_was_stamped_before_it_was_committed(api, send):
    stamped_at = timezone.now()
    first = api.get(RECORDS, {"updated_since": "2000-01-01T00:00:00Z"}).json()
    late = send(b"committed a minute after its stamp")
    Record.objects.update(updated_at=stamped_at - timedelta(minutes=1))
    second = api.get(RECORDS, {"updated_since": first["next_updated_since"]}).json()
    assert (first["results"], [row["id"] for row in second["results"]]) == ([], [str(late.pk)])


def test_every_page_gives_the_sync_time_of_the_first(api, sites, monkeypatch):
    walk = pages(api, PRIORITIES, page_size=5, updated_since="2000-01-01T00:00:00Z")
    first, later = next(walk), timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert {page["next_updated_since"] for page in walk} == {first["next_updated_since"]}
