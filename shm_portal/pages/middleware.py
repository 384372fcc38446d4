from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

View = Callable[[HttpRequest], HttpResponse]


def never_stored(get_response: View) -> View:
    """Otherwise Back shows a class that has since worsened, or a page after logging out."""
    return never_cache(get_response)
