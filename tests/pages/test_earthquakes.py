from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import actions
from tests.support.shaking import MODERATE, QUIET, building
from tests.support.town import ORDER, shaken_town

town = pytest.fixture(shaken_town, name="town")


def url(earthquake, name="earthquake"):
    return reverse(name, args=[earthquake.pk])


def listed(client, earthquake, **query):
    lines = client.get(url(earthquake), query).context["lines"]
    return [line.row.structure.slug for line in lines]


def test_the_page_ranks_explains_and_says_what_a_filter_hides(engineer, read, town):
    assert listed(engineer, town.earthquake) == ORDER
    page = read(url(town.earthquake))
    assert "All 6 Severe 1 Moderate 1 Unknown 3 Minor 0 None 1" in page
    assert "3 sent a record" in page and "3 sent none" in page
    assert "2.80 %" in page and "0.500 damage 0.500 × consequence 1.00" in page
    assert "g recorded" in page and "g from structures nearby" in page
    assert "Filtered" not in page and "Undated" not in page

    page = read(url(town.earthquake), record="missing")
    assert "sent no record. Showing 3 of 6. Hidden: 1 severe, 1 moderate, 1 none." in page
    markup = engineer.get(url(town.earthquake), {"record": "missing", "page": 1}).text
    assert markup.count("?record=missing") >= 4  # the map and the downloads follow it
    assert listed(engineer, town.earthquake, q="\0", **{"class": "x"}) == []


def test_the_map_has_every_structure_in_order_and_only_its_own_tiles(engineer, town, settings):
    sites = engineer.get(url(town.earthquake, "earthquake-map")).json()["sites"]
    assert [site[3] for site in sites] == ORDER
    assert sites[0] == [-117.5, 35.7, "severe", "school", "School", False, False]
    assert sites[3][0] is None
    assert "example.org" not in engineer.get(url(town.earthquake))["Content-Security-Policy"]

    settings.TILE_URL = "https://tiles.example.org/{z}/{x}/{y}.png?key=1"
    settings.TILE_ATTRIBUTION = "© <Mappers>"
    response = engineer.get(url(town.earthquake))
    policy = response["Content-Security-Policy"].split("; ")
    (allowing,) = [rule.split() for rule in policy if "example.org" in rule]
    assert set(allowing) == {"img-src", "'self'", "data:", "blob:", "https://tiles.example.org"}
    assert "© &lt;Mappers&gt;" in response.text
    assert "example.org" not in engineer.get("/")["Content-Security-Policy"]


def test_an_aftershock_shows_its_sequence_and_its_class_beside_the_worst(read, town):
    aftershock = town.shake(town.start + timedelta(hours=1), school=QUIET)
    page = read(url(aftershock))
    assert "Severe This earthquake: None" in page
    assert "Sequence of 2 shocks" in page and "Main shock" in page and "Aftershock" in page
    assert "There has been a later shock" in read(url(town.earthquake))
    page = read("/structures/school/")
    assert "Latest sequence: 2 shocks Worst class in it Severe Frequency lost so far" in page
    page = read("/")
    assert "Open the main shock" in page and "strongest of its sequence" in page

    Earthquake.objects.update(start=town.start - timedelta(days=4))
    assert "Open the" not in (page := read("/")) and "The latest earthquake" in page


def test_an_undated_record_is_marked_wherever_it_shows(read, town):
    undated = town.shake(None, farm=MODERATE)
    for address in url(undated), url(undated, "earthquake-records"), "/structures/farm/":
        assert "Undated: placed by upload time" in read(address), address
    assert "Earthquake Undated first uploaded" in read("/earthquakes/")


def test_a_drill_is_marked_in_the_list_its_file_and_its_page(engineer, read, agency, town):
    marks = {"is_dated": True, "is_described": True, "is_drill": True}
    drill = Earthquake.objects.create(agency=agency, start=town.start, name="=1+1", **marks)
    assert "Drill: =1+1 Drill" in read("/earthquakes/")
    assert "This earthquake is simulated" in read(url(drill))
    for name in "earthquake", "earthquake-map":  # they would lead to a real inspection
        assert "/structures/" not in engineer.get(url(drill, name)).text
    header, _, line = engineer.get("/earthquakes.csv").getvalue().decode().splitlines()
    row = dict(zip(header.split(","), line.split(","), strict=True))
    assert (row["drill"], row["name"]) == ("true", "'=1+1")


def test_the_number_of_queries_does_not_grow(engineer, town):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            engineer.get(url(town.earthquake))
        return len(captured)

    few = queries()
    for number in range(20):
        actions.save_structure(town.agency, building(f"site-{number}"))
    town.shake(town.start, farm=MODERATE)
    assert queries() == few


def test_a_viewer_only_reads_and_an_outsider_finds_nothing(client, town, viewer, outsider):
    reading = ["earthquake", "earthquake-map", "earthquake-records"]
    changing = ["edit", "revise", "shakemap", "shakemap-remove", "records", "merge", "dismiss"]
    for user, seen, refused in (viewer, 200, 403), (outsider, 404, 404):
        client.force_login(user)
        assert {client.get(url(town.earthquake, name)).status_code for name in reading} == {seen}
        posts = [client.post(url(town.earthquake, f"earthquake-{name}")) for name in changing]
        assert {response.status_code for response in posts} == {refused}
    assert str(town.earthquake.pk) not in client.get("/earthquakes/").text
