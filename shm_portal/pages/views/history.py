from itertools import islice

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe
from pydantic import Field

from shm_portal.audit import reading, wording
from shm_portal.audit.models import Entry
from shm_portal.pages.views.access import user_of
from shm_portal.pages.views.inspections import filter_of
from shm_portal.reports import history_list

PAGE_SIZE = 50
MOST_LINES = 60  # of one entry; a structure with 1,000 channels has thousands
LINKED = ("inspection", "repair", "record")  # subjects with a page of the same name


class Place(reading.HistoryFilter):
    before: int | None = Field(default=None, ge=1, lt=2**63)


@require_safe
def history(request: HttpRequest) -> HttpResponse:
    """Paged by id and never counted, so that a million entries cost no more than fifty."""
    user, wanted = user_of(request), filter_of(Place, request.GET)
    rows = reading.entries(user, wanted)
    found = list((rows.filter(pk__lt=wanted.before) if wanted.before else rows)[: PAGE_SIZE + 1])
    context = {
        "rows": [_row(entry) for entry in found[:PAGE_SIZE]],
        "older": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
        "wanted": wanted,
        "named": user.agency.structures.filter(slug=wanted.structure).first(),
        "people": user.agency.members(),
        "subjects": reading.SUBJECTS | (reading.ADMIN_SUBJECTS if user.is_admin else {}),
    }
    return render(request, "history/list.html", context)


@require_safe
def download(request: HttpRequest) -> StreamingHttpResponse:
    return history_list.download(user_of(request), filter_of(reading.HistoryFilter, request.GET))


def _row(entry: Entry) -> dict[str, object]:
    subject = entry.action.partition(".")[0]
    lines = list(islice(wording.lines(entry.changes), MOST_LINES + 1))
    has_page = subject in LINKED and entry.target and not entry.is_drill
    return {
        "entry": entry,
        "author": reading.author(entry),
        "lines": lines[:MOST_LINES],
        "has_more": len(lines) > MOST_LINES,
        "subject": subject,
        "link": reverse(subject, args=[entry.target]) if has_page else None,
    }
