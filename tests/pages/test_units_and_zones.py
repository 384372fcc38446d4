import random
from datetime import UTC, datetime

import numpy as np
import pytest

from domain.trace import Trace
from shm_portal.agencies.models import Agency, User
from shm_portal.assessments import history
from shm_portal.display import quantities, times, units
from shm_portal.earthquakes.models import Earthquake
from shm_portal.pages.clock_ticks import clock_ticks
from shm_portal.pages.forms.structure import StructureForm
from shm_portal.records.models import Record
from shm_portal.triage import actions
from tests.pages.test_mapping import Fields
from tests.pages.test_structure_forms import NEW, described, untouched
from tests.support.elaborate import ELABORATE
from tests.support.shaking import QUIET, building, record_csv
from tests.support.storing import START, store, unpacked

NOON = datetime(2024, 7, 1, 12, tzinfo=UTC)


@pytest.fixture
def in_feet(agency):
    Agency.objects.update(units="us")


def test_lengths_in_both_systems():
    def shown():
        figures = quantities.length(24.384), quantities.small_length(0.0127), quantities.distance(8)
        return " ".join(" ".join(figures).split())

    with units.shown_in("us"):
        assert shown() == "80 ft 0.50 in 5.0 mi"
    assert shown() == "24.38 m 12.7 mm 8.0 km"


def test_a_stored_sentence_gains_us_lengths_and_loses_nothing():
    with units.shown_in("us"):
        assert quantities.worded("from -3 to 10.5 m.") == "from -3 to 10.5 m [-9.84 to 34.4\xa0ft]."
        for kept in ("9.8 m/s2", "3 minutes", "says “12 m”", "roof_12 m"):
            assert quantities.worded(kept) == kept


@pytest.mark.parametrize(
    ("zone", "words"),
    [("America/Los_Angeles", "05:00:00\xa0PDT"), ("Asia/Kathmandu", "17:45:00\xa0UTC+0545")],
)
def test_a_time_names_its_zone(zone, words):
    assert times.local_time(NOON, zone) == f"2024-07-01 {words}"


def test_ticks_are_round_in_the_zone_and_show_where_its_clocks_change():
    ticks = clock_ticks(NOON, (0, 7200), 2, "Asia/Kathmandu")
    assert ticks["tickvals"] == [900, 4500]
    assert ticks["ticktext"] == ["18:00<br>2024-07-01 UTC+0545", "19:00"]
    autumn = clock_ticks(datetime(2024, 11, 3, 8, tzinfo=UTC), (0, 3600), 1, "America/Los_Angeles")
    assert autumn["ticktext"] == ["01:00<br>2024-11-03 PDT", "01:00<br>2024-11-03 PST"]


def test_pages_take_the_structures_zone_or_else_the_agencys(engineer, read, assessed, structure):
    Agency.objects.update(timezone="Asia/Tokyo")
    record = assessed(record_csv(QUIET, start=NOON))
    url = f"/records/{record.pk}/signals/"
    assert "Record of 2024-07-01 21:00:00 JST" in read(url)
    assert 'title="2024-07-01 12:00:00\xa0UTC"' in engineer.get(url).text

    actions.save_structure(structure.agency, building(timezone="Europe/Rome"), structure)
    assert "Record of 2024-07-01 14:00:00 CEST" in read(url)
    assert "CEST" in engineer.get(f"{url}zoom.json").json()["layout"]["xaxis"]["ticktext"][0]


def test_pages_follow_the_agency_until_the_user_chooses_and_the_api_never_does(
    engineer, read, assessed, in_feet
):
    record = assessed(record_csv(QUIET))
    url = f"/assessments/{history.worst_current(record).pk}/"
    assert "0 to 34.4 ft" in read(url)
    assert "Height 34.45 ft, 3 storeys" in read("/structures/town-hall/")
    assert engineer.get("/api/v1/structures/town-hall/").json()["height_m"] == 10.5
    User.objects.update(own_units="si")
    assert "0 to 10.5 m" in read(url)


def test_a_displacement_is_plotted_in_inches(engineer, read, send, in_feet):
    gauge = Trace("gauge", np.linspace(0, 0.0508, 50), 10, quantity="displacement", start=START)
    url = f"/records/{store(send(b'bytes'), [gauge]).pk}/signals/"
    figure = engineer.get(f"{url}zoom.json").json()
    assert figure["headings"][0]["title"] == "gauge (in)"
    assert unpacked(figure["data"][0]["y"]).max() == pytest.approx(2)
    assert "2.00 in" in read(url)


