"""Any record that waits can be completed by API, and the next one needs nothing."""

from datetime import UTC, datetime

import pytest

from shm_portal.triage import actions
from tests.support.shaking import (
    QUIET,
    SEVERE,
    accelerations,
    building,
    one_channel_at2,
    record_csv,
)


@pytest.fixture
def confirm(api, run_jobs):
    def confirm(record, **mapping):
        response = api.post(f"/api/v1/records/{record.pk}/mapping/", mapping)
        assert response.status_code == 202, response.json()
        run_jobs()
        return api.get(f"/api/v1/records/{record.pk}/").json()

    return confirm


@pytest.fixture
def found(api):
    def found(record):
        channels = api.get(f"/api/v1/records/{record.pk}/mapping/").json()["channels"]
        return {channel["name"]: channel for channel in channels}

    return found


def bare(agency, **description):
    described = building("bare", **description).model_copy(update={"channels": ()})
    return actions.save_structure(agency, described)


def logged(drift, day=1):
    """As a logger writes it: its own names, no unit, and a local time that could be either way."""
    content = record_csv(drift, unit=None, seed=day, start=datetime(2024, 3, day, tzinfo=UTC))
    content = content.replace(b"base,roof", b"Base X,Roof X").replace(b"+00:00", b"")
    return content.replace(b"2024-03-0%dT" % day, b"0%d/03/2024 " % day)


def test_a_first_upload_makes_the_channels_and_the_next_needs_nothing(
    api, agency, assessed, found, confirm
):
    structure = bare(agency)
    record = assessed(logged(SEVERE), to=structure)
    roof = found(record)["Roof X"]
    assert (record.status, set(roof["lacks"])) == (
        "needs_input",
        {"unit", "timezone", "date_order"},
    )
    draft = roof["suggestion"]["draft"]
    assert (draft["height_m"], draft["azimuth_deg"], draft["axis"]) == (10.5, None, "x")

    refused = api.post(f"/api/v1/records/{record.pk}/mapping/", {"accept_suggestions": True})
    assert refused.json()["errors"]["channels.Roof X"] == ["a new channel needs an azimuth"]
    assert not structure.channels.exists()

    answers = {"unit": "m/s2", "timezone": "asia/tokyo", "date_order": "day-first"}
    body = confirm(record, accept_suggestions=True, azimuths_deg={"x": 90}, **answers)
    assert (body["status"], body["damage_class"], body["hints"]["unit"]) == ("done", "severe", None)
    assert body["assessment"]["start"] == "2024-02-29T15:00:00Z"

    second = assessed(logged(QUIET, day=2), to=structure)
    assert second.status == "done" and not any(c["open"] for c in found(second).values())


def test_hints_given_with_the_upload_are_remembered_on_confirming(assessed, confirm, structure):
    def untimed(drift):
        rows = record_csv(drift, unit=None).split(b"\n")
        return b"\n".join(row.partition(b",")[2] for row in rows)

    confirm(assessed(untimed(QUIET), unit="m/s2", rate_hz=100))
    assert assessed(untimed(SEVERE)).status == "done"


def test_a_unit_that_contradicts_the_saved_one_is_asked_about(assessed, confirm, found):
    confirm(assessed(record_csv(QUIET, unit=None)), unit="m/s2")
    record = assessed(record_csv(SEVERE, unit=None), unit="cm/s2")
    assert (record.status, found(record)["roof"]["lacks"]) == ("needs_input", ["unit"])
    assert confirm(record, unit="m/s2")["damage_class"] == "severe"


