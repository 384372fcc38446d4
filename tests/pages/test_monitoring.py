import base64
import re
from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse

from domain.hourly import Hourly, hour_at
from domain.inspection import RepairReport
from shm_portal.series import writing
from shm_portal.triage import repairing
from tests.support.everyday import STEP_M, Site, run_monitoring
from tests.support.members import logged_in

CHANGES, BASELINE, PLOTS = (
    reverse(name, args=["town-hall"])
    for name in ("monitoring", "monitoring-baseline", "monitoring-plots")
)
DAY_S = 86_400


@pytest.fixture
def site(structure, owner):
    return Site(structure, owner, days=40)


@pytest.fixture
def cracked(site):
    """Healthy for 30 days, and a crack opens on day 35."""
    site.shift("joint", 35)
    site.send()
    site.choose(0, 30)
    return site


def days(site, first_day, last_day):
    return {"healthy_from": site.at(first_day).date(), "healthy_until": site.at(last_day).date()}


def drawn(figure, name):
    """The points of the first trace of that name."""
    trace = next(trace for trace in figure["data"] if trace.get("name") == name)
    return [np.frombuffer(base64.b64decode(trace[axis]["bdata"])) for axis in "xy"]


def test_a_structure_with_no_series_says_what_to_send(structure, engineer, read):
    for address in (CHANGES, BASELINE):
        assert "Not known It has no strain, crack, tilt or frequency series" in read(address)
        assert reverse("upload", args=[structure.slug]) in engineer.get(address).text
    assert engineer.get(PLOTS).status_code == 404


def test_from_raw_series_to_no_change(site, engineer, read, viewer):
    site.send()
    assert engineer.get(CHANGES, {"empty": ""}).url == CHANGES
    assert "Not known Nothing is judged until a healthy period is chosen" in read(CHANGES)
    assert "covers 100 % of all its readings" in read(BASELINE, **days(site, 0, 40))
    assert int(re.search(r"covers (\d+) %", read(BASELINE, **days(site, 1, 1)))[1]) < 90

    chosen = days(site, 0, 29) | {"reason": "Surveyed."}
    assert "Fit a baseline" not in logged_in(viewer).get(BASELINE).text
    assert logged_in(viewer).post(BASELINE, chosen).status_code == 403
    assert engineer.post(BASELINE, chosen).url == CHANGES
    assert "Not known A baseline is being fitted" in read(CHANGES)
    assert 'data-every-ms="2500"' in engineer.get(CHANGES).text
    run_monitoring()

    words = read(CHANGES)
    assert "No No change in 2 series" in words
    assert f"{chosen['healthy_from']} to {chosen['healthy_until']}" in words
    assert "Model Line" in words and "It keeps returning to zero" in words
    assert re.search(r"Without other series: line [\d.]+ mm \(used\)", words)
    assert "No change in 2 series" in read(reverse("structure", args=["town-hall"]))
    assert "1 In force" in read(BASELINE)


def test_a_period_that_cannot_be_used_says_why(site, engineer, read, owner):
    site.send()
    report = RepairReport(repaired_at=site.at(20), description="Grouted", damage_class="none")
    repairing.record_repair(site.structure, report, owner)
    assert f'name="healthy_from" value="{site.at(21).date()}"' in engineer.get(BASELINE).text
    assert "It spans the repair of" in read(BASELINE, **days(site, 0, 30))
    for period, fault in (
        (days(site, 0, 30), "The period spans the repair of"),
        (days(site, 0, 3), "The period must hold 7 days"),
        (days(site, 9, 3), "The last day comes before the first"),
        (days(site, 21, 45), "This day is in the future"),
        ({"healthy_from": "0001-01-01", "healthy_until": "9999-12-31"}, "Check the year"),
    ):
        assert fault in engineer.post(BASELINE, period | {"reason": "Surveyed."}).text
    assert not site.structure.baselines.exists()


def test_the_last_day_is_whole_in_the_agencys_zone(site, engineer, agency):
    agency.timezone = "Asia/Tokyo"
    agency.save()
    site.send()
    engineer.post(BASELINE, days(site, 2, 20) | {"reason": "Surveyed.", "omitted": ["joint"]})
    baseline = site.structure.baselines.get()
    assert baseline.healthy_until == site.at(20).replace(hour=15)
    assert baseline.healthy_until - baseline.healthy_from == timedelta(days=19)
    assert baseline.omitted == ["joint"]


def test_an_alarm_is_shown_first_and_reviewed(cracked, engineer, read, viewer, owner):
    (alarm,) = cracked.marking
    words, address = read(CHANGES), reverse("monitoring-review", args=[alarm.pk])
    assert "Yes Since" in words and "One sensor alone Still beyond the limit" in words
    assert float(re.search(r"\+([\d.]+) mm", words)[1]) == pytest.approx(STEP_M * 1e3, rel=0.1)
    assert "joint Alarm crack No change temperature Weather" in words
    alert = owner.agency.alerts.get(kind="changed")
    assert "Changed Not explained by the weather" in read(reverse("alert", args=[alert.pk]))
    owner.agency.units = "us"
    owner.agency.save()
    inches = float(re.search(r"\+([\d.]+) in", read(CHANGES))[1])
    assert inches == pytest.approx(STEP_M / 0.0254, rel=0.1)
    assert address not in logged_in(viewer).get(CHANGES).text

    refused = engineer.post(address, {"finding": "sensor_fault", "note": " "}, follow=True)
    assert "Nothing was changed" in refused.text and cracked.marking
    engineer.post(address, {"finding": "sensor_fault", "note": "A loose bracket."})
    words = read(CHANGES)
    assert "Sensor fault. A loose bracket. Reviewed by owner" in words
    assert "No change in 1 of 2 series" in words and not cracked.marking


