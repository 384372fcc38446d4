"""The folder that holds original files, secrets and the embedded database."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from domain.errors import InputError

SCRATCH_LIFE_S = 86_400
EMBEDDED_DATABASE = "portal.sqlite3"


def data_dir() -> Path:
    chosen = os.environ.get("SHM_DATA_DIR") or user_data_path("shm-portal", appauthor=False)
    folder = Path(chosen).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def scratch_dir() -> Path:
    """For temporary files. The system's own folder may be in memory, or on another disk."""
    folder = data_dir() / "scratch"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def moved_mark() -> Path:
    """There once PostgreSQL has taken the place of the folder's embedded database."""
    return data_dir() / "moved-to-postgresql"


def clear_old_scratch() -> None:
    """Removes what a killed process left behind."""
    for path in scratch_dir().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.lstat().st_mtime > SCRATCH_LIFE_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def flush_to_disk(path: Path) -> None:
    """The file, and its name in its folder."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    if sys.platform != "win32":  # which cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def setup_lock() -> FileLock:
    """Held while the folder is set up, as several commands may start on a new one at once."""
    return FileLock(data_dir() / "setup.lock", is_singleton=True)


@contextmanager
def served_alone() -> Iterator[None]:
    """A second `serve` would replace the first one's broker and heartbeats."""
    lock = FileLock(data_dir() / "serve.lock")
    try:
        lock.acquire(timeout=2)  # the roles of one that was killed take a moment to end
    except Timeout as error:
        advice = "stop it, or give this one another SHM_DATA_DIR"
        raise InputError("the data folder", f"a portal is running on it; {advice}") from error
    try:
        yield
    finally:
        lock.release()


def private_file(name: str) -> Path:
    """Made empty if it is missing, and readable by its owner alone."""
    path = data_dir() / name
    # Never opens an existing file: closing it would drop this process's SQLite locks on it.
    if not path.exists():
        path.touch(mode=0o600)
    return path


def kept_secret(name: str, random_bytes: int) -> str:
    """Generated on first use, and the same from then on."""
    path = private_file(name)
    if not path.read_text():
        with setup_lock():
            if not path.read_text():
                path.write_text(secrets.token_hex(random_bytes))
    return path.read_text()
