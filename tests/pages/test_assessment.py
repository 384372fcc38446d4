from dataclasses import replace

import numpy as np
import pytest

from domain.assessment import DriftEstimate
from domain.flags import Effect
from domain.structure import Structure
from ingest.source import Hints
from ingest.table_writer import write_csv
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.display.drift_scale import drift_scale
from shm_portal.triage import actions
from tests.support.shaking import QUIET, SEVERE, building, record_csv
from tests.support.storing import GAP_S, two_earthquakes, unpacked

CHANCES = {"none": 0.004, "minor": 0.196, "moderate": 0.7, "severe": 0.1}


@pytest.fixture
def page_with(read, assessed):
    """The page of a quiet record's assessment, with some of its fields changed."""
    row = history.worst_current(assessed(record_csv(QUIET)))

    def page_with(**changes):
        result = row.outcome()
        changed = type(result).model_validate(result.model_dump() | changes)
        Assessment.objects.filter(pk=row.pk).update(result=changed.model_dump_json())
        return read(f"/assessments/{row.pk}/")

    return page_with


def test_the_verdict_stands_with_its_evidence(read, assessed):
    record = assessed(record_csv(SEVERE))
    result = history.worst_current(record).outcome()
    page = read(f"/records/{record.pk}/")
    for words in (
        result.reason,
        *result.not_assessed,
        f"Measured {result.measured.peak_drift * 100:.2f} %",
        f"floor {result.measured.floor_drift * 100:.2f} %",
        "Minor begins at 0.50 %, moderate at 0.80 % and severe at 2.00 %",
        "Spectral acceleration, 1 s",
        "supports an inspection and does not replace one",
        record.files.get().sha256,
    ):
        assert words in page
    assert "The structure's state is" not in page


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"borderline": True}, "Borderline"),
        ({"possible_collapse": True}, "Possible collapse"),
        ({"estimate_only": True}, "Estimate only"),
        ({"signal_lost": True}, "Signal lost"),
        ({"doubts": ["channel <b> is clipped"]}, "Channel <b> is clipped"),
        ({"channels": [{"name": "x", "used": False, "flags": ["dead"]}]}, "x shows no motion"),
        ({"clock_shifts_s": {"roof": -75}}, "roof: 1 min 15 s earlier"),
        ({"clock_offer_s": {"roof": 3}}, "Align the clocks"),
        ({"probabilities": CHANCES}, "Severe 10 % Moderate 70 % Minor 20 % None < 1 %"),
    ],
)
def test_qualifiers_are_shown_only_when_they_hold(page_with, change, words):
    assert words not in page_with()
    assert words in page_with(**change)


def test_isolator_travel_stands_against_its_capacity(read, agency, assessed):
    heights_m = {"pit": -2, "base": 0, "roof": 10.5}
    channels = [{"name": n, "height_m": m, "azimuth_deg": 90} for n, m in heights_m.items()]
    isolated = building("isolated", channels=channels, isolation={"height_m": 0, "capacity_m": 0.4})
    record = assessed(record_csv(SEVERE, isolated), to=actions.save_structure(agency, isolated))
    travel_m = history.worst_current(record).outcome().directions[0].isolator.peak_m
    page = read(f"/records/{record.pk}/")
    assert f"The isolators travelled {travel_m * 1000:.1f} mm of their 400.0 mm" in page


def test_probabilities_do_not_reassure_about_an_unknown(page_with):
    page = page_with(damage_class="unknown", probabilities={"none": 0.97, "minor": 0.03})
    assert "97" not in page.partition("Class probabilities")[2].partition("Not assessed")[0]
    assert "cannot rule out damage" in page
    assert "Priority weight – damage unknown" in page


def test_a_quiet_aftershock_points_to_the_standing_damage(read, assessed):
    assessed(record_csv(SEVERE))
    page = read(f"/records/{assessed(record_csv(QUIET)).pk}/")
    assert "The structure's state is Severe, which this record does not lower" in page


