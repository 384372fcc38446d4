from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from inference.card import shipped_cards
from inference.evidence.timeline import Series
from shm_portal.assessments.models import Assessment
from shm_portal.assessments.signals import Signals
from shm_portal.reports.pdf.plots import SignalPlot
from shm_portal.triage import actions
from tests.support.shaking import MODERATE, QUIET, SEVERE, building

ESTIMATE = {"median": 0.0031, "low": 0.0021, "high": 0.0041}


def with_model(row, **changes):
    """As if the shipped model had spoken."""
    sha256, result = shipped_cards()[0].sha256, row.outcome().model_dump()
    result["directions"][0]["estimated_peak_drift"] = ESTIMATE
    result |= {
        "model": {"name": "hybrid", "preset": "compact", "sha256": sha256},
        "probabilities": {"none": 0.97, "minor": 0.03},
        "estimated_peak_drift": ESTIMATE,
        "priority_weight": 0.123,
        "resets": [{"time_s": 14.2, "azimuth_deg": 90, "gate": 0.9}],
    }
    changed = type(row.outcome()).model_validate(result | changes)
    rows = Assessment.objects.filter(pk=row.pk)
    rows.update(result=changed.model_dump_json(), weights_sha256=sha256)
    return row


def test_the_verdict_stands_with_its_evidence(pdf, site, shake, tonight):
    row = shake(site("hall", timezone="Asia/Tokyo"), SEVERE)
    result, report = row.outcome(), pdf(row)
    for words in (
        result.reason,
        result.not_assessed[0][1:],
        f"Largest drift {100 * result.measured.peak_drift:.2f} %",
        f"0 to 10.5 m: peak {100 * result.measured.peak_drift:.2f} %",
        "0.50 % 0.80 % 2.00 % 5.00 %",
        f"{tonight.astimezone(ZoneInfo('Asia/Tokyo')):%Y-%m-%d %H:%M:%S} JST",
        row.files[0]["sha256"],
        "The model was not used",
        "No signed inspection",
        "Only an inspector sets a placard",
        "Signature",
    ):
        assert words in report.text
    for words in ("present state", "SUPERSEDED", "WITHDRAWN", "DRILL", "SIMULATED", "simulation"):
        assert words not in report.text
    count = len(report.pages)
    assert all(f"Page {n} of {count}" in page for n, page in enumerate(report.pages, start=1))
    assert report.says_on_every_page(str(row.pk)) and report.says_on_every_page("JST by owner")
    assert not any(page.images for page in report.reader.pages)


def test_the_model_is_named_and_never_reassures_about_an_unknown(pdf, structure, shake):
    row = shake(structure, QUIET)
    reassuring = ("97 %", "0.31 %", "0.123", "● None", "east-west: none")
    known = pdf(with_model(row)).text.lower()
    assert all(words.lower() in known for words in reassuring)
    assert shipped_cards()[0].sha256 in known and "14.2 s" in known and "simulation alone" in known

    unknown = pdf(with_model(row, damage_class="unknown", doubts=["roof is clipped"])).text
    assert not any(words.lower() in unknown.lower() for words in reassuring)
    assert "Unknown does not mean undamaged. • Roof is clipped" in unknown


def test_qualifications_and_flags(pdf, structure, shake):
    said = {
        "Borderline": {"borderline": True},
        "Possible collapse": {"possible_collapse": True},
        "Estimate only": {"estimate_only": True},
        "Signal lost": {"signal_lost": True},
        "Shows no motion": {"channels": [{"name": "x", "used": False, "flags": ["dead"]}]},
        "roof -0.250 s": {"clock_shifts_s": {"roof": -0.25}},
    }
    row = shake(structure, QUIET)
    plain = pdf(row).text
    changes = {name: value for change in said.values() for name, value in change.items()}
    qualified = pdf(with_model(row, **changes)).text
    assert [words for words in said if words in plain or words not in qualified] == []


def test_isolator_travel_stands_against_its_capacity(pdf, structure, shake):
    row = shake(structure, QUIET)
    (direction,) = row.outcome().model_dump()["directions"]
    travel = {"isolator": {"peak_m": 0.25, "floor_m": None, "capacity_m": 0.4}}
    text = pdf(
        with_model(row, directions=[direction | travel, direction | {"azimuth_deg": 0}])
    ).text
    assert "travel 250.0 mm – Isolator travel, floor – – Isolator capacity 400.0 mm –" in text


