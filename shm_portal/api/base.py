"""What the API's views share: the caller, filters, pages, answers and their schemas."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar, cast
from uuid import UUID

from django.core import signing
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import OpenApiResponse
from pydantic import BaseModel, Field, create_model
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from domain.damage import Value
from shm_portal.agencies.models import Role, User
from shm_portal.api import filters, paging
from shm_portal.api.errors import Refusal
from shm_portal.api.filters import Moment, Since, parameters_of
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure

__all__ = [
    "BINARY",
    "PAGE_PARAMETERS",
    "REFUSALS",
    "AgencyView",
    "FileView",
    "Moment",
    "Since",
    "answer",
    "page_of",
    "parameters_of",
]

Model = TypeVar("Model", bound=BaseModel)
BodyOf = Callable[[Any], BaseModel]
BodiesOf = Callable[[list[Any]], Iterable[BaseModel]]

BINARY = {"type": "string", "format": "binary"}
REFUSALS: dict[Any, Any] = {"4XX": OpenApiResponse(Refusal, "Refused; `code` says why.")}
# A row is stamped before its transaction commits, and by another machine's clock.
LATEST_COMMIT = timedelta(minutes=5)


class Paging(Value):
    cursor: str = Field(default="", description="From the `next` of the page before.")
    page_size: int = Field(default=100, ge=1, le=1000)


PAGE_PARAMETERS = parameters_of(Paging)


class AgencyView(APIView):
    readers = Role.VIEWER  # the least role for GET
    writers = Role.ENGINEER  # and for any other method
    costs: dict[str, int] = {}  # by method, what a call takes from the allowance if it is not 1
    writes_take_a_query = False
    _wanted: BaseModel | None = None

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method not in SAFE_METHODS and not self.writes_take_a_query:
            filters.read(Value, request.query_params)  # or `?dry_run=true` would go ahead

    def structure(self, slug: str) -> Structure:
        return get_object_or_404(self.user.agency.structures, slug=slug)

    def structure_named(self, slug: str | None) -> Structure | None:
        """By a filter. A misspelt one must not look like a structure with nothing to report."""
        found = self.user.agency.structures.filter(slug=slug).first() if slug else None
        if slug and not found:
            raise ValidationError({"structure": "your agency has none with this slug"})
        return found

    def earthquake_named(self, earthquake_id: UUID | None) -> Earthquake | None:
        """By a filter. One that was merged into another stands for that one."""
        if not earthquake_id:
            return None
        if not (found := self.user.agency.earthquakes.filter(pk=earthquake_id).first()):
            raise ValidationError({"earthquake": "your agency has none with this id"})
        return self.earthquake_named(found.merged_into_id) or found

    def query(self, model: type[Model]) -> Model:
        """The query string. A name that the model lacks is refused, so use one model a call."""
        self._wanted = filters.read(model, self.request.query_params, list(Paging.model_fields))
        return self._wanted

    def page(
        self,
        rows: QuerySet[Any] | Sequence[Any],
        body_of: BodyOf | None = None,
        order: Sequence[str] = (),
        *,
        bodies_of: BodiesOf | None = None,
    ) -> Response:
        """`order`, by default the rows' own, names fields or annotations that do not change."""

        def find(place: Any, size: int) -> paging.Page:
            if isinstance(rows, Sequence):
                return paging.by_position(rows, place, size)
            return paging.by_key(rows, order, place, size)

        return self._page(find, bodies_of or (lambda found: map(cast(BodyOf, body_of), found)))

    def ranked_page(self, structures: QuerySet[Any], bodies_of: BodiesOf) -> Response:
        """Gives each structure once, however the ranks change from one page to the next."""
        among = self.user.agency.structures.all()
        return self._page(lambda seen, n: paging.by_rank(structures, among, seen, n), bodies_of)

    def _page(self, find: Callable[[Any, int], paging.Page], bodies_of: BodiesOf) -> Response:
        wanted = self._wanted or self.query(Value)
        sent = self.request.query_params
        asked = filters.read(Paging, sent, besides=list(sent))
        salt = f"cursor {self.user.agency_id} {self.request.path} {wanted.model_dump_json()}"
        place, since = None, f"{timezone.now() - LATEST_COMMIT:%Y-%m-%dT%H:%M:%SZ}"
        if asked.cursor:
            try:
                place, since = signing.Signer(salt=salt).unsign_object(asked.cursor)
            except signing.BadSignature as error:
                fault = "is not one that this list gave with these filters"
                raise ValidationError({"cursor": fault}) from error
        found, place = find(place, asked.page_size)
        body: dict[str, Any] = {"results": [*map(_plain, bodies_of(found))], "next": None}
        if place is not None:
            cursor = signing.Signer(salt=salt).sign_object([place, since], compress=True)
            body["next"] = replace_query_param(self.request.build_absolute_uri(), "cursor", cursor)
        if getattr(wanted, "updated_since", None):
            body["next_updated_since"] = since
        return Response(body)


class FileView(AgencyView):
    """For a download. Only a refusal is rendered, so any Accept header will do."""

    costs = {"GET": 10}

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)


def answer(body: BaseModel, status: int = 200) -> Response:
    return Response(_plain(body), status)


@cache
def page_of(body: Any) -> type[BaseModel]:
    onward = "The address of the next page, or null on the last."
    since = "If `updated_since` was given: the value to give next time, so as to miss no change."
    return create_model(
        f"{body.__name__}Page",
        results=(list[body], ...),
        next=(str | None, Field(description=onward)),
        next_updated_since=(datetime | None, Field(None, description=since)),
    )


def _plain(body: BaseModel) -> dict[str, Any]:
    return body.model_dump(mode="json")
