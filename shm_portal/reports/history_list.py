"""The history as CSV."""

from django.http import StreamingHttpResponse

from shm_portal.agencies.models import User
from shm_portal.audit import reading
from shm_portal.reports import lists

_READ = ("pk", "at", "user", "structure", "action", "summary", "changes", "target", "is_drill")


def download(user: User, wanted: reading.HistoryFilter) -> StreamingHttpResponse:
    rows = lists.lean(reading.entries(user, wanted), *_READ)
    return lists.download("history", "csv", reading.COLUMNS, rows)
