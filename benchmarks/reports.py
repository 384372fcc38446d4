"""Reports and lists of a simulated earthquake, downloaded from a real server on PostgreSQL."""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.timing import Row, best_s
from benchmarks.triage_storm import record, site
from shm_portal.server.setup import configure
from tests.support.portal import Portal, has_services, running_portal

STRUCTURES = 10_000
ORIGINALS = 16
PATHS = {
    "assessment_pdf": "assessments/{assessment}/report/",
    "earthquake_pdf_tenth": "earthquakes/{earthquake}/report/?q=site-7",
    "earthquake_pdf": "earthquakes/{earthquake}/report/",
    "earthquake_csv": "earthquakes/{earthquake}/export/csv/",
    "earthquake_geojson": "earthquakes/{earthquake}/export/geojson/",
    "portfolio_csv": "priorities/export/csv/",
    "records_csv": "records/export/csv/",
}


def rows() -> list[Row]:
    if not has_services():
        sys.exit("This benchmark needs PostgreSQL and Redis: set DATABASE_URL and REDIS_URL.")
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=5)
    with TemporaryDirectory() as folder, running_portal(Path(folder)) as portal:
        for number in range(ORIGINALS):
            portal.add(site(number))
            portal.settled(portal.upload(f"site-{number}", {"record.csv": record(number, start)}))
        os.environ.update(portal.env)
        configure()
        from django.db import connection

        from benchmarks.triage_copies import fill
        from shm_portal.assessments.models import Assessment

        assessment_id = Assessment.objects.latest("created_at").pk
        earthquake_id = fill(STRUCTURES, earthquakes=0)
        connection.close()
        return list(_timed(portal, assessment=assessment_id, earthquake=earthquake_id))


def _timed(portal: Portal, **ids: object) -> Iterator[Row]:
    for name, path in PATHS.items():
        download = partial(_download, portal, path.format(**ids))
        yield Row(name, best_s(download, repeats=2), note=f"{len(download()) / 1000:,.0f} kB")


def _download(portal: Portal, path: str) -> bytes:
    headers = {"Authorization": f"Bearer {portal.token}"}
    request = Request(f"{portal.url}/api/v1/{path}", headers=headers)
    with build_opener(ProxyHandler({})).open(request) as response:
        return response.read()
