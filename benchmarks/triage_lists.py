"""The lists of an agency with 10,000 structures and 100 earthquakes, from a real server.

A few simulated records go through the worker. The database then copies their rows a million times.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from urllib.request import ProxyHandler, Request, build_opener
from uuid import UUID

import numpy as np

from benchmarks.timing import Row
from benchmarks.triage_storm import record, site
from shm_portal.server.setup import configure
from tests.support.portal import Portal, running_portal

STRUCTURES = 10_000
EARTHQUAKES = 100
ORIGINALS = 16
CALLS = 40
PATHS = {
    "api_priorities": "/api/v1/priorities/",
    "api_earthquake": "/api/v1/priorities/?earthquake={earthquake}",
    "api_earthquakes": "/api/v1/earthquakes/",
    "api_structures": "/api/v1/structures/",
    "api_records": "/api/v1/records/",
    "api_assessments": "/api/v1/assessments/",
    "api_alerts": "/api/v1/alerts/",
    "api_history": "/api/v1/history/",
    "page_portfolio": "/",
    "page_portfolio_last": "/?page=200",
    "page_earthquake": "/earthquakes/{earthquake}/",
    "page_earthquake_filtered": "/earthquakes/{earthquake}/?class=unknown&page=3",
    "page_earthquakes": "/earthquakes/",
    "page_structure": "/structures/site-100/",
    "page_alerts": "/alerts/",
    "page_inspections": "/inspections/",
    "page_history": "/history/",
}


@contextmanager
def large_portal(structures: int, earthquakes: int) -> Iterator[tuple[Portal, UUID]]:
    """With its latest earthquake. Django is set up on its database."""
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=5)
    with TemporaryDirectory() as folder, running_portal(Path(folder)) as portal:
        for number in range(ORIGINALS):
            portal.add(site(number))
            portal.settled(portal.upload(f"site-{number}", {"record.csv": record(number, start)}))
        os.environ.update(portal.env)
        configure()
        from django.db import connection

        from benchmarks.triage_copies import fill

        with closing(connection):
            yield portal, fill(structures, earthquakes)


def rows() -> list[Row]:
    with large_portal(STRUCTURES, EARTHQUAKES) as (portal, earthquake_id):
        return list(_timed(portal, earthquake_id))


def _timed(portal: Portal, earthquake_id: UUID) -> Iterator[Row]:
    from django.conf import settings
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from shm_portal.agencies.models import User

    client = Client(headers={"Host": "127.0.0.1"})
    client.force_login(User.objects.get(username=portal.username))
    name = settings.SESSION_COOKIE_NAME
    headers = {"Cookie": f"{name}={client.cookies[name].value}"}
    opener = build_opener(ProxyHandler({}))
    for row_name, pattern in PATHS.items():
        path = pattern.format(earthquake=earthquake_id)
        times_s = []
        for _ in range(1 + CALLS):
            started = perf_counter()
            with opener.open(Request(portal.url + path, headers=headers)) as response:
                size_bytes = len(response.read())
            times_s.append(perf_counter() - started)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        note = f"p95 of {CALLS}; {len(queries)} queries; {size_bytes / 1000:.0f} kB"
        yield Row(row_name, float(np.percentile(times_s[1:], 95)), note=note)
