import html
import re

import pytest
from django.utils.html import strip_tags


@pytest.fixture
def engineer(client, owner):
    """A client that is logged in as the owner."""
    client.force_login(owner)
    return client


@pytest.fixture
def read(engineer):
    """The words of the page at an address, as the owner sees them."""

    def read(url, **query):
        response = engineer.get(url, query, follow=True)
        assert response.status_code == 200
        markup = re.sub(r"<(td|th|dd|dt|div)\b", r" \g<0>", response.text)
        return " ".join(html.unescape(strip_tags(markup)).split())

    return read


@pytest.fixture
def assessed(send, run_jobs, measurements_only):
    """Uploads as `send` does, and returns the record once its job has run."""

    def assessed(*arguments, **options):
        record = send(*arguments, **options)
        run_jobs()
        record.refresh_from_db()
        return record

    return assessed
