from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst

from domain.errors import InputError
from shm_portal.drills import actions, queries
from shm_portal.drills.scenario import Scenario
from shm_portal.pages.forms.drill import DrillForm
from shm_portal.pages.views.access import editor, posted, user_of


def new(request: HttpRequest) -> HttpResponse:
    user = editor(request)
    middle = actions.default_epicentre(user.agency)
    latitude, longitude = middle or (None, None)
    usual = Scenario(latitude=latitude, longitude=longitude)
    form = DrillForm(posted(request), initial=dict(usual))
    if form.is_valid():
        try:
            return redirect("earthquake", actions.start(user.agency, form.scenario, user).pk)
        except InputError as error:
            form.add_error(None, f"{capfirst(error.cause)}.")
    running = queries.drills(user.agency).filter(is_ending=False).order_by("-earthquake__start")
    context = {"form": form, "has_places": bool(middle), "running": running}
    return render(request, "drills/new.html", context | {"most": actions.MOST_DRILLS})


def end(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    drill = get_object_or_404(queries.drills(user_of(request).agency), pk=earthquake_id)
    user = editor(request)
    if request.method == "POST":
        actions.end(drill, user)
        messages.success(request, "The drill has ended, and all that it made is being removed.")
        return redirect("earthquakes")
    return render(request, "drills/end.html", {"drill": drill, "earthquake": drill.earthquake})
