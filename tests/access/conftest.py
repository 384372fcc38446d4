import pytest

from shm_portal.agencies.models import Role
from tests.access.calling import Browser, undone
from tests.support.world import build_world


@pytest.fixture(scope="module")
def lasting_db(django_db_setup, django_db_blocker):
    """One transaction for a whole module, since a world takes a second to build."""
    with django_db_blocker.unblock(), undone():
        yield


@pytest.fixture(scope="module")
def ours(lasting_db):
    return build_world("kestrel")


@pytest.fixture(scope="module")
def browser():
    return Browser()


@pytest.fixture(scope="module")
def members(ours, browser):
    return {role: browser.caller(ours, role) for role in Role}


@pytest.fixture(autouse=True)
def no_look_ups(db, monkeypatch):
    """Whatever address a test gives a webhook, its name goes to no resolver."""
    asked = []

    def refuse(host, *arguments, **options):
        asked.append(host)
        raise OSError("these tests resolve no name")

    monkeypatch.setattr("socket.getaddrinfo", refuse)
    yield
    assert not asked


@pytest.fixture
def check():
    """Gathers the faults of a walk, so that one run names them all."""
    faults = []

    def check(is_sound, answer, *where):
        if not is_sound:
            crash = answer.response.exc_info and repr(answer.response.exc_info[1])
            faults.append(f"{where}: {answer.status}, wrote {answer.written or None}, {crash}")

    yield check
    assert not faults, "\n".join(faults)