def test_more_doubts_than_a_page_holds(pdf, structure, shake):
    doubts = [f"channel {number} is clipped" for number in range(200)]
    text = pdf(with_model(shake(structure, QUIET), doubts=doubts)).text
    assert all(doubt.capitalize() in text for doubt in doubts)


def test_a_quiet_aftershock_shows_the_standing_damage(pdf, structure, shake, tonight):
    shake(structure, SEVERE)
    report = pdf(shake(structure, QUIET, tonight + timedelta(minutes=8)))
    assert "present state is severe, which this record does not lower" in report.pages[0]


def test_what_no_longer_counts_is_marked_on_every_page(pdf, owner, structure, shake, run_jobs):
    row = shake(structure, QUIET)
    actions.save_structure(owner.agency, building(system="C2", simulated=True), structure)
    assert pdf(row).says_on_every_page("SIMULATED · OUT OF DATE")
    run_jobs()
    actions.withdraw(row.window.record, owner)
    report = pdf(row)
    assert report.says_on_every_page("SIMULATED · WITHDRAWN · SUPERSEDED")
    assert "concrete moment frame" in report.text  # as it was assessed


def test_a_drill_is_not_compared_with_the_real_state(pdf, engineer, structure, shake, drill):
    shake(structure, SEVERE)
    row = shake(structure, QUIET, drill_id=drill.pk)
    report = pdf(row)
    assert report.says_on_every_page("DRILL") and 'filename="drill-' in report.file_name
    assert "is severe" not in report.text
    context = engineer.get(f"/assessments/{row.pk}/").context
    assert (context["drill"], context["state_is_worse"]) == (drill.pk, False)


def test_the_inspector_stands_beside_the_model(pdf, structure, shake, inspect):
    row = shake(structure, MODERATE)
    notes = "<font size=90>Sheared</para> &amp; " + "crushed\n" * 300 + "The end."
    inspect(structure, "severe", "unsafe", notes=notes, conditions={"leaning": "severe"})
    text = pdf(row).text
    assert "▲ Moderate ✖ Severe Unsafe owner" in text
    assert "Leaning structure or storey: severe" in text and "present state is severe" in text
    assert "<font size=90>Sheared</para> &amp;" in text
    assert text.count("crushed") == 300 and "The end." in text


def test_units_and_paper_follow_the_reader(pdf, owner, structure, shake):
    row = shake(structure, QUIET)
    owner.own_units = "us"
    owner.save()
    report = pdf(row)
    assert "34.45 ft high" in report.text and "0 to 34.4 ft" in report.text
    assert "10.5 m" not in report.text.replace(row.reason, "")
    assert report.reader.pages[0].mediabox.width == 612


def test_a_record_that_could_not_be_measured_still_has_a_report(pdf, structure, shake):
    row = with_model(shake(structure, QUIET), damage_class="unknown", directions=[])
    assert "Unknown" in pdf(row).text


def test_signals_that_were_read_anew_are_not_drawn(pdf, structure, shake, monkeypatch):
    row = shake(structure, QUIET)
    monkeypatch.setattr("shm_portal.records.samples.unchanged_since", lambda *_: False)
    assert "this result's signals are not drawn" in pdf(row).text


def test_the_drawn_line_reaches_a_peak_of_one_sample_and_breaks_at_a_gap(
    pdf, structure, shake, monkeypatch
):
    row = shake(structure, QUIET)
    values = np.random.default_rng(0).normal(scale=1e-5, size=400_000)
    values[123_457], values[300_000] = -0.002, np.nan
    signals = Signals([Series("drift", "storey", 90, 3.5, 0, 10_000, values)], {})
    monkeypatch.setattr("shm_portal.assessments.signals.signals_of", lambda _: signals)

    paths = [[]]
    for page in pdf(row).reader.pages:
        for operands, operator in page.get_contents().operations:
            if operator in (b"m", b"l"):
                paths[-1].append((operator, *map(float, operands)))
            else:
                paths.append([])
    line = max(paths, key=len)
    plot = SignalPlot(row.outcome(), row.outcome().directions[0], signals.series, {})
    _, *lowest = min(line, key=lambda step: step[2])
    assert lowest == pytest.approx([plot.x(12.3457), plot.y(-0.2)], abs=0.01)
    assert lowest[1] > plot.BOTTOM and len(line) < 2000
    assert [step[0] for step in line].count(b"m") == 2
