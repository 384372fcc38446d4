import csv
import io
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shm_portal.agencies.models import Role
from shm_portal.audit import log
from shm_portal.audit.models import Entry
from shm_portal.reports import lists
from shm_portal.triage import actions, assigning
from tests.support.fixtures import api_client
from tests.support.shaking import MODERATE, QUIET, SEVERE, record_csv

ONE = {"value": lambda value: value, "after": lambda _: 1}


def rows_of(response):
    assert response.status_code == 200
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("＝1+1", "'＝1+1"),
        ("Hall;+1", "Hall;'+1"),
        ("Hall\r\n=1", "Hall =1"),
        ('Şişli, "東京"', 'Şişli, "東京"'),
        (-2.5, "-2.5"),
        (np.float32(-0.25), "-0.25"),
        (0.1 * 3, "0.3"),
        (0, "0"),
        (False, "false"),
        (None, ""),
        (float("nan"), ""),
        (np.float32("inf"), ""),
        (datetime(2024, 1, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo")), "2024-01-01T00:00:00Z"),
    ],
)
def test_cells(value, cell):
    assert rows_of(lists.download("x", "csv", ONE, [value])) == [{"value": cell, "after": "1"}]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(alphabet="=+-@'\";, \t\r\na1", max_size=8), st.sampled_from(",;"))
