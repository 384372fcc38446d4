"""A whole agency's earthquake, and a large agency's lists. Needs PostgreSQL and Redis."""

import sys

from benchmarks import triage_lists, triage_storm
from benchmarks.timing import Row
from tests.support.portal import has_services


def rows() -> list[Row]:
    if not has_services():
        sys.exit("This benchmark needs PostgreSQL and Redis: set DATABASE_URL and REDIS_URL.")
    return triage_storm.rows() + triage_lists.rows()
