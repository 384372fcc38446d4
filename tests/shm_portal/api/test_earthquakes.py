from datetime import timedelta

import pytest
from django.utils import timezone

from shm_portal.agencies.models import Role
from tests.support.fixtures import api_client
from tests.support.networks import feature, feed, grid_xml, upload
from tests.support.shaking import MODERATE, QUIET
from tests.support.town import shaken_town

town = pytest.fixture(shaken_town, name="town")

LIST = "/api/v1/earthquakes/"
SAID = {"start": "2019-07-06T03:19:53Z", "magnitude": 7.1, "latitude": 35.8, "longitude": -117.6}


def ids(response):
    return [row["id"] for row in response.json()["results"]]


def test_one_is_added_changed_filtered_and_dismissed(api):
    added = api.post(LIST, SAID, format="json")
    assert added.status_code == 201 and added.json().items() >= SAID.items()
    main = added.json()["id"]
    fore = api.post(LIST, {"start": "2019-07-04T17:33:49Z"}, format="json").json()["id"]
    assert api.post(LIST, SAID, format="json").json()["id"] == main

    first = api.get(LIST, {"page_size": 1})
    assert ids(first) + ids(api.get(first.json()["next"])) == [main, fore]
    assert ids(api.get(LIST, {"min_magnitude": 7})) == [main]
    assert ids(api.get(LIST, {"start_before": SAID["start"], "is_drill": False})) == [fore]
    assert len(api.get("/api/v1/earthquakes/export/geojson/").getvalue().split(b'"Feature"')) == 3

    changed = api.patch(f"{LIST}{main}/", added.json() | {"magnitude": None}, format="json").json()
    assert (changed["magnitude"], changed["latitude"]) == (None, 35.8)
    since = timezone.now().isoformat()
    assert api.delete(f"{LIST}{fore}/").status_code == 204
    assert ids(api.get(LIST)) == [main]
    (gone,) = api.get(LIST, {"updated_since": since}).json()["results"]
    assert (gone["id"], gone["is_listed"]) == (fore, False)


@pytest.mark.parametrize(
    "body",
    [
        [],
        {},
        SAID | {"start": "2019-07-06T03:19:53"},
        SAID | {"start": "0001-01-01T00:00:00+14:00"},
        SAID | {"start": "2900-01-01T00:00:00Z"},
        SAID | {"longitude": None},
        SAID | {"magnitud": 7},
    ],
)
def test_bad_details_are_refused(api, body):
    assert api.post(LIST, body, format="json").status_code == 400
    assert not ids(api.get(LIST))


def test_a_feed_is_never_guessed_at(api, town):
    times = [town.start + timedelta(seconds=s) for s in (0, 60, 3600)]
    content = feed(*(feature(time, 6 - number) for number, time in enumerate(times)))

    def send(address, **more):
        return api.post(f"{address}import/", {"file": upload(content), **more}, "multipart").json()

    own = f"{LIST}{town.earthquake.pk}/"
    assert "3 of the file's" in send(LIST)["errors"]["time"][0]
    assert "2 of the file's" in send(own)["errors"]["time"][0]
    assert "none of the" in send(own, time=SAID["start"])["errors"]["time"][0]
    assert send(own, time=times[0].isoformat())["magnitude"] == 6
    later = send(LIST, time=(times[2] + timedelta(minutes=1)).isoformat())
    sequence = api.get(f"{LIST}{later['id']}/sequence/").json()
    assert [shock["magnitude"] for shock in sequence["earthquakes"]] == [6, 4]
    assert sequence["main_shock"] == str(town.earthquake.pk)
    assert api.post(f"{LIST}import/", {}, "multipart").status_code == 400


def test_a_shakemap_gives_the_estimates(api, town):
    own = f"{LIST}{town.earthquake.pk}/"
    content = grid_xml(town.start, [[50, 50], [50, 50]])
    body = api.put(f"{own}shakemap/", {"file": upload(content, "grid.xml")}, "multipart").json()
    assert (body["shakemap"]["name"], body["shakemap"]["west_deg"]) == ("grid.xml", -118)
    town.run_jobs()
    (shock,) = api.get("/api/v1/structures/farm/sequence/").json()["shocks"]
    assert shock["estimate_m_s2"] == pytest.approx(0.5 * 9.80665)
    assert shock["damage_class"] == "unknown"
    assert api.delete(f"{own}shakemap/").status_code == 204
    assert api.get(own).json()["shakemap"] is None


def test_windows_are_moved_and_earthquakes_merged(api, town):
    main, undated = str(town.earthquake.pk), town.shake(None, farm=MODERATE).pk
    assert "start" in api.patch(f"{LIST}{undated}/", {"name": "A"}, format="json").json()["errors"]
    (window,) = api.get(f"{LIST}{undated}/windows/").json()["results"]
    assert (window["structure"], window["placed_by"]) == ("farm", "upload")
    move = {"windows": [window["id"]], "to": main}
    assert api.post(f"{LIST}{main}/move/", move, format="json").status_code == 400
    assert api.post(f"{LIST}{undated}/move/", move, format="json").json()["id"] == main
    (window,) = api.get(f"{LIST}{main}/windows/", {"structure": "farm"}).json()["results"]
    assert (window["placed_by"], window["damage_class"]) == ("hand", "moderate")

    late = town.shake(town.start + timedelta(minutes=20), school=QUIET).pk
    shaken = api.get("/api/v1/structures/school/sequence/").json()
    assert [shock["damage_class"] for shock in shaken["shocks"]] == ["severe", "none"]
    assert shaken["worst_class"] == "severe" and shaken["frequency_lost"]["share"] < 0.2
    assert api.post(f"{LIST}{late}/merge/", {"into": main}, format="json").json()["id"] == main
    assert api.get(f"{LIST}{late}/").json()["id"] == main
    assert api.patch(f"{LIST}{late}/", {"name": "A"}, format="json").status_code == 400
    assert api.delete(f"{LIST}{main}/").status_code == 400


def test_a_viewer_only_reads_and_another_agency_finds_nothing(api, agency, outsider):
    own = api.post(LIST, SAID, format="json").json()["id"]
    viewer, other = api_client(agency, Role.VIEWER), api_client(outsider.agency)
    assert viewer.get(f"{LIST}{own}/").status_code == 200
    assert viewer.delete(f"{LIST}{own}/").status_code == 403
    assert {other.get(f"{LIST}{own}/{p}").status_code for p in ("", "windows/", "sequence/")} == {
        404
    }
    theirs = other.post(LIST, SAID, format="json").json()["id"]
    assert other.post(f"{LIST}{theirs}/merge/", {"into": own}, format="json").status_code == 404
    assert ids(other.get(LIST)) == [theirs] != [own]
