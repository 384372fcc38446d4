"""The record's page as a form: what it shows, and what sending it as it stands does."""

from html.parser import HTMLParser

import numpy as np
import pytest

from domain.flags import Effect
from domain.trace import Header, Trace
from shm_portal.assessments import history
from shm_portal.pages.templatetags.records import small_plot
from shm_portal.records import samples
from shm_portal.records.models import Record
from shm_portal.triage import actions
from tests.support.shaking import QUIET, SEVERE, building, record_csv
from tests.support.storing import store


class Fields(HTMLParser):
    """What a browser would send from the mapping form."""

    def __init__(self, markup):
        super().__init__()
        self.values = {}
        self.feed(markup.partition("/map/")[2].partition("</form>")[0])

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        if tag == "select":
            self.menu = attributes["name"]
        elif tag == "option" and "selected" in attributes:
            self.values[self.menu] = attributes["value"]
        elif tag == "input" and (attributes["type"] != "checkbox" or "checked" in attributes):
            self.values[attributes["name"]] = attributes.get(
                "value", "on" * ("checked" in attributes)
            )


@pytest.fixture
def submit(engineer):
    def submit(record, changes=()):
        url = f"/records/{record.pk}/map/"
        return engineer.post(url, Fields(engineer.get(url).text).values | dict(changes))

    return submit


@pytest.fixture
def stored(send):
    """A record that waits with these headers, by channel name."""

    def stored(headers, **options):
        record = send(repr(headers).encode(), **options)
        values = np.sin(np.arange(500.0))
        store(record, [Trace(name, values, 100, header=h) for name, h in headers.items()])
        Record.objects.filter(pk=record.pk).update(status="needs_input", lacks=["channels"])
        return record

    return stored


def test_suggestions_are_confirmed_with_one_press(read, assessed, submit, run_jobs, structure):
    def renamed(drift):
        return record_csv(drift).replace(b"base", b"Base accel").replace(b"roof", b"ROOF-acc")

    record = assessed(renamed(SEVERE))
    assert "Suggested: roof. At 10.5 m, 90° E. The names differ" in read(f"/records/{record.pk}/")
    assert structure.describe() == building()
    assert submit(record).status_code == 302
    run_jobs()
    assert "Severe damage" in read(f"/records/{record.pk}/")
    assert "Confirmed just now by owner" in read(f"/records/{record.pk}/overview/")
    assert "No damage found" in read(f"/records/{assessed(renamed(QUIET)).pk}/")


def test_an_extra_channel_is_shown_beside_the_verdict_until_it_is_decided(
    engineer, read, assessed, submit, viewer
):
    spare = {"name": "<i>spare</i>", "height_m": 3.5, "azimuth_deg": 90}
    record = assessed(record_csv(SEVERE, building(channels=[*building().channels, spare])))
    url = f"/records/{record.pk}/"
    assert "Severe damage" in read(url) and "3 channels found, 1 to confirm" in read(url)
    assert "<i>spare</i>" in read(url) and "<i>" not in engineer.get(url, follow=True).text
    assert "A new channel needs a height and an azimuth" in submit(record).text
    submit(record, {"c2-choice": "ignore"})
    assert engineer.get(url).url.startswith("/assessments/")


def test_a_disputed_match_is_not_confirmed_unread(read, stored, submit, structure):
    record = stored({"base": Header(), "roof": Header(azimuth_deg=270)})
    assert "The header says 270°, and the channel points to 90°" in read(f"/records/{record.pk}/")
    assert "It needs a decision of its own" in submit(record).text
    submit(record, {"c1-choice": "match:roof", "c1-moved_azimuth_deg": "270"})
    roof = structure.describe().channels[1]
    assert (roof.azimuth_deg, roof.at(None).azimuth_deg) == (90, 270)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"c0-height_m": "tall"}, "Enter a number"),
        ({"c0-height_m": "34"}, "above the structure"),
        ({"axis:tran": "400"}, "less than or equal to 360"),
        ({"c0-found": "another"}, "has been read again"),
        ({"c0-choice": "explode"}, "needs the name"),
    ],
)
def test_a_faulty_form_saves_nothing(stored, submit, structure, changes, words):
    record = stored({"1": Header(direction="Tran", place="2nd floor")})
    assert words in submit(record, {"c0-choice": "new", "axis:tran": "0"} | changes).text
    assert structure.describe() == building()


@pytest.mark.thorough
def test_a_thousand_channels_are_confirmed_from_one_light_page(engineer, agency, stored, submit):
    structure = actions.save_structure(agency, building("big").model_copy(update={"channels": ()}))
    headers = {str(n): Header(direction="H1", place=f"Floor {n % 4 + 1}") for n in range(1000)}
    record = stored(headers, to=structure)
    assert len(engineer.get(f"/records/{record.pk}/", follow=True).content) < 400_000
    changes = {"axis:h1": "30", "accept_suggestions": "on", "c0-choice": ""}
    assert submit(record, changes).status_code == 302
    channels = structure.describe().channels
    assert (len(channels), {channel.azimuth_deg for channel in channels}) == (999, {30})


def test_a_small_plot_reaches_its_extremes_and_leaves_gaps_empty():
    assert 'd="M0 0V21M2 20V40"' in small_plot([[0, 5], None, [-5, 0]])
    assert "No samples" in small_plot([None])


def test_a_verdict_warns_while_a_header_disagrees(read, assessed, submit):
    record = assessed(record_csv(QUIET))
    url, warning = f"/assessments/{history.worst_current(record).pk}/", "files disagree with 1"
    assert warning not in read(url)
    samples.current(record).filter(name="roof").update(header={"azimuth_deg": 0})
    assert warning in read(url) and "No damage found" in read(url)
    submit(record, {"c1-choice": "match:roof"})
    assert warning not in read(url)


def test_a_flag_on_a_vertical_channel_is_not_said_to_affect_the_verdict(read, agency, assessed):
    base, roof = (channel.model_dump() for channel in building().channels)
    upright = building("upright", channels=[base, roof | {"vertical": True, "azimuth_deg": None}])
    record = assessed(record_csv(QUIET), to=actions.save_structure(agency, upright))
    samples.current(record).filter(name="roof").update(flags=["clipped"])
    for page in ("overview", "signals"):
        assert f"s clipped. {Effect.HARMLESS}" in read(f"/records/{record.pk}/{page}/")
