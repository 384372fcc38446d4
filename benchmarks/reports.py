"""Reports and lists of a simulated earthquake, downloaded from a real server on PostgreSQL."""

import sys
from collections.abc import Iterator
from functools import partial
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.timing import Row, best_s
from benchmarks.triage_lists import STRUCTURES, large_portal
from tests.support.portal import Portal, has_services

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
    with large_portal(STRUCTURES, earthquakes=0) as (portal, earthquake_id):
        assessment_id = portal.call("assessments/?structure=site-0")[1]["results"][0]["id"]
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