def test_a_replaced_sensor_leaves_the_earlier_verdict_as_it_was(api, assessed, confirm):
    first = assessed(record_csv(SEVERE, unit="V"))
    assert first.lacks == ["sensitivity"]
    confirm(first, sensitivity="1 V/(m/s2)")
    second = assessed(record_csv(SEVERE, seed=1, unit="V"))
    replaced = [
        {"found": name, "action": "match", "sensitivity": "10 V/(m/s2)"}
        for name in ("base", "roof")
    ]
    drifts = [
        body["assessment"]["measured"]["peak_drift"]
        for body in (
            confirm(second, channels=replaced),
            api.get(f"/api/v1/records/{first.pk}/").json(),
        )
    ]
    assert drifts == pytest.approx([SEVERE / 10, SEVERE], rel=0.03)


def test_files_named_by_date_need_confirming_once(assessed, confirm):
    def files(drift, stamp):
        motions = accelerations(building(), drift).items()
        return {f"{name}_{stamp}.at2": one_channel_at2(values) for name, values in motions}

    first = confirm(assessed(files(QUIET, "20240301_0915")), accept_suggestions=True)
    assert first["damage_class"] == "none"
    assert assessed(files(SEVERE, "20241225_2300")).status == "done"


def test_painter_street_from_its_headers_over_forty_years(
    real_data, agency, assessed, found, confirm
):
    folder = real_data / "painter-street-overpass"
    description = {"kind": "bridge", "system": "conventional", "code_level": None, "height_m": 7.3}
    bridge = bare(agency, storeys=2, **description)

    def sent(name):
        return assessed({name: (folder / name).read_bytes()}, to=bridge)

    record = sent("nc73714181_ce89324p.zip")
    levels = {c["suggestion"]["draft"]["level"] for c in found(record).values()} - {None}
    answers = {"azimuths_deg": {"long": 270}, "heights_m": dict.fromkeys(levels, 7)}
    assert confirm(record, accept_suggestions=True, **answers)["status"] == "done"
    channels = {channel.name: channel for channel in bridge.describe().channels}
    column = [(channels[n].height_m, channels[n].azimuth_deg, channels[n].line) for n in "37"]
    assert column == [(0, 0, "center bent"), (7.3, 0, "center bent")]

    older = found(sent("capemendocino_21nov1986_ce89324p.zip"))
    assert {name for name, c in older.items() if c["open"]} == {"5", "12", "13", "14"}


def test_a_sensitivity_from_stationxml_serves_the_next_bare_miniseed(
    real_data, agency, api, assessed, confirm
):
    folder, structure = real_data / "formats" / "miniseed", bare(agency)
    files = {path.name: path.read_bytes() for path in folder.glob("CI.CLC*")}
    new = {"found": "CI.CLC..HNE", "action": "new", "height_m": 0}
    first = confirm(assessed(files, to=structure), channels=[new])
    del files["CI.CLC.xml"]
    second = api.get(f"/api/v1/records/{assessed(files, to=structure).pk}/").json()
    peaks = [body["assessment"]["measured"]["peak_acceleration_m_s2"] for body in (first, second)]
    assert second["status"] == "done" and peaks[1] == pytest.approx(peaks[0], rel=1e-4)


def test_a_miniseed_export_is_recognised_when_it_comes_back(api, agency, assessed, found, confirm):
    base, roof = (channel.model_dump() for channel in building().channels)
    channels = [base | {"name": "sensor_low"}, roof | {"name": "sensor_high"}]  # one prefix
    described = building("alike", channels=channels)
    structure = actions.save_structure(agency, described)
    start = datetime(2024, 3, 1, tzinfo=UTC)
    first = assessed(record_csv(SEVERE, described, start=start), to=structure)
    export = api.get(f"/api/v1/records/{first.pk}/export/?format=miniseed")
    again = assessed({"export.mseed": b"".join(export.streaming_content)}, to=structure)
    assert {name: one["suggestion"]["channel"] for name, one in found(again).items()} == {
        "XX.SENSO..HN1": "sensor_low",
        "XX.C0001..HN1": "sensor_high",
    }
    assert confirm(again, accept_suggestions=True, unit="m/s2")["damage_class"] == "severe"
    assert len(api.get("/api/v1/structures/alike/events/").json()["results"]) == 1
