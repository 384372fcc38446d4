import json

import numpy as np
import pytest

from domain.flags import Effect
from domain.trace import Mark, Trace
from ingest.table_writer import write_csv
from shm_portal.assessments import history
from shm_portal.pages.clock_ticks import clock_ticks
from shm_portal.triage import actions
from tests.support.shaking import building
from tests.support.storing import START, store, two_earthquakes, unpacked

NOISE = np.random.default_rng(0).normal(size=200_000)


@pytest.fixture
def stored(send):
    return lambda *traces: f"/records/{store(send(b'bytes'), traces).pk}/signals/"


def drawn(figure, name):
    return [trace for trace in figure["data"] if trace["name"] == name]


def test_windows_link_to_their_assessments_and_flags_say_their_effect(engineer, read, assessed):
    record = assessed(write_csv(two_earthquakes()))
    url = f"/records/{record.pk}/signals/"
    assert f"Has a gap. {Effect.HOLE}" in read(url)
    assert read(url).count("An earthquake") == 2
    for assessment in history.current(record):
        assert f"/assessments/{assessment.pk}/" in engineer.get(url).text
    shading, _ = drawn(engineer.get(f"{url}zoom.json").json(), "earthquake")
    begins_s = sorted(row.window.offset_s for row in history.current(record))
    assert unpacked(shading["x"])[::6] == pytest.approx(begins_s)


def test_a_plot_keeps_one_spike_and_breaks_at_one_missing_sample(engineer, stored):
    values = NOISE.copy()
    values[50_001], values[150_000] = 99, np.nan
    marks = (Mark("spike", 500.01, 500.02),)
    url = stored(Trace("roof", values, 100, flags=("spike",), marks=marks))
    response = engineer.get(f"{url}zoom.json")
    figure = json.loads(response.content, parse_constant=pytest.fail)
    (line,) = drawn(figure, "roof")
    times_s, heights = unpacked(line["x"]), unpacked(line["y"])
    assert len(heights) < 2100 and np.nanmax(heights) == 99 < figure["layout"]["yaxis"]["range"][1]
    assert times_s[np.isnan(heights)] == pytest.approx([1500] * 2, abs=2)
    for flag, at_s in (("spike", 500), ("gap", 1500)):
        _, handle = drawn(figure, flag)
        assert unpacked(handle["x"]) == pytest.approx([at_s], abs=2)
        assert Effect.HOLE in handle["hovertext"].replace("<br>", " ")


def test_a_flag_on_a_channel_that_no_verdict_uses_claims_no_effect(read, stored):
    page = read(stored(Trace("spare", NOISE[:200], 100, flags=("clipped",))))
    assert f"Is clipped. {Effect.HARMLESS}" in page


def test_a_reading_between_two_gaps_is_drawn(engineer, stored):
    values = np.full(500, np.nan)
    values[[7, 300, 301]] = 1, 2, 3
    figure = engineer.get(f"{stored(Trace('roof', values, 1))}zoom.json").json()
    assert unpacked(drawn(figure, "roof")[1]["y"]).tolist() == [1]


def test_corrections_are_applied_and_said(engineer, read, stored, agency, structure):
    url = stored(Trace("roof", np.arange(200.0), 100))
    assert "No channel's settings alter" in read(url)
    roof = {"name": "roof", "height_m": 10.5, "azimuth_deg": 90, "polarity": -1}
    actions.save_structure(agency, building(channels=[roof]), structure)
    assert "Corrected: polarity reversed" in read(url)
    assert unpacked(drawn(engineer.get(f"{url}zoom.json").json(), "roof")[0]["y"])[-1] == -199


def test_many_channels_are_paged_and_chosen(engineer, read, stored):
    url = stored(*(Trace(f"c{number}", NOISE[:50], 10) for number in range(70)))
    assert "33 to 64 of 70" in read(url, page=2)
    for query, names in (({"page": 3}, range(64, 70)), ({"channel": ["c9", "c3"]}, (9, 3))):
        headings = engineer.get(f"{url}zoom.json", query).json()["headings"]
        assert [heading["title"] for heading in headings] == [f"c{n} (m/s2)" for n in names]


def test_a_files_words_are_never_markup(engineer, stored):
    said = {"source_unit": "<i>%{x}", "flags": ("flat",), "marks": (Mark("flat", 0, 1),)}
    url = stored(Trace("<a href=x>", NOISE[:200], 100, "other", **said))
    for trace in engineer.get(f"{url}zoom.json").json()["data"]:
        texts = "".join(trace.get(key, "") for key in ("name", "hovertext", "hovertemplate"))
        assert "<a" not in texts and "<i" not in texts and "%{x}" not in texts
    assert "<a href=x>" not in engineer.get(url).text


def test_what_cannot_be_shown_or_exported_is_explained(engineer, read, send, stored):
    assert "No samples have been read" in read(f"/records/{send(b'other').pk}/signals/")
    url = stored(Trace("roof", NOISE[:200], 100))
    assert "runs from 0 to 2 s" in read(url, **{"from": 5})
    assert "has no clock time" in read(f"{url}export/", format="miniseed")
    assert engineer.get(f"{url}zoom.json", {"to_s": "x"}).status_code == 400


@pytest.mark.parametrize("path", ["", "zoom.json", "export/"])
def test_signals_belong_to_one_agency(client, stored, viewer, outsider, path):
    url = stored(Trace("roof", NOISE[:200], 100)) + path
    assert client.get(url).status_code == 302
    for user, status in ((outsider, 404), (viewer, 200)):
        client.force_login(user)
        assert client.get(url).status_code == status


@pytest.mark.parametrize(
    ("view", "places_s", "labels"),
    [
        (
            (100, 1000),
            [300, 600, 900],
            ["23:55<br>2024-03-09 UTC", "00:00<br>2024-03-10 UTC", "00:05"],
        ),
        ((1.01, 1.12), [1.05, 1.1], ["23:50:01.05<br>2024-03-09 UTC", "23:50:01.10"]),
        ((0, 150_000), [600, 87_000], ["2024-03-10<br>UTC", "2024-03-11<br>UTC"]),
    ],
)
def test_ticks_fall_on_round_clock_times(view, places_s, labels):
    ticks = clock_ticks(START, view, most=3, zone_name="UTC")
    assert (ticks["tickvals"], ticks["ticktext"]) == (places_s, labels)
