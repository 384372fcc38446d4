from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from domain.shaking import HARMFUL_M_S2
from shm_portal.pages import ranked
from shm_portal.pages.views.access import user_of
from shm_portal.triage import browsing, sequences

RECENT = timedelta(days=3)


@require_safe
def portfolio(request: HttpRequest) -> HttpResponse:
    agency = user_of(request).agency
    latest = browsing.real(agency).first()
    changed = agency.structures.filter(state__changed_since__isnull=False)
    context = ranked.context(request) | {"latest": latest, "changed": changed.count()}
    if latest and timezone.now() - latest.start < RECENT:
        strongest = sequences.strongest(sequences.around(latest))
        # A faint aftershock must not lead people away from the shock that did the harm.
        is_faint = (latest.strongest_m_s2 or HARMFUL_M_S2) < HARMFUL_M_S2
        leads = is_faint and strongest != latest and timezone.now() - strongest.start < RECENT
        context |= {"is_recent": True, "strongest": strongest, "main_shock_leads": leads}
    return render(request, "portfolio.html", context)
