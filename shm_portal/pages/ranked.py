"""The list of structures in inspection order, as the portfolio and an earthquake both show it."""

from typing import Any, NamedTuple, get_args

from django.core.paginator import Paginator
from django.http import HttpRequest

import domain.structure
from domain.sequence import Loss
from shm_portal.display.looks import LOOKS
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections.queries import Progress, progress
from shm_portal.pages.forms.base import named
from shm_portal.pages.views.access import user_of
from shm_portal.streams.models import Station
from shm_portal.triage import queries, ranking, sequences

PAGE_SIZE = 50


class Line(NamedTuple):
    row: ranking.Row
    progress: Progress | None
    loss: Loss | None


def context(request: HttpRequest, earthquake: Earthquake | None = None) -> dict[str, Any]:
    agency, drill_id = user_of(request).agency, earthquake.drill_id if earthquake else None
    wanted = ranking.Filter.of(request.GET)
    if not earthquake:
        wanted = wanted.model_copy(update={"record": None})
    everything = ranking.ranked(agency, earthquake)
    matching = ranking.narrowed(everything, wanted, earthquake)
    counts = ranking.counts(everything)
    shown = ranking.counts(matching) if wanted.words() else counts

    paginator = Paginator(
        matching.values_list("pk", flat=True), PAGE_SIZE
    )  # narrow rows sort faster
    vars(paginator)["count"] = sum(shown.values())  # spares it a query
    page = paginator.get_page(request.GET.get("page"))
    rows = ranking.rows(list(everything.filter(pk__in=list(page))), earthquake)
    ids = [row.structure.pk for row in rows]
    inspected = progress(ids, drill_id)
    sequence = sequences.around(earthquake) if earthquake else []
    losses = sequences.frequency_lost(ids, sequence)
    records = queries.records(agency, with_drills=True).filter(drill=drill_id, withdrawn_at=None)
    # From a drill, the live page would show a real state.
    stations = Station.objects.filter(pk__in=[] if drill_id else ids, serial__gt=0)
    return {
        "wanted": wanted,
        "counts": {name: counts.get(name, 0) for name in LOOKS},
        "total": sum(counts.values()),
        "hidden": {
            name: left for name in LOOKS if (left := counts.get(name, 0) - shown.get(name, 0))
        },
        "page": page,
        "lines": [
            Line(row, inspected.get(pk), losses.get(pk)) for pk, row in zip(ids, rows, strict=True)
        ],
        "streaming": set(stations.values_list("pk", flat=True)),
        "sequence": sequence,
        "pending": records.filter(status__in=queries.PENDING).count(),
        "kinds": named(get_args(domain.structure.Kind)),
        "record_choices": ranking.RECORD_WORDS,
        "inspection_choices": ranking.INSPECTION_WORDS,
    }