def test_an_alarm_that_another_followed_no_longer_stands_alone(site, read):
    site.shift("joint", 32)
    site.shift("crack", 37)
    site.send()
    site.choose(0, 30)
    alarms = read(CHANGES).split("Alarm since", 1)[1]
    assert "It was followed by a change in crack" in alarms and "One sensor alone" not in alarms
    assert "joint Alarm crack Alarm" in alarms
    assert "See the alarm" in read(reverse("structure", args=["town-hall"]))


def test_the_plots_show_the_step_its_alarm_and_the_healthy_period(cracked, engineer):
    figure = engineer.get(PLOTS, {"series": "joint", "points": 200}).json()
    _, readings_mm = drawn(figure, "Reading")
    assert len(readings_mm) < 250
    assert readings_mm.max() == pytest.approx(cracked.values[2].max() * 1e3, rel=1e-6)
    assert np.nanmin(drawn(figure, "Alarm")[0]) / DAY_S == pytest.approx(35.5, abs=0.5)
    assert np.nanmax(drawn(figure, "Healthy")[0]) == 30 * DAY_S

    close = engineer.get(PLOTS, {"series": "joint", "from_s": 37 * DAY_S, "to_s": 39 * DAY_S})
    (_, readings_mm), (_, predicted_mm) = (drawn(close.json(), n) for n in ("Reading", "Predicted"))
    assert len(readings_mm) == 48
    assert np.mean(readings_mm - predicted_mm) == pytest.approx(STEP_M * 1e3, rel=0.1)
    for query, code in (({"from_s": "nan"}, 400), ({"series": "x"}, 404), ({"from_s": 1e11}, 200)):
        assert engineer.get(PLOTS, query).status_code == code


def test_the_page_draws_the_plots_before_any_script_does(cracked, engineer):
    page = engineer.get(CHANGES).text
    readings = re.search(r'stroke: var\(--series-0\)[^>]* d="([^"]+)"', page)[1]
    xs, ys = np.array(re.findall(r"[ML](\d+) ([\d.]+)", readings), float).T
    ticks = re.findall(r'y="(\d+)" text-anchor="end">([\d.]+)<', page.split("Residual")[0])
    to_mm = np.polyfit([int(y) - 4 for y, _ in ticks], [float(mm) for _, mm in ticks], 1)
    peak = cracked.values[2].argmax()
    assert np.polyval(to_mm, ys.min()) == pytest.approx(cracked.values[2, peak] * 1e3, abs=0.003)
    assert xs[ys.argmin()] / 2000 == pytest.approx(peak / (40 * 24), abs=0.002)
    assert "outline" not in engineer.get(CHANGES, headers={"Sec-Fetch-Dest": "empty"}).text


def test_a_series_is_shown_with_its_own_thermometer_and_units(site, engineer, read, agency):
    cellar = np.random.default_rng(1).normal(10, 0.1, (1, 24 * site.days))
    site.write(Hourly(site.first_hour, ("cellar",), ("temperature",), cellar))
    site.shift("joint", 35)
    site.send()
    site.structure.series.filter(name="joint").update(quantity="other", unit="digits")
    site.choose(0, 30)
    agency.units = "us"
    agency.save()
    figure = engineer.get(PLOTS, {"series": "joint"}).json()
    titles = [heading["title"] for heading in figure["headings"]]
    assert (titles[0], titles[3:]) == ("joint (digits)", ["temperature (°F)"])
    assert drawn(figure, "")[1].max() == pytest.approx(1.8 * site.values[0].max() + 32)
    words = read(CHANGES)
    assert re.search(r"\+[\d.]+ digits", words) and re.search(r"alarms [\d.]+ digits", words)
    assert re.search(r"Range of temperature 4[\d.]+ °F to 7[\d.]+ °F", words)


def test_old_readings_say_what_they_showed(site, read):
    site.send(35)
    site.choose(0, 30)
    assert re.search("Not known .* were scored, no alarm lasted 24 hours", read(CHANGES))


def test_a_name_stays_text(site, engineer):
    name = '<b onclick="x">a&b %{y}'
    writing.write(site.structure, Hourly(hour_at(site.at(0)), (name,), ("tilt",), np.ones((1, 9))))
    for address in (CHANGES, BASELINE):
        assert "<b onclick" not in engineer.get(address).text
    figure = engineer.get(PLOTS, {"series": name}).json()
    assert figure["headings"][0]["title"] == f"{name} (mrad)"  # which the script sets as text
    assert "onclick" not in str([figure["data"], figure["layout"]])


def test_a_clock_far_ahead_does_not_stretch_the_plots(site, engineer, read):
    site.send()
    ahead = Hourly(hour_at(site.at(73_000)), ("crack",), ("displacement",), np.ones((1, 1)))
    writing.write(site.structure, ahead)
    assert engineer.get(PLOTS).json()["duration_s"] < 41 * DAY_S
    assert f"3 series {site.at(0).date()} to" in read(CHANGES)
    assert "span 0 days" in read(BASELINE, **days(site, -30, -20))
