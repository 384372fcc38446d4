from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from shm_portal.display.looks import LOOKS
from shm_portal.display.marks import marks_of
from shm_portal.pages.views.access import user_of
from shm_portal.records.text import storable
from shm_portal.triage import queries

PAGE_SIZE = 50


@require_safe
def portfolio(request: HttpRequest) -> HttpResponse:
    agency = user_of(request).agency
    ranked = queries.inspection_order(agency)
    counts = dict(ranked.order_by().values_list("state__damage_class").annotate(Count("pk")))

    words = storable(request.GET.get("q", "")).strip()
    chosen = LOOKS.get(request.GET.get("class", ""))
    if words:
        ranked = ranked.filter(Q(name__icontains=words) | Q(slug__icontains=words))
    if chosen:
        ranked = ranked.filter(state__damage_class=chosen.name)
    page = Paginator(ranked, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(
        request,
        "portfolio.html",
        {
            "counts": {name: counts.get(name, 0) for name in LOOKS},
            "total": sum(counts.values()),
            "words": words,
            "chosen": chosen,
            "page": page,
            "rows": [(structure, marks_of(structure.state)) for structure in page],
            "pending": queries.records(agency).filter(status__in=queries.PENDING).count(),
        },
    )
