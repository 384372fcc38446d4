import shutil
import sys

import pytest

from shm_portal import migrating
from shm_portal.cli import main
from shm_portal.triage import actions
from tests.support.answers import embedded
from tests.support.bucket import S3Server
from tests.support.shaking import building


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line, on whichever database and storage the test has in force."""
    monkeypatch.setattr("shm_portal.server.setup.configure", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shm-portal", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def structure(owner):
    """With a frequency, so that a model can be trained for it."""
    return actions.save_structure(owner.agency, building(frequencies_hz=[1.0]), user=owner)


@pytest.fixture
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "own files"
    return settings.MEDIA_ROOT


@pytest.fixture(scope="session")
def s3():
    server = S3Server()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def blank(tmp_path_factory, django_db_blocker):
    """Call it with a path, for a data folder there that is migrated and holds nothing."""
    first = tmp_path_factory.mktemp("blank")
    with django_db_blocker.unblock(), embedded(first):
        migrating.migrate()
    return lambda folder: shutil.copytree(first, folder)
