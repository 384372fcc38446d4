from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse

from shm_portal.earthquakes.models import Earthquake
from shm_portal.triage import queries
from tests.support.networks import feature, feed, grid_xml, upload, zipped
from tests.support.shaking import MODERATE
from tests.support.town import shaken_town

town = pytest.fixture(shaken_town, name="town")

TYPED = {"start": "2019-07-05T20:19:53", "timezone": "America/Los_Angeles", "magnitude": "7.1"}


def url(earthquake, action):
    return reverse(f"earthquake-{action}", args=[earthquake.pk])


def test_one_is_typed_in_a_zone_edited_and_dismissed(engineer, agency):
    assert engineer.post("/earthquakes/add/", TYPED).status_code == 302
    earthquake = Earthquake.objects.get()
    assert earthquake.start == datetime(2019, 7, 6, 3, 19, 53, tzinfo=UTC)

    form = engineer.get(url(earthquake, "edit")).context["form"]
    shown = {name: value for name, value in form.initial.items() if value is not None}
    page = engineer.post(url(earthquake, "edit"), shown | {"name": "<b>"}, follow=True)
    assert "M7.1 &lt;b&gt;" in page.text and Earthquake.objects.get().start == earthquake.start
    engineer.post(url(earthquake, "dismiss"))
    assert not queries.earthquakes(agency)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start": "2019-11-03T01:30"}, "clocks changed"),
        ({"start": "2019-07-05"}, "Enter a date and time"),
        ({"start": "9999-12-31T23:59"}, "Enter a date and time"),
        ({"start": "2900-01-01T00:00"}, "in the future"),
        ({"timezone": "Mars"}, "Enter a zone"),
        ({"latitude": "35"}, "both latitude and longitude"),
        ({"magnitude": "71"}, "less than or equal to 10"),
    ],
)
def test_a_typing_fault_is_named(engineer, changes, cause):
    assert cause in engineer.post("/earthquakes/add/", TYPED | changes).text
    assert not Earthquake.objects.exists()


def test_a_feed_offers_what_shook_the_structures_most_and_never_makes_a_twin(engineer, town):
    far = feature(town.start + timedelta(seconds=20), 7.9, "Far trench", at=(142, 38, 30))
    earlier = feature(town.start - timedelta(days=2), 3.0, "Foothills")
    content = feed(far, earlier, feature(town.start))

    def choices(address):
        return engineer.post(address, {"file": upload(content)}).context["choices"]

    assert [one.magnitude for one in choices("/earthquakes/import/")] == [6.4, 3.0, 7.9]
    near, _ = choices(url(town.earthquake, "revise"))
    engineer.post(url(town.earthquake, "revise"), {"choice": near.model_dump_json()})
    revised = feed(feature(town.start + timedelta(seconds=2), 6.5, None))
    engineer.post("/earthquakes/import/", {"file": upload(revised)})
    assert str(Earthquake.objects.get()) == "M6.5 Harbour fault"

    page = engineer.post(url(town.earthquake, "revise"), {"file": upload(feed(earlier))}).text
    assert "Nothing in the file is at this earthquake’s time" in page
    assert "not QuakeML" in engineer.post("/earthquakes/import/", {"file": upload(b"<a/>")}).text


def test_a_shakemap_reorders_the_silent_unless_it_is_another_earthquakes(engineer, town):
    def silent():
        town.run_jobs()
        page = engineer.get(reverse("earthquake", args=[town.earthquake.pk]), {"record": "missing"})
        return [line.row.structure.slug for line in page.context["lines"]]

    address, strong_in_the_west = url(town.earthquake, "shakemap"), [[90, 5, 5], [90, 5, 5]]
    other = grid_xml(town.start + timedelta(minutes=10), strong_in_the_west)
    assert "maps the earthquake of" in engineer.post(address, {"file": upload(other)}).text
    assert silent()[0] == "annexe"

    content = zipped({"grid.xml": grid_xml(town.start, strong_in_the_west)})
    engineer.post(address, {"file": upload(content, "grid.xml.zip")})
    assert silent()[0] == "farm" and str(Earthquake.objects.get()) == "M6.4 Harbour fault"
    assert "grid.xml.zip" in engineer.get(address).text
    engineer.post(url(town.earthquake, "shakemap-remove"))
    assert silent()[0] == "annexe"


def test_records_are_moved_apart_and_merged_again(engineer, town):
    main, address = town.earthquake, url(town.earthquake, "records")
    depot = main.windows.get(record__structure__slug="depot")
    assert "Tick at least one" in engineer.post(address, {"target": "new"}).text
    assert "not in this" in engineer.post(address, {"target": "new", "window": 10**9}).text
    engineer.post(address, {"target": "new", "window": depot.pk})
    split = Earthquake.objects.exclude(pk=main.pk).get()
    assert list(split.windows.all()) == [depot]
    assert "it has records" in engineer.post(url(split, "dismiss"), follow=True).text

    engineer.post(url(split, "merge"), {"target": main.pk})
    assert main.windows.count() == 3
    led = engineer.get(reverse("earthquake", args=[split.pk]), {"class": "severe"})
    assert led.url == f"/earthquakes/{main.pk}/?class=severe"


def test_an_undated_record_is_put_in_its_earthquake(engineer, read, town):
    undated = town.shake(None, farm=MODERATE)
    assert engineer.get(url(undated, "edit")).context["form"].initial["start"] is None
    move = {"target": town.earthquake.pk, "window": undated.windows.get().pk}
    page = engineer.post(url(undated, "records"), move, follow=True).text
    assert "4 sent a record" in page and "Undated" not in page
    assert "Placed by an engineer" in read(url(town.earthquake, "records"), q="farm")
