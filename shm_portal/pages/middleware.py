from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from shm_portal.agencies.models import User
from shm_portal.display import times, units

View = Callable[[HttpRequest], HttpResponse]


def never_stored(get_response: View) -> View:
    """Otherwise Back shows a class that has since worsened, or a page after logging out."""
    return never_cache(get_response)


def as_the_reader_likes(get_response: View) -> View:
    """Pages show the user's units and the agency's zone. The API is always in SI and UTC."""

    def respond(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/api/") or not isinstance(request.user, User):
            return get_response(request)
        with units.shown_in(request.user.units), times.agency_zone(request.user.agency.timezone):
            return get_response(request)

    return respond
