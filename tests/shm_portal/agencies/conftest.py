from urllib.parse import urlsplit

import pytest

from shm_portal.agencies.models import Role
from tests.support.members import member


@pytest.fixture
def admin(agency):
    return member(agency, "admin", Role.ADMIN, email="admin@example.org")


@pytest.fixture
def with_email(settings):
    settings.CAN_SEND_EMAIL = True
    settings.PUBLIC_URL = urlsplit("https://shm.example.org")
    settings.ALLOWED_HOSTS = ["shm.example.org", "testserver", "localhost"]
