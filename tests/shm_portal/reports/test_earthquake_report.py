from datetime import timedelta

import pytest

from domain.earthquake import Details
from shm_portal.reports import earthquake_report
from shm_portal.reports.pdf.site_map import Site, SiteMap
from shm_portal.triage import assigning, grouping
from tests.support.shaking import MODERATE, QUIET, SEVERE, record_csv

NOWHERE = Site(None, None, "")


@pytest.fixture
def night(owner, site, shake, tonight):
    """An earthquake of four structures, one of them silent."""
    sites = {
        slug: site(slug, latitude=34 + number / 100, longitude=-118)
        for number, slug in enumerate(["sound", "broken", "cracked", "silent"])
    }
    for slug, drift in [("sound", QUIET), ("broken", SEVERE), ("cracked", MODERATE)]:
        earthquake = shake(sites[slug], drift).window.earthquake
    said = {"name": "Coast <b>", "magnitude": 6.4, "latitude": 34.1, "longitude": -118.1}
    grouping.describe(earthquake, Details(start=tonight, depth_km=16.1, **said), owner)
    return earthquake, sites


def test_the_order_with_its_inspections(pdf, night, owner, inspect, send):
    earthquake, sites = night
    inspect(sites["cracked"], "moderate", "unsafe")
    assigning.assign([sites["broken"]], owner, owner, earthquake)
    send(record_csv(QUIET, seed=99), to=sites["sound"])
    owner.agency.timezone, owner.agency.units = "America/Phoenix", "us"
    owner.agency.save()
    report = pdf(earthquake)
    order = report.text.partition("Inspection order")[2]
    places = [order.index(name) for name in ("1 Broken", "2 Cracked", "3 Silent", "4 Sound")]
    assert places == sorted(places)
    for words in (
        "1 ✖ Severe 1 ▲ Moderate 3 □ Unknown 0 ◆ Minor 0 ● None",
        "From 3 of 5 structures",
        "10 mi deep",
        "Being assessed: 1.",
        "It sent no record of the earthquake",
        "Assigned to owner",
        "Unsafe Found moderate",
        "★ is the epicentre",
        "Signature",
    ):
        assert words in report.text
    assert report.says_on_every_page("M6.4 Coast <b>") and report.says_on_every_page("MST by owner")
    assert not any(mark in report.text for mark in ("DRILL", "FILTERED", "SIMULATED", ": none"))


def test_an_aftershock_keeps_the_main_shocks_damage(pdf, night, shake, tonight):
    aftershock = shake(night[1]["broken"], QUIET, tonight + timedelta(minutes=10)).window.earthquake
    text = pdf(aftershock).text
    assert "M6.4 Coast" in text.partition("The sequence")[2]
    assert "This earthquake's record: none" in text and "1 ✖ Severe 1 ▲ Moderate" in text


def test_a_part_of_the_list_never_passes_for_the_whole(pdf, night, monkeypatch):
    filtered = pdf(night[0], **{"class": "none"})
    assert filtered.says_on_every_page("FILTERED") and "Broken" not in filtered.text
    assert "1 of the agency's 4 structures: class is none" in filtered.text
    assert "no structure to list" in pdf(night[0], q="nothing").text

    monkeypatch.setattr(earthquake_report, "MOST_LISTED", 1)
    text = pdf(night[0]).text
    assert "first 1 of 4 are listed. The rest are 1 moderate, 1 unknown, 1 none." in text
    assert "Cracked" not in text


def test_a_drill_is_marked_on_every_page(pdf, site, drill):
    for number in range(30):
        site(f"hall-{number}", simulated=not number, name="Long name " * 20)
    report = pdf(drill)
    assert len(report.pages) > 2
    assert report.says_on_every_page("DRILL: no real earthquake · SOME STRUCTURES SIMULATED")
    assert all("Structure Class Shaking" in page for page in report.pages if "[hall-" in page)


@pytest.mark.parametrize(
    "places",
    [[(0, 0)], [(-17, 179.9), (-17.1, -179.9)], [(90, 0), (89.9, 180)], [(-90, -180), (90, 180)]],
)
def test_every_site_is_on_the_map(places):
    drawn = SiteMap([NOWHERE, *(Site(*place, "none") for place in places)], NOWHERE)
    for x, y in (drawn.point(*place) for place in drawn.places):
        assert drawn.LEFT < x < drawn.width and drawn.BOTTOM < y < drawn.TOP


def test_the_map_is_true_to_scale_across_the_date_line():
    places = [(60, 179.9), (60, -179.9), (60.1, 179.9)]
    drawn = SiteMap([Site(*place, "none") for place in places], Site(10, 20, ""))
    (x, y), (east, _), (_, north) = (drawn.point(*place) for place in drawn.places)
    assert east - x == pytest.approx(north - y, rel=0.01) and north - y > 200
    assert drawn.epicentre is None
