"""Getting Django and the database ready."""

import os

import django
from django.db import OperationalError

from domain.errors import InputError
from shm_portal.datadir import setup_lock

HOST = "127.0.0.1"
DEMO_AGENCY = "Demo"


def configure() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "shm_portal.settings"
    try:
        django.setup()
    except OSError as error:
        raise InputError("the data folder", f"cannot be used: {error}") from error


def migrate() -> None:
    from shm_portal import migrating  # slow to import, and most roles do not migrate

    try:
        with setup_lock():
            migrating.migrate()
    except OperationalError as error:
        raise InputError("the database", f"cannot be used: {error}") from error
