"""`serve`, `token` and `login`, on the embedded default."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from signal import SIGINT

import pytest

from shm_portal.datadir import kept_secret
from tests.support.portal import Portal, running_portal, wait_for

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_safe_to_fork(pid):
    assert len(list(Path(f"/proc/{pid}/task").iterdir())) == 1
    held = [str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir() if int(fd.name) > 2]
    assert [name for name in held if "sqlite" in name] == []
    assert sum(name.startswith("socket:") for name in held) == 2, "the ends of the roles' pipe"


@contextmanager
def ended_by(signal, status, folder):
    """A start costs seconds, so each also checks one way of stopping."""
    with running_portal(folder, embedded=True) as server:
        yield server
        children = server.children()
        workers = {"verdict", "bulk", "train"}
        assert children.keys() == {"web", *workers, "scheduler", "courier", "consumer"}
        assert_safe_to_fork(server.process.pid)
        server.process.send_signal(signal)
        assert server.process.wait(30) == status
        wait_for(lambda: not any(map(is_alive, children.values())), 20)
        assert "Traceback" not in server.log.read_text()


@needs_proc
def test_a_fresh_folder_takes_tokens_made_at_once_and_shows_its_password_until_changed(tmp_path):
    fresh = Portal(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        engineer, viewer = pool.map(
            lambda options: fresh.run("token", "Harbour City", *options), [[], ["--role", "viewer"]]
        )
    for result in (engineer, viewer):
        assert (result.returncode, result.stderr) == (0, "")
        assert re.fullmatch(r"\S{40,}\n", result.stdout)

    with ended_by(9, -9, tmp_path) as first:
        for result, status in ((engineer, 400), (viewer, 403)):
            first.token = result.stdout.strip()
            assert first.call("structures/", {})[0] == status
        assert re.fullmatch(r"\w{20}", first.password)
        assert first.password != kept_secret("first-password-admin", 10)  # of another folder
        changed = first.run("login", first.agency, first.username)
        assert re.search(r"Password: \w{20}\n", changed.stdout), changed.stderr
        assert first.password not in changed.stdout
    with ended_by(SIGINT, 0, tmp_path) as second:
        assert "as you set it" in second.password


def test_an_unusable_data_folder_is_named(tmp_path):
    (tmp_path / "data").write_text("a file is in the way")
    result = Portal(tmp_path).run("token", "Harbour City")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(r"the data folder: .*\n", result.stderr)
