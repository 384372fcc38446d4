"""Walks every route, so that a new one is checked without being listed."""

import re

import numpy as np
import pytest
from rest_framework.test import APIClient

from domain.trace import Trace
from shm_portal.agencies.models import Role
from shm_portal.api.urls import urlpatterns
from tests.support.fixtures import api_client
from tests.support.storing import store

CALLS = [
    (method, str(route.pattern))
    for route in urlpatterns
    for method in ("get", "post", "put", "patch", "delete")
    if hasattr(getattr(route.callback, "view_class", None), method) and route.name != "schema"
]


@pytest.fixture
def call(send):
    record = store(send(b"private bytes"), [Trace("roof", np.arange(9.0), 100)])
    values = {"slug": "town-hall", "record_id": record.pk, "file_id": record.files.get().pk}

    def call(client, method, route):
        path = re.sub(r"<\w+:(\w+)>", lambda match: str(values[match[1]]), route)
        return getattr(client, method)(f"/api/v1/{path}")

    return call


@pytest.mark.parametrize(("method", "route"), CALLS)
def test_each_call_is_for_its_own_agency_and_role(call, method, route, owner, outsider, api):
    assert call(APIClient(), method, route).status_code == 401
    forged = APIClient(headers={"Authorization": "Bearer shm_wrong"})
    assert call(forged, method, route).status_code == 401

    theirs = call(api_client(outsider.agency, Role.ADMIN), method, route)
    if "<" in route:
        assert theirs.status_code == 404
    elif method == "get" and route != "portfolio/":  # the workbook has a test of its own
        assert theirs.json()["results"] == []

    for role in (Role.VIEWER, Role.INSPECTOR):
        status = call(api_client(owner.agency, role), method, route).status_code
        assert status == (200 if method == "get" else 403)
    assert call(api, method, route).status_code in (200, 202, 400)


def test_a_logged_in_browser_cannot_be_made_to_write(send, owner):
    browser = APIClient(enforce_csrf_checks=True)
    browser.force_login(owner)
    path = f"/api/v1/records/{send(b'bytes').pk}/"
    assert browser.get(path).status_code == 200
    assert browser.post(f"{path}withdraw/").status_code == 403


def test_health_needs_no_token_and_everything_has_the_policy(client, db):
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (200, {"status": "ok"})
    for path in ("/healthz", "/", "/api/v1/priorities/"):
        assert "script-src 'self'" in client.get(path)["Content-Security-Policy"].split("; ")


def test_pages_need_a_login(client, db):
    assert client.get("/").url.startswith("/login")
