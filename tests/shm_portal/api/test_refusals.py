"""Every refusal has one shape, and a rate limit never costs a record."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from shm_portal.agencies.models import Role
from shm_portal.api import throttling
from tests.support.fixtures import api_client

STRUCTURES, PRIORITIES = "/api/v1/structures/", "/api/v1/priorities/"


def refusal(response):
    body = response.json()
    assert body.keys() == {"code", "detail", "errors"} and body["detail"]
    return response.status_code, body["code"]


def test_each_status_has_its_code(api, agency, monkeypatch):
    def post(body, kind="application/json"):
        return api.post(STRUCTURES, body, content_type=kind)

    viewer = api_client(agency, Role.VIEWER)
    assert refusal(APIClient().get(PRIORITIES)) == (401, "unauthenticated")
    assert refusal(viewer.post(STRUCTURES)) == (403, "forbidden")
    for path in (f"{STRUCTURES}none/", "/api/v1/records/7/", "/api/v1/", "/api/v2/", "/api/v1"):
        assert refusal(api.get(path)) == (404, "not_found")
    assert refusal(api.post(STRUCTURES.rstrip("/"))) == (404, "not_found")
    for path in (PRIORITIES, "/api/v1/schema/"):
        assert refusal(api.delete(path)) == (405, "method_not_allowed")
        assert "GET" in api.delete(path)["Allow"]
    assert refusal(api.get(PRIORITIES, headers={"Accept": "text/csv"})) == (406, "not_acceptable")
    assert refusal(post(" " * 3_000_000)) == (413, "too_large")
    assert refusal(post("a,b", "text/csv")) == (415, "unsupported_media_type")
    for text in ("{", "[" * 100_000, '{"name": "\\ud800"}', '{"height_m": NaN}', b"\xff", "[]"):
        assert refusal(post(text)) == (400, "invalid")
    for text in ("name = ", "a = " + "[" * 100_000, 'name = "\\u0000"'):
        assert refusal(post(text, "application/toml")) == (400, "invalid")
    assert refusal(api.get(PRIORITIES, headers={"Host": "portal.invalid"})) == (400, "invalid")

    monkeypatch.setattr("shm_portal.triage.ranking.ranked", None)
    api.raise_request_exception = False
    assert refusal(api.get(PRIORITIES)) == (500, "server_error")


@pytest.mark.parametrize(
    ("query", "field", "words"),
    [
        ("clas=severe", "clas", "did you mean `class`?"),
        ("page=2", "page", "is not a parameter"),
        ("class=sever", "class", "'severe'"),
        ("class=severe&class=minor", "class", "takes one value"),
        ("q=%00", "q", "NUL"),
        ("record=missing", "record", "goes with `earthquake`"),
        ("page_size=1001", "page_size", "1000"),
        ("updated_since=2024-01-01T00:00:00", "updated_since", "timezone"),
        ("updated_since=0001-01-01T00:00:00%2B14:00", "updated_since", "year"),
        ("earthquake=00000000-0000-0000-0000-000000000000", "earthquake", "has none"),
    ],
)
def test_a_filter_that_cannot_be_applied_is_refused(api, query, field, words):
    body = api.get(f"{PRIORITIES}?{query}").json()
    assert list(body["errors"]) == [field] and words in body["detail"]


def test_a_write_does_not_go_ahead_on_an_option_that_it_would_ignore(api, send):
    record = send(b"bytes")
    assert api.post(f"/api/v1/records/{record.pk}/withdraw/?dry_run=true").status_code == 400
    record.refresh_from_db()
    assert not record.withdrawn_at


@pytest.fixture
def clock(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(throttling, "monotonic", lambda: now_s[0])
    monkeypatch.setattr(throttling, "_full_at_s", {})
    return now_s


def test_a_spent_allowance_stops_one_token_for_a_while_and_never_an_upload(
    api, agency, structure, settings, clock
):
    settings.API_BURST, settings.API_CALLS_PER_S = 3, 0.5
    assert [api.get(PRIORITIES).status_code for _ in range(5)] == [200, 200, 200, 429, 429]
    refused = api.get(PRIORITIES)
    assert (*refusal(refused), refused["Retry-After"]) == (429, "rate_limited", "2")
    assert api_client(agency).get(PRIORITIES).status_code == 200
    upload = {"files": SimpleUploadedFile("record.csv", b"bytes")}
    assert api.post(f"{STRUCTURES}town-hall/records/", upload, "multipart").status_code == 202
    clock[0] += 2
    assert [api.get(PRIORITIES).status_code for _ in range(2)] == [200, 429]


def test_the_default_allowance_lets_one_token_poll_a_thousand_records(owner, rf, clock):
    """Each of them every 4 s, for the two minutes that ranking them may take."""
    request = rf.get("/")
    request.user = owner
    for _ in range(30):
        assert all(throttling.Allowance().allow_request(request, None) for _ in range(1000))
        clock[0] += 4