def test_no_text_starts_a_formula_whichever_separator_is_assumed(text, separator):
    content = lists.download("x", "csv", ONE, [text]).getvalue().decode("utf-8-sig")
    for row in csv.reader(io.StringIO(content, newline=""), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_excel_is_told_the_encoding():
    assert lists.download("x", "csv", ONE, []).getvalue() == b"\xef\xbb\xbfvalue,after\r\n"


def test_geojson_has_longitude_first_and_no_made_up_position():
    columns = {"latitude": lambda r: r[0], "longitude": lambda r: r[1], "name": lambda r: r[2]}
    rows = [(-33.4, 0.0, "=1"), (5.0, None, float("nan"))] * lists.BATCH_ROWS
    response = lists.download("x", "geojson", columns, rows)
    assert response["Content-Type"] == "application/geo+json"
    features = json.loads(response.getvalue())["features"]
    assert len(features) == len(rows)
    assert [(feature["geometry"], feature["properties"]) for feature in features[-2:]] == [
        ({"type": "Point", "coordinates": [0.0, -33.4]}, {"name": "=1"}),
        (None, {"name": None}),
    ]
    assert json.loads(lists.download("x", "geojson", columns, []).getvalue())["features"] == []


@pytest.mark.parametrize("form", lists.MEDIA_TYPES)
def test_rows_are_read_only_as_they_are_sent(form):
    rows = iter(range(10 * lists.BATCH_ROWS))
    chunks = iter(lists.download("x", form, ONE, rows))
    next(chunks), next(chunks)
    assert next(rows) == lists.BATCH_ROWS


def test_values_that_python_finds_equal_keep_their_own_cells():
    rows = rows_of(lists.download("x", "csv", ONE, [True, 1, 1.0, "=1", None, "=1"]))
    assert [row["value"] for row in rows] == ["true", "1", "1.0", "'=1", "", "'=1"]


def test_lean_rows_load_a_shared_object_once(owner, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(lists, "BATCH_ROWS", 2)
    users = [None, None, owner, None, owner]
    for user in users:
        log.entry(owner.agency_id, user, "test.made", "Made.").save()
    entries = Entry.objects.filter(action="test.made").order_by("pk")
    with django_assert_num_queries(2):
        rows = list(lists.lean(entries, "user", "user_id"))
    assert rows == [(user, user and user.pk) for user in users]


def test_an_earthquakes_list(engineer, api, owner, site, shake, inspect, monkeypatch):
    monkeypatch.setattr(lists, "BATCH_ROWS", 2)
    place = {"latitude": -33.4, "longitude": -70.6}
    sound, broken, seen = site("sound"), site("broken", name="=cmd", **place), site("seen")
    site("silent", **place)
    worst = shake(broken, SEVERE)
    shake(sound, QUIET), shake(seen, MODERATE)
    earthquake = worst.window.earthquake
    inspect(seen, "minor", "restricted", restrictions="No entry upstairs", notes="Plaster only")
    assigning.assign([broken], owner, owner, earthquake)

    url = f"/earthquakes/{earthquake.pk}/list.csv"
    first, silent, inspected, _ = rows = rows_of(engineer.get(url, {"page": 2}))
    assert [(row["position"], row["slug"], row["damage_class"]) for row in rows] == [
        ("1", "broken", "severe"),
        ("2", "silent", "unknown"),
        ("3", "seen", "minor"),
        ("4", "sound", "none"),
    ]
    assert (first["name"], first["longitude"], first["assignee"]) == ("'=cmd", "-70.6", "owner")
    assert float(first["measured_drift_percent"]) == pytest.approx(100 * SEVERE, rel=0.05)
    assert float(first["shaking_g"]) == pytest.approx(worst.shaking_m_s2 / 9.80665)
    assert silent["priority_weight"] == silent["measured_drift_percent"] == ""
    assert (first["shaking_source"], silent["shaking_source"]) == ("recorded", "nearby")
    assert (inspected["placard"], inspected["assessment_class"]) == ("restricted", "moderate")
    assert rows_of(api.get(f"/api/v1/earthquakes/{earthquake.pk}/export/csv/")) == rows

    for query, slug in [("class=unknown", "silent"), ("inspection=assigned", "broken")]:
        assert [row["slug"] for row in rows_of(engineer.get(f"{url}?{query}"))] == [slug]
    mapped = json.loads(api.get("/api/v1/priorities/export/geojson/?q=brok").getvalue())
    assert [feature["geometry"]["coordinates"] for feature in mapped["features"]] == [
        [-70.6, -33.4]
    ]


def test_a_drill_is_marked_and_stays_out_of_real_lists(engineer, structure, shake, drill):
    shake(structure, SEVERE, drill_id=drill.pk)
    response = engineer.get(f"/earthquakes/{drill.pk}/list.csv")
    assert 'filename="drill-' in response["Content-Disposition"]
    (drilled,), (real,) = rows_of(response), rows_of(engineer.get("/portfolio/list.csv"))
    assert (drilled["drill"], drilled["damage_class"]) == ("true", "severe")
    assert (real["drill"], real["damage_class"]) == ("false", "unknown")
    assert rows_of(engineer.get("/records/list.csv")) == []


def test_records(engineer, api, owner, structure, site, shake, send):
    record = shake(structure, SEVERE).window.record
    actions.withdraw(record, owner)
    send(record_csv(QUIET), to=site("other"))
    queued, done = rows_of(engineer.get("/records/list.csv"))
    assert (queued["damage_class"], queued["measured_drift_percent"]) == ("unknown", "")
    assert (done["damage_class"], done["sha256"]) == ("severe", record.files.get().sha256)
    assert done["withdrawn_at"] and not queued["withdrawn_at"]
    assert rows_of(engineer.get("/records/list.csv?structure=other")) == [queued]
    assert rows_of(api.get("/api/v1/records/export/csv/?status=done")) == [done]


def test_a_record_of_many_windows_is_one_row(engineer, structure, shake, monkeypatch):
    monkeypatch.setattr(lists, "BATCH_ROWS", 2)
    window = shake(structure, SEVERE).window
    for offset_s, kind in [(200, "earthquake"), (-100, "ambient"), (100, "slow")]:
        window.record.windows.create(
            kind=kind,
            offset_s=offset_s,
            duration_s=10,
            ended_by=window.ended_by,
            superseded=kind == "slow",
        )
    (row,) = rows_of(engineer.get("/records/list.csv"))
    assert (row["holds"], row["files"]) == ("ambient, earthquake", "record.csv")
    assert row["damage_class"] == "severe"
    window.assessments.update(superseded=True)
    (row,) = rows_of(engineer.get("/records/list.csv"))
    assert (row["damage_class"], row["measured_drift_percent"]) == ("unknown", "")


def test_queries_do_not_grow_with_the_rows(engineer, site, shake, django_assert_max_num_queries):
    earthquake, *_ = [shake(site(f"hall-{n}"), QUIET).window.earthquake for n in range(8)]
    for path in (f"earthquakes/{earthquake.pk}", "portfolio", "records"):
        with django_assert_max_num_queries(14):
            assert len(rows_of(engineer.get(f"/{path}/list.csv"))) == 8


def test_who_may_download(client, viewer, outsider, structure, shake):
    assessment = shake(structure, QUIET)
    quake, own = f"earthquakes/{assessment.window.earthquake_id}", f"assessments/{assessment.pk}"
    pages = [f"/{quake}/list.csv", f"/{quake}/report.pdf", f"/{own}/report.pdf"]
    calls = [f"/api/v1/{p}/" for p in (f"{quake}/export/csv", f"{quake}/report", f"{own}/report")]
    assert {client.get(url).status_code for url in pages} == {302}
    assert {client.get(url).status_code for url in calls} == {401}
    for user, status in [(viewer, 200), (outsider, 404)]:
        client.force_login(user)
        api = api_client(user.agency, Role.VIEWER)
        assert {client.get(url).status_code for url in pages} == {status}
        assert {api.get(url, HTTP_ACCEPT="application/pdf").status_code for url in calls} == {
            status
        }
    assert (
        rows_of(client.get("/portfolio/list.csv")) == rows_of(client.get("/records/list.csv")) == []
    )
    for url in ("list.csv?structure=town-hall", "list.csv?structure=%00", "list.xlsx"):
        assert client.get(f"/records/{url}").status_code == 404
    assert api.get("/api/v1/priorities/export/csv/?class=bad").status_code == 400