def test_feet_are_converted_once_though_the_form_comes_back(engineer, read, agency, in_feet):
    assert "Height (ft)" in read("/add-structure/")
    typed = NEW | {"units": "us", "height_m": "36", "storey_heights_m": "14, 11, 11"}
    typed |= {"isolation__height_m": "0", "isolation__capacity_m": "20"}
    form = engineer.post("/add-structure/", typed | {"storeys": ""}).context["form"]
    assert {name: form[name].value() for name in typed.keys() & form.fields} == {
        name: "" if name == "storeys" else typed[name] for name in typed.keys() & form.fields
    }
    User.objects.update(own_units="si")  # in another tab
    engineer.post("/add-structure/", typed)
    saved = described(agency, "county-offices")
    assert (saved.height_m, saved.storey_heights_m) == (10.9728, (4.2672, 3.3528, 3.3528))
    assert saved.isolation.capacity_m == 0.508


def test_a_bound_is_stated_in_the_fields_unit(engineer, in_feet):
    typed = NEW | {"units": "us", "isolation__height_m": "0", "isolation__capacity_m": "500"}
    assert "equal to 118.11." in engineer.post("/add-structure/", typed).text


def test_saving_in_feet_changes_nothing(engineer, agency, in_feet):
    row = actions.save_structure(agency, ELABORATE)
    urls = [f"/structures/{row.slug}/channels/{c.pk}/correct/" for c in row.channels.all()]
    for url in (f"/structures/{row.slug}/edit/", *urls):
        assert '<input type="hidden" name="units" value="us">' in engineer.get(url).text
        assert engineer.post(url, untouched(engineer, url)).status_code == 302
    assert described(agency, row.slug) == ELABORATE


def test_no_height_drifts_through_feet():
    chance = random.Random(0)
    for _ in range(50):
        storeys_m = [chance.uniform(2.5, 5) for _ in range(3)]
        before = building(height_m=sum(storeys_m) + 0.01, storey_heights_m=storeys_m)
        with units.shown_in("us"):
            shown = StructureForm(None, before)
        sent = {name: str(shown[name].value()) for name in ("height_m", "storey_heights_m")}
        form = StructureForm(NEW | sent | {"units": "us", "name": before.name}, before)
        assert form.is_valid()
        assert form.description == before


def test_a_new_channels_height_is_typed_in_feet(engineer, assessed, structure, in_feet):
    actions.save_structure(structure.agency, building(channels=building().channels[:1]), structure)
    url = f"/records/{assessed(record_csv(QUIET)).pk}/map/"
    sent = Fields(engineer.get(url).text).values
    row = next(name for name, value in sent.items() if value == "roof").partition("-")[0]
    assert (sent["units"], sent[f"{row}-height_m"]) == ("us", "34.449")
    engineer.post(url, sent | {f"{row}-choice": "new", f"{row}-azimuth_deg": "90"})
    assert described(structure.agency, structure.slug).channels[1].height_m == 10.5


def test_a_change_is_typed_in_the_structures_zone(engineer, read, structure):
    actions.save_structure(structure.agency, building(timezone="Europe/Rome"), structure)
    url = f"/structures/town-hall/channels/{structure.channels.first().pk}/change/"
    assert "Time (Europe/Rome)" in read(url)
    for day in ("2024-03-31", "2024-10-27"):
        assert "clocks changed" in engineer.post(url, {"day": day, "time": "02:30", "gain": 2}).text
    engineer.post(url, {"day": "2024-07-01", "time": "14:00", "gain": 2})
    assert described(structure.agency, structure.slug).channels[0].changes[0].since == NOON


def test_a_drills_record_is_marked_and_cannot_be_edited(engineer, assessed, agency):
    record = assessed(record_csv(QUIET, start=NOON))
    drill = Earthquake.objects.get()
    Earthquake.objects.update(is_drill=True)
    Record.objects.update(drill=drill)
    base = f"/records/{record.pk}/"
    for url in (base, f"{base}overview/", f"{base}signals/"):
        page = engineer.get(url, follow=True).text
        assert "<title>DRILL" in page
        assert page.count('method="post"') == 1  # logging out
    for action in ("map", "withdraw", "restore"):
        assert engineer.post(f"{base}{action}/").status_code == 403
