"""Fixtures for tests of the web portal. `client.force_login(owner)` logs a user in."""

from contextlib import nullcontext
from unittest.mock import patch

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management.commands import migrate
from django.db import connection
from rest_framework.test import APIClient

from ingest.source import Hints
from shm_portal import migrating
from shm_portal.agencies import tokens
from shm_portal.agencies.accounts import agency_named
from shm_portal.agencies.models import Role, User
from shm_portal.jobs.models import Queue
from shm_portal.jobs.runner import run_next
from shm_portal.triage import actions, spreading
from tests.support.portal import running_portal
from tests.support.shaking import building

PASSWORD = "a long test password"


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings):
    """Has the test database's tables made as `serve` makes them, five times as fast."""
    handle = migrate.Command.handle

    def quickly(command, *arguments, **options):
        if not migrating.applied():
            migrating.migrate_to(migrating.known())
        return handle(command, *arguments, **options)

    with patch.object(migrate.Command, "handle", quickly):
        yield


@pytest.fixture
def agency(db):
    return agency_named("Harbour City")


@pytest.fixture
def owner(agency):
    return User.objects.create_user("owner", password=PASSWORD, agency=agency, role=Role.ENGINEER)


@pytest.fixture
def viewer(agency):
    return User.objects.create_user("viewer", password=PASSWORD, agency=agency, role=Role.VIEWER)


@pytest.fixture
def outsider(db):
    other = agency_named("Hill County")
    return User.objects.create_user("outsider", password=PASSWORD, agency=other, role=Role.ADMIN)


@pytest.fixture
def structure(owner):
    """The owner's `shaking.building()`."""
    return actions.save_structure(owner.agency, building(), user=owner)


@pytest.fixture
def run_jobs(db, monkeypatch):
    """Call it to do here, with the shipped model, what the workers and scheduler would do now."""
    if connection.in_atomic_block:  # on SQLite, the renewing thread would wait a minute for it
        monkeypatch.setattr("shm_portal.jobs.runner._lease_renewed", nullcontext)

    def run():
        for queue in Queue.values:
            while run_next(queue):
                pass
        spreading.spread_stale()

    return run


@pytest.fixture(scope="session", autouse=True)
def _no_twins_fitted():
    """Each damaging record asks for a fit, which would take seconds in tests of other things."""
    real = {kind: settings.JOB_KINDS[kind] for kind in ("twin", "twin-plan")}
    with patch.dict(settings.JOB_KINDS, dict.fromkeys(real, "tests.support.twins")):
        yield real


@pytest.fixture
def real_twins(_no_twins_fitted):
    with patch.dict(settings.JOB_KINDS, _no_twins_fitted):
        yield


@pytest.fixture
def measurements_only(monkeypatch):
    """Leaves the model out, so that a record's class follows from its drift alone."""
    monkeypatch.setattr("shm_portal.pipeline.shipped_weights", lambda: None)


@pytest.fixture
def send(owner, structure):
    """Uploads one file's bytes, or a dict of them by name, and returns the queued record."""

    def send(content, to=structure, **hints):
        named = content if isinstance(content, dict) else {"record.csv": content}
        files = [SimpleUploadedFile(name, data) for name, data in named.items()]
        return actions.upload(to, files, Hints(**hints), owner)

    return send


@pytest.fixture(scope="session")
def portal(tmp_path_factory, while_needed):
    """A running server with `.url`, `.username`, `.password` and `.token`."""
    return while_needed("portal", running_portal(tmp_path_factory.mktemp("portal")))


@pytest.fixture
def api(owner):
    """A client with an engineer's token for the owner's agency."""
    return api_client(owner.agency)


def issue_token(agency, role):
    return tokens.issue(agency, None, f"Command line, {role}", role)[1]


def api_client(agency, role=Role.ENGINEER):
    return APIClient(headers={"Authorization": f"Bearer {issue_token(agency, role)}"})
