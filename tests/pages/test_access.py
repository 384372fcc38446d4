"""Every page route, as an anonymous visitor, a viewer and another agency."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, reverse

from shm_portal.assessments import history
from shm_portal.pages import urls
from tests.support.fixtures import PASSWORD
from tests.support.shaking import SEVERE, record_csv

ACCOUNT = {"login", "logout", "password"}
READS = {
    "portfolio",
    "structure",
    "structure-toml",
    "channel",
    "readiness",
    "portfolio-export",
    "portfolio-template",
    "record",
    "record-overview",
    "record-file",
    "assessment",
    "assessment-toml",
    "timeline",
    "record-signals",
    "record-zoom",
    "record-export",
}
FORMS = {
    "structure-add",
    "structure-import",
    "structure-edit",
    "structure-replace",
    "channel-add",
    "channel-edit",
    "channel-remove",
    "channel-change",
    "channel-retire",
    "period",
    "portfolio-import",
    "upload",
    "record-supply",
    "record-map",
}
BUTTONS = {"channel-change-remove", "record-withdraw", "record-restore", "record-clocks"}


def routes(patterns=urls.urlpatterns, inherited=()):
    for entry in patterns:
        parameters = (*inherited, *entry.pattern.converters)
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, parameters)
        else:
            yield entry.name, parameters


PARAMETERS = dict(routes())


@pytest.fixture
def addresses(structure, assessed):
    record = assessed(record_csv(SEVERE))
    values = {
        "slug": structure.slug,
        "channel_id": structure.channels.first().pk,
        "record_id": record.pk,
        "file_id": record.files.get().pk,
        "assessment_id": history.worst_current(record).pk,
    }
    return {
        name: reverse(name, kwargs={parameter: values[parameter] for parameter in parameters})
        for name, parameters in PARAMETERS.items()
    }


def test_every_route_is_classified():
    assert set(PARAMETERS) == ACCOUNT | READS | FORMS | BUTTONS


def test_anonymous_visitors_are_sent_to_log_in(client, addresses):
    for name in set(addresses) - {"login"}:
        for response in (client.get(addresses[name]), client.post(addresses[name])):
            assert response.status_code == 302, name
            assert response.url.startswith(reverse("login")), name


def test_a_viewer_reads_everything_and_changes_nothing(client, viewer, addresses):
    client.force_login(viewer)
    for name in READS:
        response = client.get(addresses[name], follow=True)
        assert response.status_code == 200, name
        offered = re.findall(rb'(?:href|action)="([^"#]*)', response.getvalue())
        assert not {addresses[n].encode() for n in FORMS | BUTTONS} & set(offered), name
    for name in FORMS:
        assert client.get(addresses[name]).status_code == 403, name
    for name in FORMS | BUTTONS:
        assert client.post(addresses[name]).status_code == 403, name


def test_another_agency_finds_nothing(client, outsider, structure, addresses):
    client.force_login(outsider)
    for name in filter(PARAMETERS.get, PARAMETERS):
        responses = [] if name in BUTTONS else [client.get(addresses[name])]
        responses += [] if name in READS else [client.post(addresses[name])]
        for response in responses:
            assert response.status_code == 404, name
            assert "Page not found" in response.text and structure.name not in response.text
    assert structure.name not in client.get(addresses["portfolio"]).text


def test_pages_render_without_inline_script_and_looking_changes_nothing(
    engineer, structure, addresses
):
    before = structure.describe()
    for name in READS | FORMS | {"password"}:
        response = engineer.get(addresses[name], follow=True)
        assert response.status_code == 200, name
        assert not re.search(rb"<script(?![^>]* src=)|<[^>]* on\w+=", response.getvalue()), name
    for name in BUTTONS:
        assert engineer.get(addresses[name]).status_code == 405
    assert structure.describe() == before


def test_a_form_from_another_site_is_refused(owner, addresses):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(owner)
    for name in FORMS | BUTTONS:
        response = strict.post(addresses[name])
        assert response.status_code == 403 and "The form has expired" in response.text, name


def test_log_in_change_password_and_log_out(client, owner):
    def log_in(password):
        return client.post("/login/", {"username": "owner", "password": password})

    assert "correct username and password" in log_in("wrong").text
    assert log_in(PASSWORD).url == "/"
    new = "another long password"
    change = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
    assert "Your password is changed" in client.post("/password/", change, follow=True).text
    client.post("/logout/")
    assert client.get("/").status_code == 302
    assert log_in(PASSWORD).status_code == 200
    assert log_in(new).url == "/"


def test_a_lockout_is_a_portal_page_that_says_what_to_do(client, owner):
    for _ in range(5):
        response = client.post("/login/", {"username": "owner", "password": "wrong"})
    assert response.status_code == 429
    assert "SHM Portal" in response.text and "locked for up to 15 minutes" in response.text


def test_a_browser_may_keep_static_files_but_no_page(engineer, addresses):
    for name in READS:
        assert "no-store" in engineer.get(addresses[name])["Cache-Control"], name
    assert "no-store" not in engineer.get("/static/portal/base.css")["Cache-Control"]


def test_a_request_to_another_host_name_gets_a_portal_page(client):
    response = client.get("/login/", headers={"Host": "portal.invalid"})
    assert response.status_code == 400 and "The request was refused" in response.text


def test_a_broken_page_gives_no_reassurance(engineer, monkeypatch):
    monkeypatch.setattr("shm_portal.triage.queries.inspection_order", None)
    engineer.raise_request_exception = False
    response = engineer.get("/")
    assert response.status_code == 500
    assert "Do not take a missing verdict to mean no damage" in response.text