def test_a_replaced_result_says_so_and_keeps_its_settings(
    engineer, read, agency, structure, assessed, run_jobs
):
    record = assessed(record_csv(QUIET))
    first = f"/assessments/{history.worst_current(record).pk}/"
    actions.save_structure(agency, building(system="C2"), structure)
    assert "This result is out of date" in read(first)
    run_jobs()
    assert "Superseded. This record has been assessed again" in read(first)
    assert first in engineer.get(f"/records/{record.pk}/", follow=True).text
    assert Structure.from_toml("", engineer.get(f"{first}description.toml").content) == building()
    assert engineer.get(f"{first}timeline.json").status_code == 200  # the same signals


def test_a_replaced_result_is_not_drawn_over_other_signals(engineer, read, assessed, run_jobs):
    record = assessed(record_csv(QUIET, unit=None), unit="m/s2")
    first = f"/assessments/{history.worst_current(record).pk}/"
    assert engineer.get(f"{first}timeline.json").status_code == 200
    actions.supply(record, Hints(unit="g"))
    run_jobs()
    assert engineer.get(f"{first}timeline.json").status_code == 404
    assert "has been read differently since" in read(first)


def test_each_earthquake_of_a_record_has_its_own_page_and_plot(engineer, read, assessed):
    record = assessed(write_csv(two_earthquakes()))
    first, second = sorted(history.current(record), key=lambda row: row.window.offset_s)
    assert "Earthquake 1 of 2" in read(f"/assessments/{first.pk}/")
    page = engineer.get(f"/assessments/{second.pk}/").text
    assert "Earthquake 2 of 2" in page and f"/assessments/{first.pk}/" in page
    assert f"/records/{record.pk}/signals/?from={second.window.offset_s:.6f}" in page
    assert "roof has a gap. " + Effect.HOLE in read(f"/assessments/{second.pk}/")

    figure = engineer.get(f"/assessments/{second.pk}/timeline.json").json()
    (drift,) = second.outcome().directions[0].drifts
    (line,) = (trace for trace in figure["data"] if trace["name"] == drift.place)
    sizes = np.abs(unpacked(line["y"]))
    assert np.nanmax(sizes) == pytest.approx(100 * drift.peak_drift, rel=1e-3)
    assert unpacked(line["x"])[np.nanargmax(sizes)] == pytest.approx(drift.time_s)
    shading = next(trace for trace in figure["data"] if trace["name"] == "gap")
    corners_s = second.window.offset_s + unpacked(shading["x"])
    assert (np.nanmin(corners_s), np.nanmax(corners_s)) == pytest.approx(GAP_S, abs=0.011)


def test_a_record_with_no_earthquake_says_that_it_does_not_count(read, assessed):
    resting = [replace(trace, values=trace.values[:30_000]) for trace in two_earthquakes()]
    page = read(f"/assessments/{history.worst_current(assessed(write_csv(resting))).pk}/")
    assert "This is ambient vibration, and no earthquake" in page
    assert "does not count towards the structure's state" in page


def test_a_record_with_no_usable_channel_has_a_page(read, assessed):
    flat = b"time (s),base (g),roof (g)\n" + b"".join(b"%.2f,0,0\n" % (n / 100) for n in range(999))
    assert "Damage cannot be ruled out" in read(f"/records/{assessed(flat).pk}/")


def test_drifts_fall_in_the_band_of_their_class(assessed):
    direction = history.worst_current(assessed(record_csv(QUIET))).outcome().directions[0]
    estimate = DriftEstimate(low=0.008, median=0.014, high=0.2)
    changes = {"floor_drift": 0.0025, "peak_drift": 0.0065, "estimated_peak_drift": estimate}
    scale = drift_scale(direction.model_copy(update=changes))
    assert scale.ticks == [(25, 0.005), (50, 0.008), (75, 0.02)]
    assert (scale.floor, scale.peak, *scale.estimate[:2]) == (12.5, 37.5, 50, 62.5)
    assert 75 < scale.estimate[2] < 100
