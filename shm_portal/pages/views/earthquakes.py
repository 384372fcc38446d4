"""The list of earthquakes, and one earthquake's structures and map."""

from urllib.parse import urlsplit
from uuid import UUID

from csp.decorators import csp_update
from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from shm_portal.display import units
from shm_portal.display.looks import LOOKS
from shm_portal.earthquakes.models import ShakeMap
from shm_portal.pages import ranked
from shm_portal.pages.views.access import earthquake_of, user_of
from shm_portal.reports import earthquake_list
from shm_portal.triage import queries, ranking, sequences

PAGE_SIZE = 50


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    rows = queries.earthquakes(user_of(request).agency).order_by("-start", "id")
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "earthquakes/index.html", {"page": page})


@require_safe
def download(request: HttpRequest, form: str) -> HttpResponseBase:
    return earthquake_list.download(user_of(request).agency, form)


@require_safe
def detail(request: HttpRequest, earthquake_id: UUID) -> HttpResponseBase:
    earthquake = earthquake_of(request, earthquake_id)
    if earthquake.pk != earthquake_id:
        return redirect(reverse("earthquake", args=[earthquake.pk], query=request.GET))
    context = ranked.context(request, earthquake)
    recorded = earthquake.exposures.exclude(assessment=None)
    sent = recorded.count()
    sequence = context["sequence"]
    strongest = sequences.strongest(sequence)
    shocks = {earthquake, strongest, *sequence[-sequences.SHOCKS_SHOWN :]}
    context |= {
        "earthquake": earthquake,
        "drill": earthquake.is_drill,
        "sent": sent,
        "missing": context["total"] - sent,
        "undated": recorded.filter(strongest_at=None, is_placed_by_hand=False).count(),
        "shakemap": ShakeMap.objects.filter(earthquake=earthquake).only("name").first(),
        "strongest": strongest,
        "shocks": [shock for shock in sequence if shock in shocks],
        "now": timezone.now(),
        "tile_attribution": settings.TILE_URL and settings.TILE_ATTRIBUTION,
    }
    tiles = urlsplit(settings.TILE_URL)
    origins = [f"{tiles.scheme}://{tiles.netloc}"] if tiles.netloc else []
    return csp_update({"img-src": origins})(render)(request, "earthquakes/detail.html", context)


@require_safe
def map_data(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    """Every structure that the filters leave, in inspection order."""
    earthquake = earthquake_of(request, earthquake_id)
    wanted = ranking.Filter.of(request.GET)
    matching = ranking.narrowed(ranking.ranked(earthquake.agency, earthquake), wanted, earthquake)
    sites = matching.values_list(
        "longitude", "latitude", "rank_class", "slug", "name", "rank_provisional", "rank_changed"
    )
    epicentre = [earthquake.longitude, earthquake.latitude]
    # From a drill, the structure's own page would lead to a real placard.
    its_row = reverse("earthquake", args=[earthquake.pk], query={"q": "SLUG"})
    body = {
        "sites": list(sites),
        "is_filtered": bool(wanted.words()),
        "epicentre": None if None in epicentre else epicentre,
        "looks": {look.name: {"word": look.word, "shape": look.shape} for look in LOOKS.values()},
        "unit": units.distance()._asdict(),
        "short_unit": units.length()._asdict(),
        "structure_url": its_row if earthquake.is_drill else reverse("structure", args=["SLUG"]),
        "tile_url": settings.TILE_URL,
        "drill": earthquake.is_drill,
    }
    return JsonResponse(body, json_dumps_params={"separators": (",", ":")})
